import type { Execution } from './execution.js';
import type { RecordedResult } from './workflow-history.js';
import type { WaitRequest } from './workflow-journal.js';

/**
 * Opens a sleep, or a wait for a signal, an approval or a child, unless the run's history has that wait already. It
 * resolves when the wait has ended. Lifecycle ends the wait, so the worker is free to let go of the run meanwhile.
 */
export function beginWait(execution: Execution, request: WaitRequest): Promise<RecordedResult> {
  const { history, results, reports, activity, over } = execution;
  const { step } = request;

  async function open(): Promise<void> {
    // On a replay, the recorded results may end the workflow before it has any use for this wait.
    await results.drained;
    if (!over.aborted) await reports.beginWait(request);
  }

  if (history.kindOf(step) === undefined) execution.spawn(step, () => activity.track(open()));
  activity.notify();
  return results.request(step, history.results.get(step));
}
