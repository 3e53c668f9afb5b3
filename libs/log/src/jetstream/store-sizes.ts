import type { StorageUsage } from '@wakeline/domain';
import { ignoreMissingStream } from '../errors.js';
import { BLOB_STREAM } from './blobs/object-bucket.js';
import type { Log } from './log.js';
import { RESERVE_STREAM } from './reserve.js';
import { SNAPSHOT_STREAM } from './snapshots.js';
import { LOG_STREAM } from './stream.js';

/** The bytes of the messages in one copy of each stream on disk. A stream that does not exist yet has none. */
export async function readStoreSizes({ manager }: Log): Promise<StorageUsage['stores']> {
  const bytesOf = async (stream: string): Promise<number> => {
    const info = await manager.streams.info(stream).catch(ignoreMissingStream);
    return info?.state.bytes ?? 0;
  };
  return {
    log: await bytesOf(LOG_STREAM),
    blobs: await bytesOf(BLOB_STREAM),
    snapshots: await bytesOf(SNAPSHOT_STREAM),
    reserve: await bytesOf(RESERVE_STREAM),
  };
}
