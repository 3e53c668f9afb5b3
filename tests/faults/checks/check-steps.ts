import type { AttemptReport } from '@wakeline/domain';
import type { Execution, ModelCall, ObservedRun, StoredEvent } from '../history.js';
import { FLAKY_STEP, PROMPT_STEP } from '../workloads/blueprints.js';
import { AttemptTracker, isSameAttempt, type DueAttempt } from './attempt-tracker.js';
import { timeMsOf, type ReportViolation } from './stored-events.js';

/** What a run really did, as its programs and the mock model recorded it outside the log. */
interface SideEffects {
  executions: readonly Execution[];
  callsByPrompt: ReadonlyMap<string, readonly ModelCall[]>;
}

/**
 * Checks one of the fault suite's runs step by step: finished work is never repeated, work in flight is repeated only
 * in a takeover, and each output in the log comes from work that really ran. Returns the last step's output, if any.
 */
export function checkSteps(
  run: ObservedRun,
  events: StoredEvent[],
  { executions, callsByPrompt }: SideEffects,
  report: ReportViolation,
): string | undefined {
  const tracker = new AttemptTracker(run, report);
  for (const stored of events) tracker.apply(stored);

  for (const due of tracker.attempts) {
    if (due.step === PROMPT_STEP) {
      checkModelCalls(due, callsByPrompt.get(due.input) ?? [], report);
      continue;
    }
    const ownExecutions = executions.filter((execution) => isSameAttempt(execution, due));
    checkExecutionCount(due, ownExecutions, report);
    checkProgramOutput(due, ownExecutions, report);
  }

  for (const execution of executions) {
    if (tracker.attempts.some((due) => isSameAttempt(execution, due))) continue;
    report('extra execution', `${describeAttempt(execution)} ran, and was never due`);
  }
  checkIdempotencyKeys(executions, report);
  return tracker.result;
}

function checkExecutionCount(due: DueAttempt, executions: Execution[], report: ReportViolation): void {
  const { leaseCount, interruptionCount, endEvent } = due;
  const label = describeAttempt(due);
  const tracedCount = interruptionCount + (endEvent ? 1 : 0);
  if (executions.length > leaseCount) {
    report('extra execution', `${label} ran ${executions.length} times in ${leaseCount} leases`);
  } else if (executions.length > tracedCount) {
    report('attempt not traced', `${label} ran ${executions.length} times, and the trace has ${tracedCount}`);
  }

  if (!endEvent) return;
  for (const { beganMs, worker } of executions) {
    const lateMs = beganMs - timeMsOf(endEvent);
    if (lateMs > 0) report('finished step repeated', `worker ${worker} began ${label} ${lateMs} ms after its report`);
  }
}

function checkProgramOutput(due: DueAttempt, executions: Execution[], report: ReportViolation): void {
  const result = reportedResultOf(due);
  if (!result) return;

  const { step, attempt, input, claimAtEnd } = due;
  const label = describeAttempt(due);
  const shouldFail = step === FLAKY_STEP && attempt === 1;
  const expectedStatus = shouldFail ? 'failed' : 'succeeded';
  const matchingExecutions = executions.filter(({ pid }) => shouldFail || result.output === `${step}.${pid}(${input})`);
  if (result.status !== expectedStatus || matchingExecutions.length === 0) {
    report('wrong output', `${label} ${result.status} with ${JSON.stringify(result.error ?? result.output)}`);
    return;
  }

  // An event names the lease that held the run, whichever worker sent it. Only the program knows which worker ran it.
  const [, holderPid] = String(claimAtEnd?.event.data.worker).split(':');
  if (!matchingExecutions.some(({ worker }) => worker === holderPid)) {
    report('stale lease', `${label} was reported by a worker that did not hold the run`);
  }
}

function checkModelCalls(due: DueAttempt, calls: readonly ModelCall[], report: ReportViolation): void {
  const { leaseCount, modelAnswers, endEvent } = due;
  if (calls.length > leaseCount) report('extra model call', `it made ${calls.length} calls in ${leaseCount} leases`);

  const finishEvent = modelAnswers[0] ?? endEvent;
  const hasLateCall = finishEvent && calls.some(({ beganMs }) => beganMs > timeMsOf(finishEvent));
  if (modelAnswers.length > 1 || hasLateCall) {
    report('finished call repeated', `the model was asked again after the event at ${finishEvent?.position}`);
  }

  const result = reportedResultOf(due);
  if (!result) return;
  const isRecordedAnswer = result.output === modelAnswers[0]?.event.data.response;
  const isRealAnswer = calls.some(({ reply }) => reply === result.output);
  if (!isRecordedAnswer || !isRealAnswer) {
    const actual = JSON.stringify(result.error ?? result.output);
    report('wrong output', `${PROMPT_STEP} has ${actual}, which is not the model's answer`);
  }
}

/** All executions of a step have the same key, and no other step has that key. */
function checkIdempotencyKeys(executions: readonly Execution[], report: ReportViolation): void {
  const steps = new Set(executions.map(({ step }) => step));
  const keys = new Set(executions.map(({ key }) => key));
  const pairs = new Set(executions.map(({ step, key }) => `${step} ${key}`));
  if (pairs.size !== steps.size || pairs.size !== keys.size || executions.some(({ key }) => !key)) {
    report('idempotency key', `each step must have one of its own, and they had ${[...pairs].join(', ')}`);
  }
}

/**
 * The result that a worker reported for the attempt. A `workers_lost` failure is left out, since nothing ran for it.
 */
function reportedResultOf({ endEvent }: DueAttempt): AttemptReport | undefined {
  const result = endEvent?.event.data as AttemptReport | undefined;
  return result?.error?.reason === 'workers_lost' ? undefined : result;
}

function describeAttempt({ step, attempt }: DueAttempt | Execution): string {
  return `attempt ${attempt} of ${step}`;
}
