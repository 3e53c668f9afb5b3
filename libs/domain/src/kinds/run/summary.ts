import { z } from 'zod';
import { Id, Time } from '../../core/index.js';
import { ThrottleRule } from '../throttle/rule.js';
import { RunError } from './errors.js';
import { BlueprintRef, OpenAttempt, Provenance, Question, RerunOrigin, RunBudget, RunOutcome } from './events.js';
import { Phase } from './phases.js';
import { WorkflowSummary } from './workflow/summary.js';

/** A run's status, which is separate from its phase. */
export const RunState = z.enum(['queued', 'running', 'waiting', 'ended']);
export type RunState = z.infer<typeof RunState>;

/** A run as the API shows it. */
export const RunSummary = z.object({
  id: Id,
  phase: Phase,
  outcome: RunOutcome.nullable().describe('Null until the run is terminated'),
  state: RunState.describe(
    'A `queued` run waits for a worker, and a `waiting` run for a person or for what `waits` lists',
  ),
  goal: z.string(),
  agent: z.string(),
  blueprint: BlueprintRef.nullable().describe('Null for the run of a workflow'),
  pool: z.string(),
  throttle: ThrottleRule.nullable(),
  rcId: z.string().describe("The release or change that the caller named, or else the run's own id"),
  persistent: z.boolean().describe("Whether the run passes its working memory on to the agent's next run"),
  from: RerunOrigin.nullable().describe('The run that this run repeats, and from which step'),
  schedule: z.string().nullable().describe('The schedule that started the run'),
  scheduledAt: Time.nullable().describe('The time that the run was scheduled for'),
  step: z.string().nullable().describe('The step that the run has reached'),
  stepsDone: z.int(),
  stepCount: z.int().nullable().describe('Null until the run has a plan'),
  attempt: OpenAttempt.nullable().describe('The attempt that is under way'),
  sequence: z.int().describe('How many numbered reports the run has recorded'),
  question: Question.nullable().describe('The question that waits for a person'),
  error: RunError.nullable(),
  budget: RunBudget,
  usage: z
    .object({ tokens: z.number(), steps: z.number(), timeMs: z.number() })
    .describe('How much of each budget the run has used'),
  worker: z.string().nullable(),
  requeued: z.string().nullable().describe('While the run is queued: why its last lease ended'),
  lostWorkers: z.int().describe("How many workers' leases have expired since the run last made progress"),
  provenance: Provenance.nullable().describe('Null until the run has reflected'),
  startedBy: z.string(),
  startedAt: Time,
  endedAt: Time.nullable(),
  updatedAt: Time,
  revision: z.int(),
  ...WorkflowSummary.shape,
});
export type RunSummary = z.infer<typeof RunSummary>;
