import { LIMITS, messageOf, type Page } from '@wakeline/domain';
import { pause, withDeadline, type CallOptions, type Logger } from '@wakeline/sdk';

/** A replica that is frozen must not hold up the next poll for long. */
const PAGE_TIMEOUT_MS = 5000;
const REPORT_EVERY_MS = 60_000;

/**
 * Does the work again and again until the signal aborts, with a pause in between.
 * A failure is reported when it begins and then once a minute, so that an outage does not flood the log.
 */
export async function repeat(
  everyMs: number,
  signal: AbortSignal,
  work: () => unknown,
  report: (error: string) => void,
): Promise<void> {
  let reportedMs = -Infinity;
  while (!signal.aborted) {
    try {
      await work();
      reportedMs = -Infinity;
    } catch (error) {
      if (!signal.aborted && performance.now() - reportedMs >= REPORT_EVERY_MS) {
        reportedMs = performance.now();
        report(messageOf(error));
      }
    }
    await pause(everyMs, signal);
  }
}

/** For `repeat`: logs "failed to <operation>" as a warning. */
export function warnOf(logger: Pick<Logger, 'warn'>, operation: string): (error: string) => void {
  return (error) => logger.warn({ error }, `failed to ${operation}`);
}

/** Every item of a list. No page is retried, since the next poll reads it again. */
export async function* pollAll<Item>(
  signal: AbortSignal,
  read: (page: { limit: number; cursor: string | undefined }, options: CallOptions) => Promise<Page<Item>>,
): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const { items, next } = await withDeadline(PAGE_TIMEOUT_MS, [signal], (signal) =>
      read({ limit: LIMITS.pageItems, cursor }, { signal, retryMs: 0 }),
    );
    yield* items;
    cursor = next ?? undefined;
  } while (cursor !== undefined);
}
