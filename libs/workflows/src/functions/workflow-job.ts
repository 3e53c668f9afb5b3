import { shorten } from '@wakeline/domain';
import { Execution, type ExecutionFailure } from '../engine/execution.js';
import type { ExecutionOptions } from '../engine/steps.js';
import { logAndConvertError, workersLostErrorOf } from '../engine/failures.js';
import type { RunReport } from '../engine/run-journal.js';
import { inTraceOfStart } from '../engine/trace-context.js';
import { Compensations } from './compensations.js';
import { DurableRun, type WorkflowContext } from './durable-run.js';
import { defineFunctionStep } from './function-step.js';
import { fromStoredJson, workflowValueJsonOf } from './stored-json.js';
import { StepError, type Workflow } from './workflow.js';

/** How long a replay may stand still before a compensation that it has not reached counts as gone from the code. */
const REPLAY_TIMEOUT_MS = 2000;

/** Executes one claimed run of a workflow: it runs the function, and undoes its steps if it fails or is cancelled. */
export class WorkflowJob {
  private readonly execution: Execution;
  private readonly compensations: Compensations;
  private outputJson: string | undefined;
  private isFunctionRunning = false;

  constructor(
    private readonly context: WorkflowContext,
    private readonly workflow: Workflow,
    private readonly options: ExecutionOptions,
  ) {
    const { journal } = context;
    this.execution = new Execution(journal, options);
    this.compensations = new Compensations(journal.history);
    journal.subscribe(({ name }) => name === 'unwinding' && this.execution.end());
  }

  /** Resolves when the run has ended, is suspended, or has been given back. */
  async run(): Promise<void> {
    const { journal } = this.context;
    await journal.catchUp();
    await inTraceOfStart(journal.history.traceparent, () => this.runAndEnd());
  }

  private async runAndEnd(): Promise<void> {
    const { execution } = this;
    const { journal } = this.context;
    const status = await execution.run(() => this.callUnlessItKillsWorkers());
    if (status === 'released') return;

    const error = execution.failure && this.errorOf(execution.failure);
    // The failure is in the log before any step is recorded as cancelled, so a takeover starts no further step.
    if (error && this.mayHaveWorkToUndo) await journal.write('unwind', { error });
    await execution.steps.cancelUnfinished();

    if (!journal.history.unwinding) await journal.write('finish', { output: this.outputJson, error });
    // A cancel may also have come just before `finish`, which has then changed nothing.
    if (journal.history.unwinding) await this.unwind();
  }

  private get mayHaveWorkToUndo(): boolean {
    const { history } = this.context.journal;
    return history.compensableSteps.length > 0 || history.hasOpenChildren || this.execution.steps.hasUnfinished;
  }

  /**
   * A run that keeps killing its workers fails. It is still replayed for its compensations, with no new step, unless
   * workers have died in that too.
   */
  private async callUnlessItKillsWorkers(): Promise<void> {
    const { history, summary } = this.context.journal;
    const cause = workersLostErrorOf(summary);
    if (cause) this.execution.end({ cause });

    const needsCompensations = !history.unwinding && history.compensableSteps.length > 0;
    if (!cause || needsCompensations) await this.callWorkflow();
  }

  private async callWorkflow(): Promise<void> {
    const { journal, secrets } = this.context;
    this.isFunctionRunning = true;
    try {
      const run = new DurableRun(this.context, this.execution, this.compensations);
      const output = await this.workflow.run(run, fromStoredJson(journal.history.inputJson) as never);
      this.outputJson = workflowValueJsonOf(output, "The workflow's output", secrets);
    } finally {
      this.isFunctionRunning = false;
      journal.activity.notify();
    }
  }

  private errorOf({ cause, step }: ExecutionFailure): RunReport<'unwind'>['error'] {
    if (cause instanceof StepError) {
      return { step: cause.step, reason: cause.reason, message: shorten(this.context.secrets.redact(cause.message)) };
    }
    return { step, ...logAndConvertError(this.context, cause, { step }, 'workflow_failed') };
  }

  /** Lifecycle cancels the children. Once they have ended, this undoes the run's own steps, and ends the run. */
  private async unwind(): Promise<void> {
    const { journal } = this.context;
    const { history, activity, lease } = journal;
    while (history.hasOpenChildren) {
      if (await journal.write('suspend', { revision: history.revision })) return;
    }

    // Only the workflow's code has the compensations, so a replay must first come to each of those steps.
    let isReplayStuck = false;
    while (!this.compensations.areAllKnown && this.isFunctionRunning && !isReplayStuck) {
      isReplayStuck = await activity.isQuietFor(REPLAY_TIMEOUT_MS, lease.signal);
    }
    if ((await this.compensate()) === 'over') await journal.write('finish', { hasUnwound: true });
  }

  /** A compensation that fails is recorded, and the others still run. */
  private async compensate(): Promise<'over' | 'released'> {
    // A run that unwinds can open no wait, so every backoff is spent in the worker.
    const execution = new Execution(this.context.journal, { ...this.options, maxBackoffInWorkerMs: Infinity });
    const status = await execution.run(async () => {
      for (const step of this.compensations.list()) await execution.steps.run(defineFunctionStep(this.context, step));
    });
    if (execution.failure) throw execution.failure.cause;
    return status;
  }
}
