// The input schemas of the commands by which a run waits, gets signals, and ends a workflow.
import { z } from 'zod';
import { boundedText, Id, jsonBytes, LeaseInput, LIMITS } from '../../../core/index.js';
import { intBetween, nestsDeeperThan } from '../../../core/index.js';
import { MAX_SCHEMA_CHARS } from '../../blueprint/answer-schema.js';
import { WaitDuration } from '../../blueprint/step.js';
import { FailureDetails } from '../errors.js';
import { WaitData } from './events.js';

/** @limit runs A workflow's input or output, a signal's value, or an approval's answer, as JSON. */
export const MAX_WORKFLOW_VALUE_BYTES = 128 * 1024;
/** @limit runs The name of a workflow's step or signal. */
export const MAX_STEP_NAME_CHARS = 200;

const TOO_LARGE_MESSAGE = `must be at most ${MAX_WORKFLOW_VALUE_BYTES / 1024} KiB as JSON`;

/** Any JSON value that a caller gives to a workflow. */
export const WorkflowValue = z
  .unknown()
  .refine((value) => value === undefined || jsonBytes(value) <= MAX_WORKFLOW_VALUE_BYTES, TOO_LARGE_MESSAGE);

/** Such a value as a worker sends it, which is as JSON text. */
export const WorkflowJson = boundedText(MAX_WORKFLOW_VALUE_BYTES).superRefine((json, context) => {
  try {
    const value: unknown = JSON.parse(json);
    if (nestsDeeperThan(value, LIMITS.nesting)) context.addIssue(`must nest at most ${LIMITS.nesting} levels deep`);
    else if (jsonBytes(value) > MAX_WORKFLOW_VALUE_BYTES) context.addIssue(TOO_LARGE_MESSAGE);
  } catch {
    context.addIssue('must be JSON text');
  }
});

/** A worker adds `#` and a suffix to a name, for a retry's backoff, a compensation, or a name that comes again. */
export const StepName = boundedText(MAX_STEP_NAME_CHARS).regex(/^[^#]*[^#\s][^#]*$/, 'must not be empty, or have a #');

export const WaitInput = LeaseInput.extend({
  sequence: intBetween(1, 1e12).describe("The run's `sequence` plus one. A number that is not new marks a retry"),
  ...WaitData.omit({ until: true }).shape,
  step: WaitData.shape.step.describe("The wait's name, which no other wait of the run has"),
  kind: WaitData.shape.kind.describe('What the run waits for'),
  duration: WaitDuration.optional().describe('How long a sleep lasts, or how long until a timeout'),
  schema: boundedText(MAX_SCHEMA_CHARS).optional().describe('The JSON Schema of the answer, as JSON text'),
  workflow: Id.optional().describe("The child's workflow"),
  blueprint: Id.optional().describe("The child's blueprint, in place of a workflow"),
  input: WorkflowJson.optional().describe("The child's input or context, as JSON text"),
});
export type WaitInput = z.output<typeof WaitInput>;

export const SuspendInput = LeaseInput.extend({
  revision: z.int().describe('The last revision that the worker has read. If the run has a later one, nothing changes'),
});

const WorkflowError = FailureDetails.extend({ step: WaitData.shape.step.optional() });

export const UnwindInput = LeaseInput.extend({ error: WorkflowError.describe('Why the workflow failed') });

export const FinishInput = LeaseInput.extend({
  output: WorkflowJson.optional().describe('What the workflow returned, as JSON text'),
  error: WorkflowError.optional().describe('Why the workflow failed, if it did'),
  hasUnwound: z.boolean().optional().describe('The worker has seen the event `unwinding`, and has compensated'),
});

export const SignalInput = z.strictObject({
  name: StepName.describe("The signal's name"),
  value: WorkflowValue.optional().describe('The value that the run gets'),
});
