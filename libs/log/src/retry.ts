import pRetry from 'p-retry';

export interface RetryOptions {
  signal: AbortSignal;
  delayMs: number;
  /** Called for each failure, unless the signal has aborted. */
  onError(error: unknown): void;
}

/**
 * Runs long-lived work, and starts it again after each failure. It resolves when the work ends or the signal aborts.
 */
export async function retryUntilAborted(work: () => Promise<void>, options: RetryOptions): Promise<void> {
  const { signal, delayMs } = options;
  const attempt = (): Promise<void> =>
    work().catch((cause: unknown) => {
      if (!signal.aborted) options.onError(cause);
      // p-retry would give up at a TypeError, which must not end a view or a stream for good.
      throw new Error('The attempt failed', { cause });
    });
  try {
    await pRetry(attempt, { retries: Infinity, factor: 1, minTimeout: delayMs, signal });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
