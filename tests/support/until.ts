import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until the check gives something truthy without throwing, and returns that. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 40_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  // A long wait must leave the machine to what it waits for.
  for (let cause: unknown, pauseMs = 10; ; await sleep((pauseMs = Math.min(1.3 * pauseMs, 150)))) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Never came true: ${check.toString()}`, { cause });
  }
}
