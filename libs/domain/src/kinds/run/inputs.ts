// The input schemas of a run's commands and queries. The descriptions are shown in the CLI's help and in OpenAPI.
import { z } from 'zod';
import {
  boundedList,
  intBetween,
  DEFAULT_POOL,
  LeaseInput,
  Id,
  jsonBytes,
  Key,
  Name,
  PageInput,
  Text,
  TtlMs,
  fieldReporterOf,
} from '../../core/index.js';
import { Budget, Goal } from '../blueprint/definition.js';
import { ThrottleRule } from '../throttle/rule.js';
import { PhaseReport, RunOutcome } from './events.js';
import { Phase } from './phases.js';
import { RunState } from './summary.js';
import { WorkflowValue } from './workflow/inputs.js';

/** Version 2 of the worker protocol has waits, children, and steps that run out of the plan's order. */
export const WORKER_PROTOCOL = 2;

/** @limit runs A run's context. */
const MAX_CONTEXT_BYTES = 64 * 1024;
const TOO_LARGE_MESSAGE = `must be at most ${MAX_CONTEXT_BYTES / 1024} KiB as JSON`;

/** The fields of `start`, without the rules that tie them together. */
export const StartRunFields = z.strictObject({
  blueprint: Id.optional().describe('The id of a published blueprint'),
  workflow: Id.optional().describe('The name of a workflow that a worker has, in place of a blueprint'),
  input: WorkflowValue.optional().describe("The workflow's input"),
  version: z.int().min(1).optional().describe("The blueprint's version; by default the current version"),
  goal: Goal.optional().describe("Replaces the blueprint's goal"),
  agent: Id.optional().describe("Replaces the blueprint's agent"),
  context: z
    .record(z.string(), z.unknown())
    .refine((context) => jsonBytes(context) <= MAX_CONTEXT_BYTES, TOO_LARGE_MESSAGE)
    .optional()
    .describe("Values for the blueprint's references to context"),
  asTyped: z
    .strictObject({ context: z.unknown() })
    .refine((asTyped) => jsonBytes(asTyped) <= MAX_CONTEXT_BYTES, TOO_LARGE_MESSAGE)
    .optional()
    .describe('The original spelling of numbers such as 3.10, as texts in their places in context'),
  rcId: Name.optional().describe("A release or change that the run is part of; by default the run's own id"),
  persistent: z.boolean().optional().describe("Keep the run's working memory for the agent's next run"),
  budget: Budget.optional().describe("Limits on tokens, steps or timeMs, which replace the blueprint's limits"),
  throttle: ThrottleRule.optional().describe('Limits on all runs with one key: concurrency, or rate and per'),
  pool: Id.optional().describe(`The pool of workers that executes the run; ${DEFAULT_POOL} unless given`),
  from: Id.optional().describe(
    'A failed or cancelled run to repeat. Fields that are not given are taken from that run',
  ),
  step: Key.optional().describe('With from: the first step to run again; by default the step where that run stopped'),
});

const BLUEPRINT_ONLY_FIELDS = ['blueprint', 'version', 'context', 'asTyped', 'persistent', 'from'] as const;

/** The rules that tie the fields of `start` together. */
export function checkStartFields(fields: z.output<typeof StartRunFields>, context: z.RefinementCtx): void {
  const report = fieldReporterOf(context);
  if (fields.step && !fields.from) report('step', 'is only for a run that has from');

  if (fields.workflow) {
    const misplaced = BLUEPRINT_ONLY_FIELDS.filter((field) => fields[field] !== undefined);
    for (const field of misplaced) report(field, "can't be given together with workflow");
    return;
  }
  if (!fields.blueprint && !fields.from) report('blueprint', 'is required, unless you give a workflow');
  if (fields.input !== undefined) report('input', 'is only for a workflow; a blueprint takes context');
}

export const StartRunInput = StartRunFields.superRefine(checkStartFields);
export type StartRunInput = z.output<typeof StartRunInput>;

export const CancelRunInput = z.strictObject({
  reason: Text.optional().describe('Your reason, which is kept in the history'),
  force: z.boolean().optional().describe('End a workflow at once, and leave its steps uncompensated'),
});

/** The input of `reject`, which `approve` extends. */
export const AnswerQuestionInput = z.strictObject({
  step: Name.optional().describe('Refuse unless this is a step that waits'),
  note: Text.optional().describe('Your note, which is kept in the history and passed to the skill'),
});

export const ApproveInput = AnswerQuestionInput.extend({
  answer: WorkflowValue.optional().describe('The answer, for a question that has a schema'),
});

export const ClaimRunInput = z.strictObject({
  worker: Name.describe("The name of the worker's process"),
  pool: Id.default(DEFAULT_POOL).describe("The worker's pool"),
  ttlMs: TtlMs,
  workflows: boundedList(Id, 1000).optional().describe('The workflows that the worker has'),
  protocol: z
    .int()
    .min(1)
    .optional()
    .describe('The version of the worker protocol that the worker follows; 1 unless given'),
});

export const AdvanceRunInput = LeaseInput.extend({ to: Phase.describe('The next phase'), ...PhaseReport.shape });

/**
 * For a model call or a warning. Such a report doesn't advance the run, so only a number can show that it is a retry.
 */
export const SequencedReportInput = LeaseInput.extend({
  sequence: intBetween(1, 1e12)
    .optional()
    .describe("The run's `sequence` plus one. A number that is not new marks a retry"),
});

export const ReleaseRunInput = LeaseInput.extend({
  trigger: z
    .enum(['report', 'between_steps', 'agent_held'])
    .default('report')
    .describe(
      "Why the worker gives the run back. between_steps and agent_held mean that the last attempt's hooks have run",
    ),
});

export const RunFilter = PageInput.omit({ at: true }).extend({
  agent: Id.optional().describe('Only runs of this agent'),
  blueprint: Id.optional().describe('Only runs of this blueprint'),
  workflow: Id.optional().describe('Only runs of this workflow'),
  parent: Id.optional().describe('Only children of this run'),
  schedule: Id.optional().describe('Only runs that this schedule started'),
  pool: Id.optional().describe('Only runs of this pool'),
  rcId: Name.optional().describe('Only runs of this release or change'),
  phase: Phase.optional().describe('Only runs in this phase'),
  outcome: RunOutcome.optional().describe('Only runs with this outcome'),
  state: RunState.optional().describe('Only runs in this state'),
  asking: z.boolean().optional().describe('Only runs that have a question for a person'),
  declined: z.boolean().optional().describe('Only runs that no worker of their pool can run'),
  complete: z.boolean().optional().describe('Only runs that have persisted'),
  oldestFirst: z.boolean().optional().describe('Begin with the run that was started first'),
});
