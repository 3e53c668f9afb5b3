import { setTimeout as sleep } from 'node:timers/promises';
import { isInLog } from '@wakeline/log';
import { bookmarkOfCheckpoint, isNewerVersion } from '../schema/checkpoint.js';
import type { ViewDependencies } from './view-dependencies.js';

const POLL_INTERVAL_MS = 500;
const POLL_INTERVAL_FOR_QUERY_MS = 5;

/**
 * The work of a replica that does not write a view. For `durationMs`, it polls the checkpoint that another replica
 * moves, and copies it into the view's progress, so that queries here know when they may be answered. It throws if the
 * tables don't exist yet, or are of another log.
 */
export async function watchCheckpoint<Tables>(
  { projection, live, next, progress, log }: ViewDependencies<Tables>,
  signal: AbortSignal,
  durationMs = POLL_INTERVAL_MS,
): Promise<void> {
  const deadlineMs = performance.now() + durationMs;
  while (!signal.aborted && performance.now() < deadlineMs) {
    const checkpoint = await live.readCheckpoint();
    if (!checkpoint) throw new Error('it waits for the replica that writes it');
    const { version, position } = checkpoint;
    progress.isOutdated = isNewerVersion(projection.version, version);

    // A checkpoint that has gone back means that the tables were created afresh.
    if (!progress.isChecked || position < progress.position) {
      const logEnd = await log.end();
      if (!(await isInLog(log, bookmarkOfCheckpoint(checkpoint)))) throw new Error('its tables are of another log');
      if (signal.aborted) return;
      // Another release's tables may never reach the log's end, so queries do not wait for that.
      progress.markChecked(version === projection.version ? logEnd : 0);
    }

    const hadWaitingQuery = progress.hasWaitingQuery;
    if (position !== progress.position) progress.stall = undefined;
    // Damaged tables have been replaced once the schema of their rebuild is gone.
    if (progress.damage && !(await next.readCheckpoint())) progress.damage = undefined;
    progress.failure = undefined;
    progress.position = position;
    progress.wakeQueries();

    if (hadWaitingQuery) await sleep(POLL_INTERVAL_FOR_QUERY_MS);
    else await progress.sleepUnlessQueried(POLL_INTERVAL_MS, signal);
  }
}
