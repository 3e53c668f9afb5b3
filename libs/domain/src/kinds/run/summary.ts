import { z } from 'zod';
import { Id, Time } from '../../core/index.js';
import { Budget } from '../blueprint/definition.js';
import { BlueprintRef, OpenAttempt, Provenance, Question, Rerun, RunError, RunOutcome } from './events.js';
import { Phase } from './phases.js';

export const RunState = z.enum(['queued', 'running', 'waiting', 'ended']);
export type RunState = z.infer<typeof RunState>;

export const RunSummary = z.object({
  id: Id,
  phase: Phase,
  outcome: RunOutcome.nullable().describe('Null until it is terminated'),
  state: RunState.describe('`queued` is for a worker, and `waiting` for a person'),
  goal: z.string(),
  agent: z.string(),
  blueprint: BlueprintRef,
  pool: z.string(),
  rcId: z.string(),
  persistent: z.boolean(),
  from: Rerun.nullable().describe('The run that it repeats, and from which step'),
  step: z.string().nullable().describe('The step that it has come to'),
  stepsDone: z.int(),
  stepCount: z.int().nullable().describe('Null until it has a plan'),
  attempt: OpenAttempt.nullable().describe('The attempt that is under way'),
  sequence: z.int().describe('How many model calls and warnings it has recorded'),
  question: Question.nullable().describe('What waits for a person'),
  error: RunError.nullable(),
  budget: Budget,
  usage: z.object({ tokens: z.number(), steps: z.number(), timeMs: z.number() }),
  worker: z.string().nullable(),
  requeued: z.string().nullable().describe('While it is queued: why its last worker let go of it'),
  lostWorkers: z.int().describe('How many fell silent since it last moved on'),
  provenance: Provenance.nullable().describe('Null until it has reflected'),
  startedBy: z.string(),
  startedAt: Time,
  endedAt: Time.nullable(),
  updatedAt: Time,
  revision: z.int(),
});
export type RunSummary = z.infer<typeof RunSummary>;
