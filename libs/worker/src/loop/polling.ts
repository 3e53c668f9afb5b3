// Helpers for a worker's background loops, which poll Wakeline and must outlast its outages.
import { LIMITS, messageOf, type Page } from '@wakeline/domain';
import { pause, withDeadline, type CallOptions, type Logger } from '@wakeline/sdk';

/** A frozen replica must not hold up the next poll for long. */
const PAGE_TIMEOUT_MS = 5000;
const REPORT_INTERVAL_MS = 60_000;

/**
 * Runs an action again and again until the signal aborts, with a pause after each run. A failure does not end the loop.
 * It is reported when it begins and then once a minute, so that an outage does not flood the service log.
 */
export async function repeat(
  pauseMs: number,
  signal: AbortSignal,
  action: () => unknown,
  reportError: (message: string) => void,
): Promise<void> {
  let lastReportMs = -Infinity;
  while (!signal.aborted) {
    try {
      await action();
      // After a success, the next failure is a new one, and is reported at once.
      lastReportMs = -Infinity;
    } catch (error) {
      const isReportDue = performance.now() - lastReportMs >= REPORT_INTERVAL_MS;
      if (isReportDue && !signal.aborted) {
        lastReportMs = performance.now();
        reportError(messageOf(error));
      }
    }
    await pause(pauseMs, signal);
  }
}

/** Creates a `reportError` for the loop above, which logs "failed to <operation>" as a warning. */
export function warnOf(logger: Pick<Logger, 'warn'>, operation: string): (message: string) => void {
  return (message) => logger.warn({ error: message }, `failed to ${operation}`);
}

/** Yields every item of a paged list. A page that fails is not retried, because the next poll reads it again. */
export async function* pollAll<Item>(
  signal: AbortSignal,
  readPage: (page: { limit: number; cursor: string | undefined }, options: CallOptions) => Promise<Page<Item>>,
): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const page = await withDeadline(PAGE_TIMEOUT_MS, [signal], (deadline) =>
      readPage({ limit: LIMITS.pageItems, cursor }, { signal: deadline, retryMs: 0 }),
    );
    yield* page.items;
    cursor = page.next ?? undefined;
  } while (cursor !== undefined);
}
