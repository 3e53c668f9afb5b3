import { readdir } from 'node:fs/promises';
import { formatCount, WakelineError } from '@wakeline/domain';
import {
  blobsOf,
  describeLoss,
  GapLedger,
  isTombstoned,
  JetStreamBlobStore,
  readRestoreStatus,
  sha256,
  TARGET_SEGMENT_BYTES,
  type Entry,
  type Log,
} from '@wakeline/log';
import { lockFolder } from '../folder-lock.js';
import { printJson, printNote } from '../output.js';
import { createProgressReporter } from '../progress.js';
import { BackupArchive, subjectOfBlob } from './archive.js';
import { assertLogExtendsBackup } from './extends-backup.js';
import { MANIFEST_FILE } from './manifest.js';
import { openLog, retryWhileWaiting, type LogFlags } from './open-log.js';
import { continuesCommand } from './same-command.js';
import { erasableKindOf, TombstoneIndex } from './tombstones.js';

/** The manifest grows with the backup, so saving it after every segment would make a long backup quadratic. */
const MANIFEST_SAVE_INTERVAL_MS = 2000;
/** On a busy system deletes may never pause, and a backup must still end. */
const MAX_COPY_ROUNDS = 4;
const MAX_LISTED_BLOBS = 20;
/** A folder that has only such files counts as empty. */
const IGNORED_FILE = /^\.|^lost\+found$|\.partial$/;

/**
 * `wakeline backup`: copies the log, and the blobs that its events refer to, into a folder. If the folder has an
 * earlier backup, it adds only what is new, and erases what has been deleted since. The system may be live meanwhile.
 */
export async function backup(dir: string, flags: LogFlags): Promise<void> {
  const log = await openLog(flags);
  const logEnd = await retryWhileWaiting('the log', flags, () => log.end());
  const restoration = await readRestoreStatus(log);
  if (restoration.isUnderWay) {
    throw new WakelineError('conflict', 'A restore of this log has not finished, so there is nothing whole to back up');
  }

  const archive = await openOrCreateArchive(dir);
  await archive.checkDigests();
  await assertLogExtendsBackup(log, archive);

  // The blobs that an earlier backup could not copy are tried again. `copyBlob` lists again any that still fail.
  const earlierMissingBlobs = archive.manifest.missingBlobs.splice(0);
  for (const name of earlierMissingBlobs) await copyBlob(log, archive, name);
  // The ledger finds lost events: positions with no entry, which no erasure, removal or restore explains.
  const gaps = new GapLedger(archive.position);
  await gaps.readEarlierSystemEvents(log);
  const added = await copyEntriesAndLaterDeletes(log, archive, gaps, logEnd);
  await eraseDeletedEntities(log, archive);
  const missingBlobs = await listMissingBlobs(log, archive);

  if (flags.json) printJson({ position: archive.position, added });
  else console.log(`Added ${formatCount(added, 'event')}; ${dir} now has the log up to position ${archive.position}`);

  const loss = await gaps.readToEnd(log);
  if (loss) printNote(`warning: in the log, ${describeLoss(loss)}. Keep your earlier backups`);
  if (missingBlobs.length > 0) {
    const names = missingBlobs.slice(0, MAX_LISTED_BLOBS).join(', ');
    const message = `All events were backed up, but these blobs are missing from the log or damaged: ${names}`;
    throw new WakelineError('conflict', message);
  }
}

async function openOrCreateArchive(dir: string): Promise<BackupArchive> {
  await lockFolder(dir, 'backup');
  const files = await readdir(dir);
  if (files.includes(MANIFEST_FILE)) return BackupArchive.open(dir);

  if (files.some((name) => !IGNORED_FILE.test(name))) {
    const message = `${dir} holds other files and no ${MANIFEST_FILE}; give an empty folder or an earlier backup`;
    throw new WakelineError('validation', message);
  }
  return BackupArchive.create(dir);
}

/**
 * Copies the log up to `logEnd`, and returns how many entries were added. A delete during the copy may erase events
 * that were not yet read. Only its tombstone explains that gap, so the copy continues as far as the last tombstone.
 */
async function copyEntriesAndLaterDeletes(
  log: Log,
  archive: BackupArchive,
  gaps: GapLedger,
  logEnd: number,
): Promise<number> {
  let addedCount = 0;
  let end = logEnd;
  for (let round = 0; round < MAX_COPY_ROUNDS; round++) {
    addedCount += await copyEntries(log, archive, gaps, end);

    const laterTombstones = new TombstoneIndex();
    await laterTombstones.addFromLog(log, end);
    if (laterTombstones.lastPosition === 0) break;
    end = laterTombstones.lastPosition;
  }
  return addedCount;
}

/** Copies the entries from the backup's end up to `end`, with their blobs, and returns how many there were. */
async function copyEntries(log: Log, archive: BackupArchive, gaps: GapLedger, end: number): Promise<number> {
  const reportProgress = createProgressReporter('backing up');
  let manifestSavedMs = performance.now();

  async function writeSegment(entries: Entry[]): Promise<void> {
    await archive.appendSegment(entries);
    if (performance.now() - manifestSavedMs < MANIFEST_SAVE_INTERVAL_MS) return;
    await archive.saveManifest();
    manifestSavedMs = performance.now();
  }

  let segment: Entry[] = [];
  let segmentBytes = 0;
  let addedCount = 0;
  let previousWrite: Promise<void> | undefined;
  for await (const entries of log.readRange(archive.position, end)) {
    for (const entry of entries) {
      // A backup that is killed ends with its last whole segment, so a segment may end only between two commands.
      if (segmentBytes >= TARGET_SEGMENT_BYTES && !continuesCommand(segment.at(-1), entry)) {
        // One segment is compressed and synced while the next is read. If that fails, the next `await` of it throws.
        await previousWrite;
        previousWrite = writeSegment(segment);
        previousWrite.catch(() => undefined);
        segment = [];
        segmentBytes = 0;
      }

      for (const { name } of blobsOf(entry)) await copyBlob(log, archive, name);
      gaps.addEntry(entry);
      segment.push(entry);
      segmentBytes += entry.body.length;
    }
    addedCount += entries.length;
    reportProgress(entries.at(-1)?.position ?? 0, end);
  }

  await previousWrite;
  await archive.appendSegment(segment);
  await archive.saveManifest();
  return addedCount;
}

/** A blob's name ends in its digest. A blob that is absent, or does not match that digest, is recorded as missing. */
async function copyBlob(log: Log, archive: BackupArchive, name: string): Promise<void> {
  const content = await new JetStreamBlobStore(log).get(name);
  if (content && name.endsWith(sha256(content))) await archive.writeBlob(name, content);
  else archive.manifest.missingBlobs.push(name);
}

async function eraseDeletedEntities(log: Log, archive: BackupArchive): Promise<void> {
  const erasedSubjects = await archive.eraseDeletedEntities();
  // The log is checked too, because a killed backup, or a copy of the folder, may have left the blobs of earlier
  // deletes.
  await archive.removeUnusedFiles(
    async (subject) => erasedSubjects.has(subject) || isDeletedInLog(log, subject, archive.position),
  );
}

/** Lists the blobs that could not be copied, except those that are gone because their entity was deleted. */
async function listMissingBlobs(log: Log, archive: BackupArchive): Promise<string[]> {
  const missing: string[] = [];
  for (const name of archive.manifest.missingBlobs) {
    const isDeleted = await isDeletedInLog(log, subjectOfBlob(name));
    if (!isDeleted) missing.push(name);
  }
  return missing;
}

/** Whether the subject's entity is deleted, with its last event at or before `maxPosition`. */
async function isDeletedInLog(log: Log, subject: string, maxPosition = Infinity): Promise<boolean> {
  if (!erasableKindOf(subject)) return false;
  const lastEntry = await log.last(subject);
  return lastEntry !== undefined && lastEntry.position <= maxPosition && isTombstoned(lastEntry);
}
