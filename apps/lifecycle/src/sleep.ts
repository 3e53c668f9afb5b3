/**
 * Resolves to true after the time, or to false as soon as the signal aborts.
 * The kernel waits only through the global timer, which a test or the simulator can replace with a virtual clock.
 */
export function sleep(ms: number, signal?: AbortSignal): Promise<boolean> {
  if (signal?.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const timer = setTimeout(wake, ms);
    signal?.addEventListener('abort', wake);
    function wake(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve(!signal?.aborted);
    }
  });
}
