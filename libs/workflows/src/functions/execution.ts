import type { Logger } from '@wakeline/sdk';
import type { Secrets } from '@wakeline/worker';
import type { RunJournal } from '../runs/run-journal.js';
import type { Activity } from './activity.js';
import type { ResultQueue } from './result-queue.js';
import type { WorkflowHistory } from './workflow-history.js';
import type { WorkflowJournal } from './workflow-journal.js';

/** What the parts of one worker's execution of a workflow share. `WorkflowJob` creates it. */
export interface Execution {
  /** Has the run's summary and its lease. */
  journal: RunJournal;
  reports: WorkflowJournal;
  history: WorkflowHistory;
  results: ResultQueue;
  activity: Activity;
  secrets: Secrets;
  logger: Logger;
  /** Aborts when the workflow has returned, has thrown or is cancelled. No step or wait begins after that. */
  over: AbortSignal;
  /** Whether the run must be given back before its next step, because its worker is stopping or its agent is on hold. */
  mustRelease(): boolean;
  /** Runs work in the background. If the work throws, the run fails, and the workflow's code can't catch that. */
  spawn(step: string, work: () => Promise<unknown>): void;
}
