// The schemas of the events that only the run of a workflow has. A workflow is a function in a worker. The worker runs
// that function again after each interruption, and answers it from these events until it has caught up.
import { z } from 'zod';
import { boundedList, intBetween, Name, Text, TextOrBlob, Time, type ChangeOf } from '../../../core/index.js';
import { FailureDetails, RunError } from '../errors.js';

const Count = intBetween(0, 1e12);

/** The run that started a child, and the name under which that run waits for the child. */
export const ParentRef = z.object({ run: z.string(), step: z.string() });
export type ParentRef = z.infer<typeof ParentRef>;

/** The result of one attempt at a workflow's step. */
export const StepReport = z.object({
  step: Name.describe("The step's name, which no other step of the run has"),
  index: Count.describe('How many steps the workflow had called before this step'),
  skill: z.enum(['function', 'model', 'tool', 'compensation']).describe('What the step runs'),
  attempt: intBetween(1, 1e9).describe("The attempt's number at this step, from 1"),
  status: z.enum(['succeeded', 'failed', 'cancelled']).describe('How the attempt ended'),
  next: z.enum(['continue', 'retry', 'fail']).describe('Whether the step has a result, is tried again, or has failed'),
  output: TextOrBlob.optional().describe("The step's result as JSON text, unless it has none"),
  error: FailureDetails.optional().describe('Why the attempt did not succeed'),
  hasCompensation: z.boolean().optional().describe('The step must be undone if the run fails or is cancelled'),
  tokens: Count.optional().describe('The model tokens that the attempt used'),
  startedAt: Time.describe('When the attempt began'),
  durationMs: Count.describe('How long the attempt took'),
});
export type StepReport = z.infer<typeof StepReport>;

export const WaitKind = z.enum(['sleep', 'signal', 'approval', 'child']);
export type WaitKind = z.infer<typeof WaitKind>;

/** Something that a workflow waits for. Each of the optional fields is for certain kinds of wait only. */
export const WaitData = z.object({
  step: Name,
  kind: WaitKind,
  until: Time.optional().describe('When a sleep ends, or when a signal or an approval times out'),
  signal: Name.optional().describe("The signal's name"),
  question: Text.optional().describe('What a person is asked'),
  schema: z.string().optional().describe('The JSON Schema of the answer, as JSON text'),
  approvers: boundedList(Name, 64).optional().describe('The only owners who may answer'),
  workflow: z.string().optional().describe("The child's workflow"),
  input: z.string().optional().describe("The child's input, as JSON text"),
});
export type WaitData = z.infer<typeof WaitData>;

export const workflowEvents = {
  /** An attempt at a workflow's step has ended. */
  stepped: StepReport,
  /** A workflow has begun to wait for a time, a signal, a person or a child. */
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
  /** A signal came that the workflow does not wait for yet, and is kept. `value` is JSON text. */
  signalled: z.object({ name: z.string(), value: z.string().optional() }),
  /** The workflow can only wait, so its worker has let go of it. This ends the lease. */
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
  /** A worker of the run's pool does not have the run's workflow, and no other worker has claimed the run. */
  declined: z.object({ worker: z.string() }),
};

export type WorkflowChange = ChangeOf<typeof workflowEvents>;
