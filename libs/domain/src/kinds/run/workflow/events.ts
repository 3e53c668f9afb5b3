// The schemas of the events by which a run waits, has children and undoes its work.
import { z } from 'zod';
import { boundedList, intBetween, Name, Text, Time, type ChangeOf } from '../../../core/index.js';
import { ThrottleRule } from '../../throttle/rule.js';
import { FailureDetails, RunError } from '../errors.js';

const Count = intBetween(0, 1e12);

/** The run that started a child, and the name under which that run waits for the child. */
export const ParentRef = z.object({ run: z.string(), step: z.string() });
export type ParentRef = z.infer<typeof ParentRef>;

export const WaitKind = z.enum(['sleep', 'signal', 'approval', 'child']);
export type WaitKind = z.infer<typeof WaitKind>;

/** Something that a run waits for. Each of the optional fields is for certain kinds of wait only. */
export const WaitData = z.object({
  step: Name,
  kind: WaitKind,
  until: Time.optional().describe('When a sleep ends, or when a signal or an approval times out'),
  signal: Name.optional().describe("The signal's name"),
  question: Text.optional().describe('What a person is asked'),
  schema: z.string().optional().describe('The JSON Schema of the answer, as JSON text'),
  approvers: boundedList(Name, 64).optional().describe('The only owners who may answer'),
  workflow: z.string().optional().describe("The child's workflow"),
  blueprint: z.string().optional().describe("The child's blueprint"),
  input: z.string().optional().describe("The child's input or context, as JSON text"),
  throttle: ThrottleRule.optional().describe("The child's throttle"),
});
export type WaitData = z.infer<typeof WaitData>;

export const workflowEvents = {
  /** The run has begun to wait for a time, a signal, a person or a child. */
  awaited: WaitData,
  /** A wait has ended, with a `value` as JSON text, or with an `error`. */
  resolved: z.object({
    step: z.string(),
    kind: WaitKind,
    value: z.string().optional(),
    error: FailureDetails.optional(),
    /** This is what a person wrote with an answer. */
    note: z.string().optional(),
    /** These are the model tokens that a child and its own children used. */
    tokens: Count.optional(),
  }),
  /** A signal came that the run does not wait for yet, and is kept. `value` is JSON text. */
  signalled: z.object({ name: z.string(), value: z.string().optional() }),
  /** The run can only wait, so its worker has let go of it. This ends the lease. */
  suspended: z.object({}),
  /** The workflow has failed or is cancelled. Its children are cancelled, and then its steps are compensated. */
  unwinding: z.object({
    outcome: z.enum(['failed', 'cancelled']),
    error: RunError.optional(),
    reason: z.string().optional(),
  }),
  /** A child was started, or was told to cancel. */
  dispatched: z.object({ step: z.string(), child: z.string(), action: z.enum(['start', 'cancel']) }),
  /** The run's parent has been told of the run's outcome. */
  reported: z.object({}),
  /** A worker of the run's pool can't run the run's workflow or blueprint, and no other worker has claimed the run. */
  declined: z.object({ worker: z.string() }),
};

export type WorkflowChange = ChangeOf<typeof workflowEvents>;
