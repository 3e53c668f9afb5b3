import { WakelineError } from '@wakeline/domain';
import { readRestoreStatus, systemEventDataOf, type Entry, type Log } from '@wakeline/log';
import type { BackupArchive } from './archive.js';
import type { RestoreRange } from './check-backup.js';
import { TombstoneIndex } from './tombstones.js';

export interface RestoreTarget {
  /** The last position that the log has ever had, or 0 if the log is empty. */
  lastWritten: number;
  /** Whether the log already has all that the restore would write. */
  isComplete: boolean;
  /** Whether the log still has the mark of a restore that did not finish. */
  isMarkedRestoring: boolean;
}

/**
 * Finds out how much of a backup a log already has, before a restore writes to that log. The log may be empty, have the
 * beginning of the backup, or have all of it. If it has any other events, this throws.
 */
export async function inspectRestoreTarget(
  log: Log,
  archive: BackupArchive,
  { through, removed }: RestoreRange,
): Promise<RestoreTarget> {
  const lastWritten = await log.lastWritten();
  const { isUnderWay: isMarkedRestoring, last: lastRestore } = await readRestoreStatus(log);

  const isLongerThanBackup = lastWritten > through;
  if (isLongerThanBackup) {
    // A restore ends with the event `restored`, directly after the backup's last entry.
    const nextEntry = await log.at(through + 1);
    const hasFinishedThisRestore =
      nextEntry !== undefined && systemEventDataOf(nextEntry, 'restored')?.position === through;
    // A log that was restored earlier, then backed up into the same folder, and has grown since, is still the same log.
    const hasGrownSinceEarlierRestore =
      through === archive.position &&
      !isMarkedRestoring &&
      lastRestore !== undefined &&
      lastRestore.position <= through;
    if (!hasFinishedThisRestore && !hasGrownSinceEarlierRestore) throw otherEventsError(through + 1);
  }
  if (lastWritten > 0) await assertSameEntries(log, archive, { through: Math.min(lastWritten, through), removed });

  const isComplete = isLongerThanBackup || (lastWritten === through && !isMarkedRestoring);
  return { lastWritten, isComplete, isMarkedRestoring };
}

/** Throws unless the log and the backup have the same entries in the range, byte for byte. */
async function assertSameEntries(log: Log, archive: BackupArchive, range: RestoreRange): Promise<void> {
  // The events of an entity that was deleted after a restore are gone from the log, but may still be in the backup.
  const tombstones = new TombstoneIndex();
  await tombstones.addFromLog(log, 0);
  const withoutErased = (entries: Entry[]): Entry[] =>
    entries.filter(({ subject, position }) => !tombstones.isDeletedAfter(subject, position));

  // The log's batches and the backup's batches differ in size, so the log's entries pass through a buffer.
  const logBatches = log.readRange(0, range.through);
  let logBuffer: Entry[] = [];
  async function fillLogBuffer(count: number): Promise<void> {
    while (logBuffer.length < count) {
      const batch = await logBatches.next();
      if (batch.done) return;
      logBuffer = logBuffer.concat(withoutErased(batch.value));
    }
  }

  try {
    for await (const batch of archive.readEntries(range)) {
      const backupEntries = withoutErased(batch);
      await fillLogBuffer(backupEntries.length);
      for (const [index, backupEntry] of backupEntries.entries()) assertSameEntry(backupEntry, logBuffer[index]);
      logBuffer = logBuffer.slice(backupEntries.length);
    }

    await fillLogBuffer(1);
    const [extraEntry] = logBuffer;
    if (extraEntry) throw otherEventsError(extraEntry.position);
  } finally {
    await logBatches.return(undefined);
  }
}

function assertSameEntry({ position, subject, body }: Entry, logEntry: Entry | undefined): void {
  if (!logEntry) throw otherEventsError(position);
  const isSame =
    logEntry.position === position && logEntry.subject === subject && Buffer.compare(logEntry.body, body) === 0;
  if (!isSame) throw otherEventsError(Math.min(position, logEntry.position));
}

function otherEventsError(position: number): WakelineError {
  const message =
    `The log holds other events than this backup's, from position ${position}; nothing was written. ` +
    'Restore into an empty NATS, or for dev into a new data folder: `wakeline dev --data NEW --restore BACKUP`';
  return new WakelineError('conflict', message, { reason: 'log_not_empty' });
}
