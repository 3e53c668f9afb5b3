import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until the check gives something truthy without throwing, and returns that. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 40_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (let cause: unknown; ; await sleep(25)) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Never came true: ${check.toString()}`, { cause });
  }
}
