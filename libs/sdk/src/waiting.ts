/** Settles as the work does, or rejects with the signal's reason as soon as it aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/**
 * Runs work with a signal that aborts after a time, or when any of the others does.
 * `AbortSignal.any` would leak on a long-lived signal, and can lose a timeout to the garbage collector.
 */
export async function withDeadline<T>(
  ms: number,
  others: (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const forward = (): void => controller.abort(others.find((other) => other?.aborted)?.reason);
  const timer = ms < Infinity ? setTimeout(() => controller.abort(new Error(`no answer in ${ms} ms`)), ms) : undefined;
  if (others.some((other) => other?.aborted)) forward();
  for (const other of others) other?.addEventListener('abort', forward);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    for (const other of others) other?.removeEventListener('abort', forward);
  }
}

/** Wakes one waiter. A notification that comes between waits is kept for the next. */
export class Wakeup {
  private isNotified = false;
  private wake = (): void => undefined;

  notify(): void {
    this.isNotified = true;
    this.wake();
  }

  /** Resolves on a notification, after the time, or when the signal aborts. */
  async wait(ms: number, signal?: AbortSignal): Promise<void> {
    if (!this.isNotified && !signal?.aborted) {
      const woken = new Promise<void>((resolve) => (this.wake = resolve));
      const { wake } = this;
      const timer = ms < Infinity ? setTimeout(wake, ms) : undefined;
      signal?.addEventListener('abort', wake);
      await woken;
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
    }
    this.isNotified = false;
  }
}

export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Wakeup().wait(ms, signal);
}
