import type { RunChange, StepReport, WithBlobsInlined } from '@wakeline/domain';
import { readRunHistory, type BaseClient } from '@wakeline/sdk';
import { Mutex } from 'async-mutex';
import type { ReportResult, RunJournal, RunReport } from '../runs/run-journal.js';
import type { Activity } from './activity.js';
import type { WorkflowHistory } from './workflow-history.js';

export type WaitRequest = RunReport<'wait'>;

/**
 * Writes a workflow's reports, and keeps its history level with the log. Lifecycle adds events of its own while a worker
 * holds the run, such as the end of a sleep. Those must be applied in their places among the worker's own events.
 */
export class WorkflowJournal {
  /** The position of the last event that the history has. */
  private position = 0;
  private readonly turns = new Mutex();

  constructor(
    private readonly client: BaseClient,
    private readonly journal: RunJournal,
    private readonly history: WorkflowHistory,
    private readonly activity: Activity,
  ) {}

  /** Reads the run's events, unless the history has come as far as this revision. */
  catchUp(revision: number): Promise<void> {
    return this.inTurn(async () => {
      if (revision > this.history.revision) await this.readNewEvents();
    });
  }

  recordStep(report: WithBlobsInlined<StepReport>): Promise<void> {
    return this.inTurn(async () => {
      const result = await this.journal.write('step', report);
      await this.apply(result, { name: 'stepped', data: report });
    });
  }

  beginWait(request: WaitRequest): Promise<void> {
    return this.inTurn(async () => {
      const result = await this.journal.write('wait', request);
      await this.apply(result, { name: 'awaited', data: { step: request.step, kind: request.kind } });
    });
  }

  unwind(report: RunReport<'unwind'>): Promise<void> {
    return this.inTurn(async () => {
      await this.journal.write('unwind', report);
      await this.readNewEvents();
    });
  }

  /** Returns false if the run has new events, and the worker must go on. */
  suspend(): Promise<boolean> {
    return this.endLease(() => this.journal.write('suspend', { revision: this.history.revision }));
  }

  /** Returns false if the run was cancelled just now, and must unwind first. */
  finish(report: RunReport<'finish'>): Promise<boolean> {
    return this.endLease(() => this.journal.write('finish', report));
  }

  private endLease(write: () => Promise<ReportResult>): Promise<boolean> {
    return this.inTurn(async () => {
      const { event } = await write();
      if (!event) await this.readNewEvents();
      return event !== null;
    });
  }

  /** A report that directly follows the last known event needs no read. */
  private async apply({ event, position }: ReportResult, change: WithBlobsInlined<RunChange>): Promise<void> {
    if (event?.revision !== this.history.revision + 1) return this.readNewEvents();
    this.position = position;
    this.history.apply(change, event);
  }

  private async readNewEvents(): Promise<void> {
    const { summary, callOptions } = this.journal;
    const newEvents = readRunHistory(this.client, summary.id, callOptions, { after: this.position });
    for await (const { change, event, position } of newEvents) {
      this.position = position;
      this.history.apply(change, event);
    }
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.activity.track(this.turns.runExclusive(work));
  }
}
