import type { LanguageModelV3 } from '@ai-sdk/provider';
import { shorten } from '@wakeline/domain';
import type { BaseClient, Logger } from '@wakeline/sdk';
import type { Secrets } from '@wakeline/worker';
import { logAndConvertError } from '../runs/claimed-run.js';
import { throwIfTooManyWorkersLost } from '../runs/failures.js';
import type { RunJournal, RunReport } from '../runs/run-journal.js';
import { inTraceOfStart } from '../runs/trace-context.js';
import { Activity } from './activity.js';
import { DurableRun } from './durable-run.js';
import type { Execution } from './execution.js';
import { ResultQueue } from './result-queue.js';
import { Steps } from './steps.js';
import { fromStoredJson, workflowValueJsonOf } from './stored-json.js';
import { WorkflowHistory } from './workflow-history.js';
import { WorkflowJournal } from './workflow-journal.js';
import { StepError, type Workflow } from './workflow.js';

/**
 * A workflow is suspended once nothing has been under way for this long. Libraries such as the AI SDK take a few turns
 * of the event loop between one step and the next.
 */
const QUIET_MS = 20;
/** How long a replay may stand still before a compensation that it has not reached counts as gone from the code. */
const REPLAY_TIMEOUT_MS = 2000;

/** How the workflow's function has ended. */
type Ending = Pick<RunReport<'finish'>, 'output' | 'error'>;

export interface WorkflowJobDependencies {
  client: BaseClient;
  logger: Logger;
  secrets: Secrets;
  choosePoolModel: () => Promise<LanguageModelV3>;
}

/**
 * Executes one claimed run of a workflow. It calls the workflow's function from its first line, and the run's history
 * answers all that has happened already. So the same code starts a run, takes one over, and wakes one from a wait.
 */
export class WorkflowJob {
  private readonly execution: Execution;
  private readonly steps: Steps;
  private readonly over = new AbortController();
  private ending: Ending | undefined;
  private isFunctionRunning = false;

  constructor(
    private readonly dependencies: WorkflowJobDependencies,
    private readonly workflow: Workflow,
    private readonly journal: RunJournal,
    /** Aborts when the worker begins to stop. The run is then given back after the steps that are under way. */
    private readonly draining: AbortSignal,
  ) {
    const { client, logger, secrets } = dependencies;
    const activity = new Activity();
    const results = new ResultQueue(activity);
    const history = new WorkflowHistory((result) => results.offer(result));
    this.execution = {
      journal,
      reports: new WorkflowJournal(client, journal, history, activity),
      history,
      results,
      activity,
      secrets,
      logger,
      over: this.over.signal,
      mustRelease: () => draining.aborted || journal.isAgentOnHold,
      spawn: (step, work) => void work().catch((error: unknown) => this.fail(error, step)),
    };
    this.steps = new Steps(this.execution);
  }

  /** Resolves when the run has ended, is suspended, or has been given back. */
  async run(): Promise<void> {
    const { history, reports } = this.execution;
    await reports.catchUp(this.journal.summary.revision);
    if (history.unwinding) this.over.abort();
    if (this.mayCallWorkflow()) void inTraceOfStart(history.traceparent, () => this.callWorkflow());

    if ((await this.waitUntilOver()) === 'let-go') return;
    this.over.abort();
    const { ending = {} } = this;
    // The failure is in the log before any step is cancelled, so a worker that takes over starts no further step.
    if (ending.error && this.mayHaveWorkToUndo) await reports.unwind({ error: ending.error });
    await this.steps.cancelUnfinished();

    if (!history.unwinding && (await reports.finish(ending))) return;
    await this.unwind();
  }

  /** Tells the job of the run's latest revision. A wait may have ended, or the run may have been cancelled. */
  notice(revision: number): void {
    const { history, reports } = this.execution;
    // If this read fails, the next heartbeat leads to another.
    if (revision > history.revision) reports.catchUp(revision).catch(() => undefined);
  }

  private get mayHaveWorkToUndo(): boolean {
    const { history } = this.execution;
    return history.compensableSteps.length > 0 || history.hasOpenChildren || this.steps.hasUnfinished;
  }

  /**
   * A run that keeps killing its workers fails. It is still replayed for its compensations, with no new step, unless
   * workers have died in that too.
   */
  private mayCallWorkflow(): boolean {
    const { history } = this.execution;
    try {
      throwIfTooManyWorkersLost(this.journal.summary);
      return true;
    } catch (error) {
      this.fail(error);
      return !history.unwinding && history.compensableSteps.length > 0;
    }
  }

  private async callWorkflow(): Promise<void> {
    const { history, secrets } = this.execution;
    this.isFunctionRunning = true;
    try {
      const run = new DurableRun(this.execution, this.steps, this.dependencies.choosePoolModel);
      const output = await this.workflow.run(run, fromStoredJson(history.inputJson) as never);
      this.end({ output: workflowValueJsonOf(output, "The workflow's output", secrets) });
    } catch (error) {
      this.fail(error);
    }
    this.isFunctionRunning = false;
    this.execution.activity.notify();
  }

  private fail(cause: unknown, step?: string): void {
    if (this.ending) return;
    if (cause instanceof StepError) {
      const message = shorten(this.execution.secrets.redact(cause.message));
      return this.end({ error: { step: cause.step, reason: cause.reason, message } });
    }
    this.end({ error: { step, ...logAndConvertError(this.execution, cause, { step }, 'workflow_failed') } });
  }

  private end(ending: Ending): void {
    this.ending ??= ending;
    this.over.abort();
    this.execution.activity.notify();
  }

  /** Returns `over` when the function has ended or the run is cancelled, and `let-go` once the lease is given up. */
  private async waitUntilOver(): Promise<'over' | 'let-go'> {
    const { history, activity, reports, results } = this.execution;
    const { signal } = this.journal.lease;
    while (!this.ending && !history.unwinding) {
      // Code that awaits no recorded wait is awaiting something of its own, and nothing would wake it from a suspension.
      const isWaiting = [...history.openWaits.keys()].some((name) => results.isRequested(name));
      const quietMs = isWaiting || this.steps.hasHeldBackStep ? QUIET_MS : Infinity;
      if (!(await activity.isQuietFor(quietMs, signal))) continue;

      if (this.steps.hasHeldBackStep) {
        await this.journal.release(this.draining.aborted ? 'between_steps' : 'agent_held');
        return 'let-go';
      }
      if (await reports.suspend()) return 'let-go';
    }
    signal.throwIfAborted();
    return 'over';
  }

  /** Lifecycle cancels the children. Once they have ended, this undoes the run's own steps, and ends the run. */
  private async unwind(): Promise<void> {
    const { history, activity, reports } = this.execution;
    while (history.hasOpenChildren) {
      if (await reports.suspend()) return;
    }

    // Only the workflow's code has the compensations, so a replay must first come to each of those steps.
    let isReplayStuck = false;
    while (!this.steps.knowsAllCompensations && this.isFunctionRunning && !isReplayStuck) {
      isReplayStuck = await activity.isQuietFor(REPLAY_TIMEOUT_MS, this.journal.lease.signal);
    }
    await this.steps.compensate();
    await reports.finish({ hasUnwound: true });
  }
}
