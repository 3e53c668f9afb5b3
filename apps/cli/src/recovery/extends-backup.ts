import { WakelineError } from '@wakeline/domain';
import { isTombstoned, sha256, SYSTEM_SUBJECT, systemEventDataOf, type Log } from '@wakeline/log';
import type { BackupArchive } from './archive.js';

/**
 * Throws unless the log is a continuation of the backup. `wakeline backup` checks this before it adds to a folder, so
 * that a damaged log, or another installation's log, never spoils a good backup.
 */
export async function assertLogExtendsBackup(log: Log, archive: BackupArchive): Promise<void> {
  const refusal = (problem: string): WakelineError => {
    const message = `The backup in ${archive.dir} ${problem}. Keep it, and back up to a new folder`;
    return new WakelineError('conflict', message, { reason: 'log_replaced' });
  };

  if (!(await hasLastEntryOfBackup(log, archive))) {
    const mismatch = `has an event at position ${archive.position} that this log lacks`;
    throw refusal(`${mismatch}. It is of another log, or this one has lost events`);
  }
  // After an accepted loss, entities continue from earlier events than the backup may have. Adding the new events to
  // the backup would fork those entities' histories.
  if (archive.position > 0 && (await hasAcceptedLossSince(log, archive.position))) {
    throw refusal('is from before a loss of events was accepted');
  }
}

/** Looks in the log for the backup's last entry. If that entry's entity was deleted since, it tries earlier entries. */
async function hasLastEntryOfBackup(log: Log, archive: BackupArchive): Promise<boolean> {
  const { last } = archive.manifest;
  if (!last || (await compareWithLog(log, last.position, last.sha256)) === 'same') return true;

  const deletedSubjects = new Set<string>();
  for await (const { subject, position, body } of archive.readNewestFirst()) {
    if (deletedSubjects.has(subject)) continue;
    const comparison = await compareWithLog(log, position, sha256(body));
    if (comparison !== 'absent') return comparison === 'same';

    const lastInLog = await log.last(subject);
    const wasDeletedSince = lastInLog && isTombstoned(lastInLog) && lastInLog.position > archive.position;
    if (!wasDeletedSince) return false;
    deletedSubjects.add(subject);
  }
  return true;
}

/** Compares an entry's digest with the log's entry at its position, or with the record of that entry's removal. */
async function compareWithLog(log: Log, position: number, digest: string): Promise<'same' | 'different' | 'absent'> {
  const entry = await log.at(position);
  if (entry) return sha256(entry.body) === digest ? 'same' : 'different';

  for await (const systemEntry of log.walk(SYSTEM_SUBJECT, position)) {
    const removal = systemEventDataOf(systemEntry, 'removed');
    if (removal?.position === position && removal.sha256 === digest) return 'same';
  }
  return 'absent';
}

/** Whether an admin has recorded since the position, with `wakeline system accept`, that the log has lost events. */
async function hasAcceptedLossSince(log: Log, position: number): Promise<boolean> {
  for await (const systemEntry of log.walk(SYSTEM_SUBJECT, position)) {
    if (systemEventDataOf(systemEntry, 'accepted')?.lost) return true;
  }
  return false;
}
