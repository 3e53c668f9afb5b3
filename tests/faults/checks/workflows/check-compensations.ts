import { UNDO_SUFFIX } from '../../workloads/workflow-plan.js';
import type { ReportViolation } from '../stored-events.js';
import { endOf, mayBeGivenUp, resultOf, stepOf, succeededAttemptsOf, type WorkflowTrace } from './workflow-trace.js';

/**
 * Checks that a run which failed or was cancelled undid exactly the steps that succeeded, in reverse order, and that a
 * run which succeeded undid nothing. Every step of the suite's workflows has a compensation.
 */
export function checkCompensations(trace: WorkflowTrace, report: ReportViolation): void {
  const end = endOf(trace);
  if (!end) return;

  const succeeded = succeededAttemptsOf(trace).map(stepOf);
  const stepsToUndo = end.event.data.outcome === 'succeeded' ? [] : succeeded.filter((step) => !isUndo(step));
  const due = stepsToUndo.toReversed().map((step) => step + UNDO_SUFFIX);
  const undoCalls = trace.calls.filter(({ step }) => isUndo(step));
  // A takeover may repeat the compensation that was under way.
  const called = undoCalls.map(({ step }) => step).filter((step, index, steps) => step !== steps[index - 1]);
  const recorded = succeeded.filter(isUndo);

  // A run that loses too many workers while it unwinds gives up the compensations that are left.
  const isAsDue = (steps: string[]): boolean =>
    steps.join() === (mayBeGivenUp(trace) ? due.slice(0, steps.length) : due).join();
  if (!isAsDue(called) || !isAsDue(recorded)) {
    report(
      'wrong compensations',
      `[${due.join()}] were due, [${called.join()}] ran, and [${recorded.join()}] succeeded`,
    );
  }

  for (const { step, undoes } of undoCalls) {
    const result = resultOf(trace, step.slice(0, -UNDO_SUFFIX.length));
    if (undoes !== result) report('wrong compensations', `${step} was not given its step's result`);
  }
}

function isUndo(step: string): boolean {
  return step.endsWith(UNDO_SUFFIX);
}
