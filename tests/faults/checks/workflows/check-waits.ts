import type { ObservedWorkflow, StoredEvent } from '../../history.js';
import { APPROVAL_WAIT, APPROVED_STEP } from '../../workloads/workflow-plan.js';
import { failureReasonOf } from '../check-runs.js';
import { eventsNamed, groupBy, nameOf, timeMsOf, type ReportViolation } from '../stored-events.js';
import { parseValue, stepOf, type WorkflowTrace } from './workflow-trace.js';

/** Checks a parent's signals and approval against what the parent's client sent. */
export function checkClientInput(run: ObservedWorkflow, trace: WorkflowTrace, report: ReportViolation): void {
  checkSignals(run, trace, report);
  checkApproval(run, trace, report);
}

export function checkEachWaitEndsOnce({ events }: WorkflowTrace, report: ReportViolation): void {
  const waitEvents = events.filter((stored) => ['awaited', 'resolved'].includes(nameOf(stored)));
  for (const [step, ofWait] of groupBy(waitEvents, stepOf)) {
    const names = ofWait.map(nameOf).join(', ');
    if (names !== 'awaited' && names !== 'awaited, resolved') report('wait not resolved once', `${step} has ${names}`);

    const [awaited, resolved] = ofWait;
    const isSleep = awaited?.event.data.kind === 'sleep';
    if (isSleep && resolved && timeMsOf(resolved) < Date.parse(String(awaited.event.data.until))) {
      report('woke early', `${step} ended before its time`);
    }
  }
}

/**
 * A signal arrives by being kept, or by ending a wait when no signal is kept. So a signal that is taken twice arrives
 * twice, and the arrivals must be exactly the acknowledged signals.
 */
function checkSignals({ signals }: ObservedWorkflow, { events }: WorkflowTrace, report: ReportViolation): void {
  const arrivals: StoredEvent[] = [];
  const kept: StoredEvent[] = [];
  for (const stored of events) {
    if (nameOf(stored) === 'signalled') {
      arrivals.push(stored);
      kept.push(stored);
    } else if (nameOf(stored) === 'resolved' && stored.event.data.kind === 'signal') {
      const oldest = kept.shift();
      if (!oldest) arrivals.push(stored);
      else if (oldest.event.data.value !== stored.event.data.value) {
        report('signal not taken once', `${stepOf(stored)} did not take the oldest signal that was kept`);
      }
    }
  }

  const sent = signals.map(({ value, position }) => `${value} at ${position}`).join(', ');
  const stored = arrivals.map(({ event, position }) => `${String(parseValue(event.data.value))} at ${position}`);
  if (stored.join(', ') !== sent) {
    report('signal not taken once', `it was sent [${sent}], and the log has [${stored.join(', ')}]`);
  }
}

function checkApproval({ answer }: ObservedWorkflow, { events, calls }: WorkflowTrace, report: ReportViolation): void {
  const resolved = eventsNamed(events, 'resolved').find((stored) => stepOf(stored) === APPROVAL_WAIT);
  const storedAnswer = resolved && (failureReasonOf(resolved) ?? 'approved');
  if (storedAnswer !== answer) report('wrong answer', `it was ${answer}, and the log has ${storedAnswer}`);

  const approvedMs = resolved && storedAnswer === 'approved' ? timeMsOf(resolved) : Infinity;
  if (calls.some(({ step, beganMs }) => step === APPROVED_STEP && beganMs < approvedMs)) {
    report('extra execution', `${APPROVED_STEP} ran unapproved`);
  }
}
