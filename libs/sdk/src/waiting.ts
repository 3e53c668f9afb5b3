// Ways to wait that an `AbortSignal` can interrupt, and that leave no listener behind on a long-lived signal.

/**
 * Settles as the work does, or rejects with the signal's reason as soon as the signal aborts. The work is not stopped.
 */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason as Error);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}

/**
 * Runs work with a signal that aborts after `timeoutMs`, or when any of the parent signals aborts. The work must heed
 * that signal. With a timeout of `Infinity`, this only combines the parent signals.
 *
 * `AbortSignal.any` would leak memory on a long-lived signal, and can lose a timeout to the garbage collector.
 */
export async function withDeadline<T>(
  timeoutMs: number,
  parentSignals: (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const onTimeout = (): void => controller.abort(new Error(`no answer in ${timeoutMs} ms`));
  const onParentAbort = (): void => controller.abort(parentSignals.find((parent) => parent?.aborted)?.reason);

  const timer = timeoutMs < Infinity ? setTimeout(onTimeout, timeoutMs) : undefined;
  if (parentSignals.some((parent) => parent?.aborted)) onParentAbort();
  for (const parent of parentSignals) parent?.addEventListener('abort', onParentAbort);

  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    for (const parent of parentSignals) parent?.removeEventListener('abort', onParentAbort);
  }
}

/** Lets one loop sleep until it is notified. A notification that comes between two waits ends the next wait at once. */
export class Wakeup {
  private isNotified = false;
  private endWait = (): void => undefined;

  notify(): void {
    this.isNotified = true;
    this.endWait();
  }

  /** Resolves on a notification, after `timeoutMs`, or when the signal aborts. It never rejects. */
  async wait(timeoutMs: number, signal?: AbortSignal): Promise<void> {
    if (!this.isNotified && !signal?.aborted) {
      const waitEnded = new Promise<void>((resolve) => {
        this.endWait = resolve;
      });
      const { endWait } = this;
      const timer = timeoutMs < Infinity ? setTimeout(endWait, timeoutMs) : undefined;
      signal?.addEventListener('abort', endWait);

      await waitEnded;
      clearTimeout(timer);
      signal?.removeEventListener('abort', endWait);
    }
    this.isNotified = false;
  }
}

/** Resolves after a time, or as soon as the signal aborts. It never rejects. */
export function pause(durationMs: number, signal?: AbortSignal): Promise<void> {
  return new Wakeup().wait(durationMs, signal);
}
