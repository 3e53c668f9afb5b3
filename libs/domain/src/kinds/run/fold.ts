import { causeOf, grantedLease, idOf, type CloudEvent } from '../../core/index.js';
import type { OpenAttempt, RunChange, RunData, RunEventName } from './events.js';
import { UNSET, type RunProgress, type RunRecord, type RunStatus } from './state.js';

/** A step begins, and may call a model, before it kills its worker. So these events are no sign of getting past that. */
const NOT_PROGRESS: RunEventName[] = ['claimed', 'requeued', 'began', 'warned', 'called'];

export function fold(before: RunRecord | undefined, change: RunChange, event: CloudEvent): RunRecord {
  if (change.name === 'initialized') return initial(change.data, event);
  if (!before) throw new Error(`${event.source} has an event before its start`);
  const run = {
    ...before,
    lostWorkers: NOT_PROGRESS.includes(change.name) ? before.lostWorkers : 0,
    ...progressAfter(before, change, event),
    updatedAt: event.time,
    revision: event.revision,
  };
  return { ...run, ...statusAfter(run, change, event) };
}

/** A summary shows its fields in this order. */
function initial(data: RunData<'initialized'>, event: CloudEvent): RunRecord {
  const { definition: _, context: __, from = null, ...given } = data;
  return {
    id: idOf(event),
    phase: 'initialized',
    outcome: null,
    ...given,
    from,
    step: null,
    stepsDone: 0,
    stepCount: null,
    attempts: 0,
    question: null,
    error: null,
    verdict: null,
    usage: { tokens: 0, steps: 0, timeMs: 0 },
    worker: null,
    lease: null,
    requeued: null,
    lostWorkers: 0,
    origin: { ...causeOf(event), traceparent: event.traceparent },
    agentHash: '',
    complete: false,
    attempt: null,
    sequence: 0,
    startedBy: event.authid ?? 'unknown',
    startedAt: event.time,
    endedAt: null,
    updatedAt: event.time,
    revision: event.revision,
  };
}

function statusAfter(run: RunRecord, { name, data }: RunChange, event: CloudEvent): RunStatus {
  switch (name) {
    case 'claimed': {
      const lease = { ...grantedLease(event, data), correlationId: run.origin.correlationId };
      return { ...UNSET, lease, worker: data.worker };
    }
    case 'began':
      return withAttempt(run, { ...data, startedAt: event.time });
    case 'attempted':
      return withAttempt(run, attemptAfter(data, event.time));
    case 'requeued':
      return { ...UNSET, requeued: data.trigger };
    case 'asked':
      return { ...UNSET, question: data };
    case 'approved':
    case 'rejected':
      return UNSET;
    case 'terminated':
      return { ...UNSET, outcome: data.outcome, endedAt: event.time };
    default:
      return run;
  }
}

function withAttempt(status: RunStatus, attempt: OpenAttempt | null): RunStatus {
  return status.lease ? { ...status, attempt } : status;
}

/** The attempt that begins with the report of the one before it. */
function attemptAfter(
  { index, next, nextStep, nextSkill }: RunData<'attempted'>,
  startedAt: string,
): OpenAttempt | null {
  if (next !== 'continue' || !nextStep || !nextSkill) return null;
  return { index: index + 1, step: nextStep, skill: nextSkill, attempt: 1, startedAt };
}

function progressAfter(run: RunProgress, { name, data }: RunChange, event: CloudEvent): Partial<RunProgress> {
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
    case 'attempted':
      return attempted(run, data);
    case 'warned':
      return { sequence: run.sequence + 1 };
    case 'called': {
      // A step's calls are part of its own time.
      const timeMs = usage.timeMs + (data.phase === 'executing' ? 0 : data.durationMs);
      const tokens = usage.tokens + data.inputTokens + data.outputTokens;
      return { usage: { ...usage, timeMs, tokens }, sequence: run.sequence + 1 };
    }
    case 'rejected': {
      const who = (event.authtype !== 'unauthenticated' && event.authid) || 'A person';
      const message = `${who} rejected it${data.note ? `: ${data.note}` : ''}`.slice(0, 4096);
      return { error: { phase: run.phase, step: data.step, reason: 'rejected', message } };
    }
    case 'reflected': {
      const unmet = { phase: run.phase, step: null, reason: 'goal_not_met', message: data.summary };
      const error = run.error ?? (data.goalMet ? null : unmet);
      return { error, verdict: { outcome: error ? 'failed' : 'succeeded', at: event.time } };
    }
    case 'persisted':
      return { phase: name, complete: true };
    case 'terminated':
      return { phase: name, error: data.error ?? run.error };
    case 'requeued':
      return { lostWorkers: run.lostWorkers + Number(data.trigger === 'lease_expired') };
    default:
      return {};
  }
}

function attempted({ usage: before, phase }: RunProgress, data: RunData<'attempted'>): Partial<RunProgress> {
  const { index, step, attempt, status, next, error, durationMs, backoffMs = 0, nextStep = null } = data;
  const steps = before.steps + Number(next === 'continue' && status !== 'reused');
  const usage = { ...before, steps, timeMs: Math.round(before.timeMs + durationMs + backoffMs) };
  if (next === 'continue') return { usage, stepsDone: index + 1, attempts: 0, step: nextStep };
  if (next === 'fail' && error) return { usage, attempts: attempt, error: { phase, step, ...error } };
  return { usage, attempts: attempt };
}
