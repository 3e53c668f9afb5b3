import { readRestoreHistory, type RestoreHistory } from '../history/restoration.js';
import type { Log } from './log.js';
import { STREAM } from './stream.js';

/** The stream's description from before a restore's first write until after its last. */
const RESTORING = 'A restore is under way';

export interface Restoration extends RestoreHistory {
  underWay: boolean;
}

export async function readRestoration(log: Log): Promise<Restoration> {
  const { config } = await log.manager.streams.info(STREAM);
  const history = await readRestoreHistory(log);
  return { underWay: config.description === RESTORING, ...history };
}

/** A change to the stream also tells every service that the log may be replaced, so each reads the mark again. */
export async function markRestoring(log: Log, underWay: boolean): Promise<void> {
  await log.manager.streams.update(STREAM, { description: underWay ? RESTORING : '' });
}
