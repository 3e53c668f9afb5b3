import { setTimeout as sleep } from 'node:timers/promises';
import { isInLog } from '@wakeline/log';
import { isNewer, type ViewParts } from './view-parts.js';

const POLL_MS = 500;
const POLL_FOR_QUERY_MS = 5;

/** Follows a view's checkpoint for a while, as another replica moves it. */
export async function watchCheckpoint<Tables>(
  { projection, live, next, progress, log }: ViewParts<Tables>,
  signal: AbortSignal,
  forMs = POLL_MS,
): Promise<void> {
  const untilMs = performance.now() + forMs;
  while (!signal.aborted && performance.now() < untilMs) {
    const checkpoint = await live.checkpoint();
    if (!checkpoint) throw new Error('it waits for the replica that writes it');
    const { version, position, event_id: eventId } = checkpoint;
    progress.isOutdated = isNewer(projection.version, version);
    if (!progress.isChecked || position < progress.position) {
      const end = await log.end();
      if (!(await isInLog(log, { position, eventId }))) throw new Error('it is of another log');
      if (signal.aborted) return;
      // Another release's tables may never reach the log's end.
      progress.markChecked(version === projection.version ? end : 0);
    }
    const hadWaitingQuery = progress.hasWaitingQuery;
    if (position !== progress.position) progress.stall = undefined;
    if (progress.damage && !(await next.checkpoint())) progress.damage = undefined;
    progress.failure = undefined;
    progress.position = position;
    progress.notify();
    if (hadWaitingQuery) await sleep(POLL_FOR_QUERY_MS);
    else await progress.sleepUnlessQueried(POLL_MS, signal);
  }
}
