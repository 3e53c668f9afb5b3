import { setMaxListeners } from 'node:events';
import { ResultQueue } from './result-queue.js';
import type { RunJournal } from './run-journal.js';
import { Steps, type ExecutionOptions } from './steps.js';
import { Waits } from './waits.js';

/** A worker lets go of a run once nothing has been under way for this long. */
const QUIET_MS = 20;
/** A library such as the AI SDK may do work of its own between one step and the next, while a wait is open. */
const QUIET_BETWEEN_STEPS_MS = 500;
const MAX_QUIET_MS = 10_000;
/**
 * The same two times, for code that has an SDK at work outside its steps. Between two requests, that SDK runs tools.
 */
const UNSEEN_WORK_QUIET_MS = 2000;
const UNSEEN_WORK_QUIET_BETWEEN_STEPS_MS = 600_000;
/** Without a reason, each abort would create an exception with a stack, which is slow. */
const EXECUTION_OVER = new DOMException('The run is over', 'AbortError');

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
  /** Whether this worker has given up its lease. */
  isReleased = false;
  /** Whether the code has called `run.proxy()` outside a step. */
  hasUnseenWork = false;
  private readonly ending = new AbortController();

  constructor(
    readonly journal: RunJournal,
    private readonly options: ExecutionOptions,
  ) {
    this.results = new ResultQueue(journal.activity, this.over);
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
   * Returns `over` when the code is over. Returns `released` if this worker has given up its lease instead, to leave
   * the run to a wait, to a person or to another worker. It throws if the lease is lost.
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
    this.ending.abort(EXECUTION_OVER);
    this.journal.activity.notify();
  }

  private async waitUntilOver(): Promise<'over' | 'released'> {
    const { activity, lease } = this.journal;
    while (!this.over.aborted) {
      const isQuiet = await activity.isQuietFor(this.quietMsBeforeRelease(), lease.signal);
      this.isReleased = isQuiet && (await this.letGo());
      if (!this.isReleased) continue;
      this.end();
      return 'released';
    }
    lease.signal.throwIfAborted();
    return 'over';
  }

  private quietMsBeforeRelease(): number {
    const { steps, waits, results, journal } = this;
    if (steps.question || steps.hasHeldBackStep) return QUIET_MS;
    // Code that awaits no recorded wait is awaiting something of its own, and nothing would wake it from a suspension.
    if (!waits.isAnyAwaited) return Infinity;
    if (this.hasUnseenWork) {
      return results.isCodeBetweenSteps ? UNSEEN_WORK_QUIET_BETWEEN_STEPS_MS : UNSEEN_WORK_QUIET_MS;
    }

    // Waking a run means reading its whole history, so a wait that is shorter than that read is spent in the worker.
    // Otherwise a loop of short waits would take quadratic time.
    const quietMs = results.isCodeBetweenSteps ? QUIET_BETWEEN_STEPS_MS : QUIET_MS;
    return Math.min(quietMs + journal.longestReadMs, MAX_QUIET_MS);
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
