import { z } from 'zod';
import { CloudEvent, Id, idOf, Time, type Cause, type KindRef, type Lease } from '../../core/index.js';
import { Budget } from '../blueprint/definition.js';
import { BlueprintRef, OpenAttempt, Provenance, Question, Rerun, RunError, RunOutcome } from './events.js';
import type { RunChange, RunData, Verdict } from './events.js';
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

/** It holds no plan and no output, so it is the same size at the thousandth step as at the first. */
export interface RunRecord extends Omit<RunSummary, 'state' | 'provenance'> {
  origin: Cause & { traceparent?: string | undefined };
  fingerprint: string;
  lease: Lease | null;
  /** Of the step that it has come to. */
  attempts: number;
  agentHash: string;
  verdict: { outcome: z.infer<typeof Verdict>; at: string } | null;
  /** Whether it went through every phase. */
  complete: boolean;
}

export const RUN: KindRef<RunRecord, RunChange> = { name: 'run' };

export function fold(before: RunRecord | undefined, change: RunChange, event: CloudEvent): RunRecord {
  const stamp = { updatedAt: event.time, revision: event.revision };
  if (change.name === 'initialized') return { ...initial(change.data, event), ...stamp };
  if (!before) throw new Error(`${event.source} has an event before its start`);
  // A step begins, and may call a model, before it kills its worker. So neither is a sign of getting past that.
  const moved = !['claimed', 'requeued', 'began', 'warned', 'called'].includes(change.name);
  return { ...before, ...(moved && { lostWorkers: 0 }), ...effect(before, change, event), ...stamp };
}

function initial(data: RunData<'initialized'>, event: CloudEvent): Omit<RunRecord, 'updatedAt' | 'revision'> {
  const { definition: _, context: __, from = null, ...given } = data;
  const { id, correlationid: correlationId = id, traceparent, authid: startedBy = 'unknown', time } = event;
  return {
    ...{ id: idOf(event), phase: 'initialized', outcome: null, ...given, from },
    ...{ step: null, stepsDone: 0, stepCount: null, attempts: 0, question: null, error: null, verdict: null },
    ...{ usage: { tokens: 0, steps: 0, timeMs: 0 }, worker: null, lease: null, requeued: null, lostWorkers: 0 },
    ...{ origin: { id, correlationId, traceparent }, agentHash: '', complete: false, attempt: null, sequence: 0 },
    ...{ startedBy, startedAt: time, endedAt: null },
  };
}

const UNHELD = { lease: null, worker: null, attempt: null };

function effect(run: RunRecord, { name, data }: RunChange, event: CloudEvent): Partial<RunRecord> {
  const { usage } = run;
  switch (name) {
    case 'loaded':
      return { phase: name, agentHash: data.agentHash };
    case 'planning':
    case 'executing':
    case 'reflecting':
      return { phase: name };
    case 'planned':
      return { stepCount: data.decisions.length, step: data.decisions[0]?.step ?? null };
    case 'began':
      return { attempt: { ...data, startedAt: event.time } };
    case 'attempted':
      return { ...attempted(run, data), attempt: attemptAfter(data, event.time) };
    case 'warned':
      return { sequence: run.sequence + 1 };
    case 'called': {
      // A step's calls are part of its own time.
      const timeMs = usage.timeMs + (data.phase === 'executing' ? 0 : data.durationMs);
      const tokens = usage.tokens + data.inputTokens + data.outputTokens;
      return { usage: { ...usage, timeMs, tokens }, sequence: run.sequence + 1 };
    }
    case 'asked':
      return { ...UNHELD, question: data };
    case 'approved':
      return { question: null };
    case 'rejected': {
      const who = (event.authtype !== 'unauthenticated' && event.authid) || 'A person';
      const message = `${who} rejected it${data.note ? `: ${data.note}` : ''}`.slice(0, 4096);
      return { question: null, error: { phase: run.phase, step: data.step, reason: 'rejected', message } };
    }
    case 'reflected': {
      const unmet = { phase: run.phase, step: null, reason: 'goal_not_met', message: data.summary };
      const error = run.error ?? (data.goalMet ? null : unmet);
      return { error, verdict: { outcome: error ? 'failed' : 'succeeded', at: event.time } };
    }
    case 'persisted':
      return { phase: name, complete: true };
    case 'terminated': {
      const { outcome, error = run.error } = data;
      return { ...UNHELD, phase: name, outcome, error, question: null, requeued: null, endedAt: event.time };
    }
    case 'claimed': {
      const { worker, ...terms } = data;
      return { worker, requeued: null, lease: { id: event.id, correlationId: run.origin.correlationId, ...terms } };
    }
    case 'requeued':
      return {
        ...UNHELD,
        requeued: data.trigger,
        lostWorkers: run.lostWorkers + Number(data.trigger === 'lease_expired'),
      };
    default:
      return {};
  }
}

function attempted({ usage: before, phase }: RunRecord, data: RunData<'attempted'>): Partial<RunRecord> {
  const { index, step, attempt, status, next, error, durationMs, backoffMs = 0, nextStep = null } = data;
  const steps = before.steps + Number(next === 'continue' && status !== 'reused');
  const usage = { ...before, steps, timeMs: Math.round(before.timeMs + durationMs + backoffMs) };
  if (next === 'continue') return { usage, stepsDone: index + 1, attempts: 0, step: nextStep };
  return { usage, attempts: attempt, ...(next === 'fail' && error && { error: { phase, step, ...error } }) };
}

/** The attempt that begins with the report of the one before it. */
function attemptAfter(
  { index, next, nextStep, nextSkill }: RunData<'attempted'>,
  startedAt: string,
): OpenAttempt | null {
  if (next !== 'continue' || !nextStep || !nextSkill) return null;
  return { index: index + 1, step: nextStep, skill: nextSkill, attempt: 1, startedAt };
}

export function runStateOf({ phase, question, lease }: RunRecord): RunState {
  return phase === 'terminated' ? 'ended' : question ? 'waiting' : lease ? 'running' : 'queued';
}

export function provenanceOf({
  id,
  rcId,
  agent,
  agentHash,
  blueprint,
  startedAt,
  verdict,
}: RunRecord): Provenance | null {
  const of = { blueprint: blueprint.id, blueprintVersion: blueprint.version, blueprintHash: blueprint.hash };
  return verdict && { run: id, rcId, agent, agentHash, ...of, startedAt, finishedAt: verdict.at };
}

export function summarize(run: RunRecord): RunSummary {
  const { origin, fingerprint, lease, attempts, agentHash, verdict, complete, id, phase, outcome, ...shown } = run;
  return { id, phase, outcome, state: runStateOf(run), ...shown, provenance: provenanceOf(run) };
}
