import { setMaxListeners } from 'node:events';
import { ResultQueue } from './result-queue.js';
import type { RunJournal } from './run-journal.js';
import { Steps, type StepOptions } from './steps.js';
import { Waits } from './waits.js';

/**
 * A worker lets go of a run once nothing has been under way for this long. Libraries such as the AI SDK take a few turns
 * of the event loop between one step and the next.
 */
const QUIET_MS = 20;

export type ExecutionOptions = StepOptions;

/** What a run's code has thrown, or what went wrong in the background of one of its steps. */
export interface ExecutionFailure {
  cause: unknown;
  step?: string | undefined;
}

/**
 * The engine of all runs. It runs a piece of code that is made of steps and waits: a workflow's function, or the steps
 * of a blueprint. The code always begins at its start, and the run's history answers all that has happened already. So
 * the same code starts a run, takes one over, and wakes one from a wait.
 */
export class Execution {
  readonly results: ResultQueue;
  readonly steps: Steps;
  readonly waits: Waits;
  failure: ExecutionFailure | undefined;
  private readonly ending = new AbortController();

  constructor(
    readonly journal: RunJournal,
    private readonly options: ExecutionOptions,
  ) {
    this.results = new ResultQueue(journal.activity);
    this.waits = new Waits(journal, this.results, this.over);
    this.steps = new Steps(journal, this.results, this.waits, this.over, options);
    journal.subscribe((_change, _event, result) => result && this.results.offer(result));
    setMaxListeners(0, this.over, options.draining);
  }

  /** Aborts when the code has returned or has thrown, or when `end` is called. No step or wait begins after that. */
  get over(): AbortSignal {
    return this.ending.signal;
  }

  /**
   * Returns `over` when the code is over. Returns `released` if this worker has given up its lease instead, to leave the
   * run to a wait, to a person or to another worker. It throws if the lease is lost.
   */
  async run(code: () => Promise<unknown>): Promise<'over' | 'released'> {
    code().then(
      () => this.end(),
      (cause: unknown) => this.end({ cause }),
    );
    try {
      return await this.waitUntilOver();
    } catch (error) {
      this.end();
      // A step's program must have ended before another worker runs that step.
      await this.steps.settle();
      throw error;
    }
  }

  /** Only the first call counts. */
  end(failure?: ExecutionFailure): void {
    if (this.over.aborted) return;
    this.failure = failure;
    this.ending.abort();
    this.journal.activity.notify();
  }

  private async waitUntilOver(): Promise<'over' | 'released'> {
    const { activity, lease } = this.journal;
    while (!this.over.aborted) {
      // Code that awaits no recorded wait is awaiting something of its own, and nothing would wake it from a suspension.
      const mayLetGo = this.steps.question ?? (this.steps.hasHeldBackStep || this.waits.isAnyAwaited);
      const isQuiet = await activity.isQuietFor(mayLetGo ? QUIET_MS : Infinity, lease.signal);
      if (isQuiet && (await this.letGo())) return 'released';
    }
    lease.signal.throwIfAborted();
    return 'over';
  }

  /** Each of these commands ends the lease. Returns false if a wait has ended just now, so that the code can go on. */
  private async letGo(): Promise<boolean> {
    const { journal, steps } = this;
    if (steps.question) return journal.write('ask', steps.question);
    if (!steps.hasHeldBackStep) return journal.write('suspend', { revision: journal.history.revision });

    await journal.release(this.options.draining.aborted ? 'between_steps' : 'agent_held');
    return true;
  }
}
