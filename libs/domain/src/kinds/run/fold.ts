import { causeOf, leaseGrantedBy, entityIdOf, type CloudEvent } from '../../core/index.js';
import { rejectionBy } from './errors.js';
import type { OpenAttempt, RunChange, RunData, RunEventName } from './events.js';
import { NULL_STATUS_FIELDS, type RunProgress, type RunRecord, type RunStatus } from './state.js';
import { foldWorkflow, initialWorkflowState, needsWorker } from './workflow/state.js';

/**
 * `lostWorkers` counts the workers that died since the run last made progress, to detect a step that kills its worker.
 * Such a step begins, and may call a model, before the worker dies. So these events don't reset the count.
 */
const EVENTS_WITHOUT_PROGRESS: RunEventName[] = ['claimed', 'requeued', 'began', 'warned', 'called', 'declined'];

/**
 * Gives a run's next state from its state and one event. The state has two parts: its progress through phases and
 * steps, and its status, which is queued, running, waiting for a person, suspended, or ended.
 */
export function fold(before: RunRecord | undefined, change: RunChange, event: CloudEvent): RunRecord {
  if (change.name === 'initialized') return initialState(change.data, event);
  if (change.name === 'deleted') return deletedState(change.data, event);
  if (!before) throw new Error(`${event.source} has an event before its start`);

  const run = {
    ...before,
    lostWorkers: EVENTS_WITHOUT_PROGRESS.includes(change.name) ? before.lostWorkers : 0,
    ...progressAfter(before, change, event),
    flow: foldWorkflow(before.flow, change, event),
    updatedAt: event.time,
    revision: event.revision,
  };
  return { ...run, ...statusAfter(run, change, event) };
}

/** The API's summary of a run shows its fields in the order that they have here. */
function initialState(data: RunData<'initialized'>, event: CloudEvent): RunRecord {
  // The definition, the context and the input can be large, so they stay in the event, and out of the state.
  const { definition, context, input, workflow, parent, depth, protocol, ...kept } = data;
  const { blueprint = null, from = null, schedule = null, scheduledAt = null, throttle = null, ...settings } = kept;
  return {
    id: entityIdOf(event),
    phase: 'initialized',
    outcome: null,
    blueprint,
    ...settings,
    flow: initialWorkflowState(data),
    throttle,
    from,
    schedule,
    scheduledAt,
    step: null,
    stepsDone: 0,
    stepCount: null,
    attempts: 0,
    question: null,
    suspendedAt: null,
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
    startedBy: data.startedBy ?? event.authid ?? 'unknown',
    startedAt: event.time,
    endedAt: null,
    updatedAt: event.time,
    revision: event.revision,
  };
}

/** The tombstone alone must give the state, since the events before it may have been erased. */
function deletedState({ outcome }: RunData<'deleted'>, event: CloudEvent): RunRecord {
  const blankTexts = { goal: '', agent: '', pool: '', context: '', rcId: '', fingerprint: '' };
  const blank = initialState({ ...blankTexts, persistent: false, budget: {} }, event);
  return { ...blank, ...NULL_STATUS_FIELDS, phase: 'terminated', outcome, endedAt: event.time, erasure: 'owed' };
}

/** A run's status after an event. */
function statusAfter(run: RunRecord, { name, data }: RunChange, event: CloudEvent): RunStatus {
  switch (name) {
    case 'claimed': {
      const lease = { ...leaseGrantedBy(event, data), correlationId: run.origin.correlationId };
      return { ...NULL_STATUS_FIELDS, lease, worker: data.worker };
    }
    case 'began':
      return withOpenAttempt(run, { ...data, startedAt: event.time });
    case 'attempted':
      return withOpenAttempt(run, attemptBegunBy(data, event.time));
    case 'requeued':
      return { ...NULL_STATUS_FIELDS, requeued: data.trigger };
    case 'asked':
      return { ...NULL_STATUS_FIELDS, question: data };
    case 'approved':
    case 'rejected':
      return NULL_STATUS_FIELDS;
    case 'suspended':
      return { ...NULL_STATUS_FIELDS, suspendedAt: event.time };
    case 'resolved':
    case 'unwinding':
      return run.suspendedAt && needsWorker(run.flow) ? NULL_STATUS_FIELDS : run;
    case 'terminated':
      return { ...NULL_STATUS_FIELDS, outcome: data.outcome, endedAt: event.time };
    default:
      return run;
  }
}

function withOpenAttempt(status: RunStatus, attempt: OpenAttempt | null): RunStatus {
  return status.lease ? { ...status, attempt } : status;
}

/** One event can both end a step and begin the next step's first attempt, which saves an append between steps. */
function attemptBegunBy(
  { index, next, nextStep, nextSkill }: RunData<'attempted'>,
  startedAt: string,
): OpenAttempt | null {
  if (next !== 'continue' || !nextStep || !nextSkill) return null;
  return { index: index + 1, step: nextStep, skill: nextSkill, attempt: 1, startedAt };
}

/** The fields of a run's progress that an event changes. */
function progressAfter(run: RunProgress, { name, data }: RunChange, event: CloudEvent): Partial<RunProgress> {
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
      return { ...countAttempt(run, data), ...applyAttemptToSteps(run, data) };
    case 'claimed':
      // A workflow has no phases before its steps.
      return run.blueprint ? {} : { phase: 'executing' };
    case 'resolved':
      return { usage: { ...run.usage, tokens: run.usage.tokens + (data.tokens ?? 0) } };
    case 'awaited':
      return { step: run.blueprint ? run.step : data.step, sequence: run.sequence + 1 };
    case 'warned':
      return { sequence: run.sequence + 1 };
    case 'called':
      return applyCalled(run, data);
    case 'rejected':
      return applyRejected(run, data, event);
    case 'reflected':
      return applyReflected(run, data, event);
    case 'persisted':
      return { phase: name, complete: true };
    case 'terminated':
      return { phase: name, error: data.error ?? run.error };
    case 'erased':
      return { erasure: 'done' };
    case 'requeued':
      return { lostWorkers: data.trigger === 'lease_expired' ? run.lostWorkers + 1 : run.lostWorkers };
    default:
      return {};
  }
}

function countAttempt({ usage, sequence }: RunProgress, data: RunData<'attempted'>): Partial<RunProgress> {
  const { status, next, durationMs, backoffMs = 0, tokens = 0 } = data;
  const countsTowardBudget = next === 'continue' && status !== 'reused' && status !== 'skipped';
  return {
    usage: {
      tokens: usage.tokens + tokens,
      steps: countsTowardBudget ? usage.steps + 1 : usage.steps,
      timeMs: Math.round(usage.timeMs + durationMs + backoffMs),
    },
    sequence: data.sequence ?? sequence,
  };
}

function applyAttemptToSteps(run: RunProgress, data: RunData<'attempted'>): Partial<RunProgress> {
  const { step, attempt, item, status, next, error, nextStep = null } = data;
  // A workflow's code may catch a step's failure, so only the code's own end can fail the run.
  if (!run.blueprint) return { step, stepsDone: next === 'continue' ? run.stepsDone + 1 : run.stepsDone };
  // The steps of `onFailure` run once the run has its verdict, and are not part of the plan.
  if (run.verdict) return {};

  const hasFailedRun = next === 'fail' && status !== 'cancelled';
  const failure = hasFailedRun && error ? { error: run.error ?? { phase: run.phase, step, ...error } } : {};
  if (item !== undefined) return failure;
  if (next === 'continue') return { stepsDone: run.stepsDone + 1, attempts: 0, step: nextStep };
  return { attempts: attempt, ...failure };
}

function applyCalled({ usage, sequence }: RunProgress, data: RunData<'called'>): Partial<RunProgress> {
  // The time of a step's model call is counted with the step's attempt, and must not be counted twice.
  const timeMs = usage.timeMs + (data.phase === 'executing' ? 0 : data.durationMs);
  const tokens = usage.tokens + data.inputTokens + data.outputTokens;
  return { usage: { ...usage, timeMs, tokens }, sequence: sequence + 1 };
}

function applyRejected(run: RunProgress, { step, note }: RunData<'rejected'>, event: CloudEvent): Partial<RunProgress> {
  const person = event.authtype === 'unauthenticated' ? undefined : event.authid;
  return { error: run.error ?? { phase: run.phase, step, ...rejectionBy(person, note) } };
}

/** A run succeeds only if no step has failed it and its reflection finds the goal met. */
function applyReflected(run: RunProgress, data: RunData<'reflected'>, event: CloudEvent): Partial<RunProgress> {
  const goalNotMet = { phase: run.phase, step: null, reason: 'goal_not_met', message: data.summary };
  const error = run.error ?? (data.goalMet ? null : goalNotMet);
  return { error, verdict: { outcome: error ? 'failed' : 'succeeded', at: event.time } };
}
