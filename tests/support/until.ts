import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_PAUSE_MS = 10;
const MAX_PAUSE_MS = 150;
/** The pauses grow, so that a long wait leaves the processor to the work that it waits for. */
const PAUSE_GROWTH = 1.3;

/** Polls until the check returns something truthy without throwing, and returns that value. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 40_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  let pauseMs = FIRST_PAUSE_MS;
  let lastError: unknown;
  for (;;) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      lastError = error;
    }
    if (Date.now() > deadline) throw new Error(`Never came true: ${check.toString()}`, { cause: lastError });
    pauseMs = Math.min(PAUSE_GROWTH * pauseMs, MAX_PAUSE_MS);
    await sleep(pauseMs);
  }
}
