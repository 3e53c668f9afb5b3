import type { StepCall, StoredEvent } from '../../history.js';
import { UNDO_SUFFIX } from '../../workloads/workflow-plan.js';
import { isSameAttempt } from '../attempt-tracker.js';
import { eventsNamed, groupBy, timeMsOf, type ReportViolation } from '../stored-events.js';
import { parseValue, stepOf, succeededAttemptsOf, type WorkflowTrace } from './workflow-trace.js';

/** Compares the attempts that a workflow's log has with the calls that its steps and compensations really got. */
export function checkStepCalls(trace: WorkflowTrace, report: ReportViolation): void {
  checkFinishedWorkIsNotRepeated(trace, report);
  checkOneCallPerLease(trace, report);
  checkResults(trace, report);

  for (const [step, calls] of groupBy(trace.calls, (call) => call.step)) {
    if (new Set(calls.map(({ key }) => key)).size > 1) report('idempotency key', `${step} had several`);
  }
}

function checkFinishedWorkIsNotRepeated({ events, calls }: WorkflowTrace, report: ReportViolation): void {
  for (const attempted of eventsNamed(events, 'attempted')) {
    const step = stepOf(attempted);
    const { attempt, next } = attempted.event.data;
    const isRetry = (call: StepCall): boolean => next === 'retry' && call.attempt > Number(attempt);
    const lateCall = calls.find((call) => call.step === step && call.beganMs > timeMsOf(attempted) && !isRetry(call));
    if (lateCall) report('finished step repeated', `${step} was called after the event at ${attempted.position}`);
  }
}

function checkOneCallPerLease({ events, calls }: WorkflowTrace, report: ReportViolation): void {
  for (const [index, call] of calls.entries()) {
    const claim = claimAt(events, call.beganMs);
    const earlierCalls = calls.slice(0, index).filter((earlier) => isSameAttempt(earlier, call));
    if (earlierCalls.some(({ beganMs }) => claimAt(events, beganMs) === claim)) {
      report('extra execution', `attempt ${call.attempt} of ${call.step} ran again without a takeover`);
    }
  }
}

/** A step has one result, which a call returned under the lease that recorded it. A compensation has no result. */
function checkResults(trace: WorkflowTrace, report: ReportViolation): void {
  const { events, calls } = trace;
  for (const [step, [attempted, ...repeats]] of groupBy(succeededAttemptsOf(trace), stepOf)) {
    if (repeats.length > 0) report('finished step repeated', `${step} succeeded ${repeats.length + 1} times`);
    if (!attempted || step.endsWith(UNDO_SUFFIX)) continue;

    const result = parseValue(attempted.event.data.output);
    const call = calls.find((call) => call.step === step && call.output === result);
    if (!call) report('wrong output', `no call of ${step} returned its result`);
    else if (claimAt(events, call.beganMs)?.event.id !== attempted.event.causationid) {
      report('stale lease', `the result of ${step} is from a call under another lease`);
    }
  }
}

function claimAt(events: StoredEvent[], timeMs: number): StoredEvent | undefined {
  return eventsNamed(events, 'claimed').findLast((claimed) => timeMsOf(claimed) <= timeMs);
}
