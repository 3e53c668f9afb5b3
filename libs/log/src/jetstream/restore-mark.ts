import { readRestoreHistory, type RestoreHistory } from '../history/system-events.js';
import type { Log } from './log.js';
import { STREAM } from './stream.js';

/** The mark: the log's stream has this description from before a restore's first write until after its last. */
const RESTORING = 'A restore is under way';

export interface Restoration extends RestoreHistory {
  underWay: boolean;
}

/** Whether a restore has begun and not finished, so that the log is incomplete, and when the log was last restored. */
export async function readRestoration(log: Log): Promise<Restoration> {
  const { config } = await log.manager.streams.info(STREAM);
  const history = await readRestoreHistory(log);
  return { underWay: config.description === RESTORING, ...history };
}

/**
 * Sets or clears the mark of an unfinished restore. A change to the stream also tells every service that the log may be
 * replaced, so each service reads the mark again.
 */
export async function markRestoring(log: Log, isUnderWay: boolean): Promise<void> {
  await log.manager.streams.update(STREAM, { description: isUnderWay ? RESTORING : '' });
}
