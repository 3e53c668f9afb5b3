import { budgetSpentError } from './budget.js';
import type { RunJournal } from './run-journal.js';
import { RunFailure } from './run-failure.js';

interface TimeLimits {
  /** The step's own timeout. */
  timeoutMs: number;
  /** What is left of the run's time budget. */
  budgetMs: number;
  /** Ends the work early too, but with no failure of its own. */
  over?: AbortSignal | undefined;
}

/**
 * Runs a step or a hook with a signal that aborts at the nearer of two time limits, or when the worker's lease ends.
 * If time runs out, this throws a failure that names the limit, in place of whatever the interrupted work threw.
 *
 * The signal also aborts when the work returns, which stops anything that the work has left running.
 */
export async function withTimeLimit<T>(
  journal: RunJournal,
  { timeoutMs, budgetMs, over }: TimeLimits,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const outOfTimeError = (): RunFailure =>
    budgetMs <= timeoutMs
      ? budgetSpentError(journal.summary, 'timeMs')
      : new RunFailure('timeout', `It did not end within ${timeoutMs} ms`);
  const leaseSignal = journal.callOptions.signal;
  if (budgetMs <= 0) throw outOfTimeError();
  leaseSignal.throwIfAborted();
  over?.throwIfAborted();

  const controller = new AbortController();
  const onLeaseEnd = (): void => controller.abort(leaseSignal.reason);
  const onOver = (): void => controller.abort(over?.reason);
  const timer = setTimeout(() => controller.abort(outOfTimeError()), Math.min(timeoutMs, budgetMs));
  leaseSignal.addEventListener('abort', onLeaseEnd);
  over?.addEventListener('abort', onOver);

  try {
    return await work(controller.signal);
  } catch (error) {
    const abortReason: unknown = controller.signal.reason;
    const hasTimedOut = abortReason instanceof RunFailure;
    if (!hasTimedOut) throw error;

    const partialOutput = (error as RunFailure | undefined)?.output;
    throw new RunFailure(abortReason.reason, abortReason.message, partialOutput);
  } finally {
    clearTimeout(timer);
    leaseSignal.removeEventListener('abort', onLeaseEnd);
    over?.removeEventListener('abort', onOver);
    controller.abort('the attempt is over');
  }
}
