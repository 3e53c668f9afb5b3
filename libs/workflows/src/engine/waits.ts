import type { ResultQueue } from './result-queue.js';
import type { RecordedResult } from './run-history.js';
import type { RunJournal, RunReport } from './run-journal.js';

export type WaitRequest = RunReport<'wait'>;

/** Opens a run's sleeps, and its waits for signals, approvals and children. Lifecycle ends each wait. */
export class Waits {
  constructor(
    private readonly journal: RunJournal,
    private readonly results: ResultQueue,
    private readonly over: AbortSignal,
  ) {}

  /** Whether the run's code is waiting for a wait that Wakeline will end. Only such a run may be suspended. */
  get isAnyAwaited(): boolean {
    return [...this.journal.history.openWaits.keys()].some((name) => this.results.isRequested(name));
  }

  /**
   * Opens the wait, unless the run's history has it already, and resolves when the wait has ended. It rejects only if
   * Wakeline refuses to open the wait.
   */
  begin(request: WaitRequest): Promise<RecordedResult> {
    const { history, activity } = this.journal;
    const recorded = history.waitResults.get(request.step);
    const isNew = !recorded && !history.openWaits.has(request.step);

    return new Promise((resolve, reject) => {
      void this.results.request(request.step, recorded).then(resolve);
      if (isNew) activity.track(this.open(request)).catch(reject);
      else activity.notify();
    });
  }

  private async open(request: WaitRequest): Promise<void> {
    // On a replay, the recorded results may end the code before it has any use for this wait.
    await this.results.drained;
    if (!this.over.aborted) await this.journal.write('wait', request);
  }
}
