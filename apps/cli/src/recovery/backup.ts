import { readdir } from 'node:fs/promises';
import { counted, WakelineError } from '@wakeline/domain';
import {
  blobsOf,
  describeLoss,
  GapLedger,
  isTombstoned,
  JetStreamBlobStore,
  readRestoration,
  sha256,
  type Entry,
  type Log,
} from '@wakeline/log';
import { lockFolder } from '../folder-lock.js';
import { note, printJson } from '../output.js';
import { progress } from '../progress.js';
import { Archive, ownerOf } from './archive.js';
import { MANIFEST } from './manifest.js';
import { openLog, waitFor, type LogOptions } from './open-log.js';
import { continuesCommand } from './same-command.js';
import { extendsBackup, hasAcceptedLossSince } from './same-log.js';
import { SEGMENT_BYTES } from './segment.js';
import { erasableKind, Tombstones } from './tombstones.js';

/** The manifest grows with the backup, so writing it after every segment would make a long run quadratic. */
const SAVE_MS = 2000;
/** Deletes may never pause, and a run must end. */
const MAX_ROUNDS = 4;

async function openOrCreate(dir: string): Promise<Archive> {
  await lockFolder(dir, 'backup');
  const names = (await readdir(dir)).filter((name) => !/^\.|^lost\+found$|\.partial$/.test(name));
  if (names.includes(MANIFEST)) return Archive.open(dir);
  if (names.length > 0)
    throw new WakelineError(
      'validation',
      `${dir} holds other files and no ${MANIFEST}; give an empty folder or an earlier backup`,
    );
  return Archive.create(dir);
}

async function copyBlob(log: Log, archive: Archive, name: string): Promise<void> {
  const content = await new JetStreamBlobStore(log).get(name);
  if (content && name.endsWith(sha256(content))) await archive.put(name, content);
  else archive.manifest.missingBlobs.push(name);
}

/** Returns how many events it added. */
async function copyThrough(log: Log, archive: Archive, gaps: GapLedger, end: number): Promise<number> {
  const tell = progress('backing up');
  let segment: Entry[] = [];
  let [bytes, added, savedMs] = [0, 0, performance.now()];
  let writing: Promise<void> | undefined;
  async function write(entries: Entry[]): Promise<void> {
    await archive.add(entries);
    if (performance.now() - savedMs < SAVE_MS) return;
    await archive.save();
    savedMs = performance.now();
  }
  for await (const entries of log.readRange(archive.position, end)) {
    for (const entry of entries) {
      // A run that is killed leaves a backup that ends with a segment, so a segment ends only between two commands.
      if (bytes >= SEGMENT_BYTES && !continuesCommand(segment.at(-1), entry)) {
        // One segment is packed and synced while the next is read.
        await writing;
        writing = write(segment);
        writing.catch(() => undefined);
        segment = [];
        bytes = 0;
      }
      for (const { name } of blobsOf(entry)) await copyBlob(log, archive, name);
      gaps.take(entry);
      segment.push(entry);
      bytes += entry.body.length;
    }
    added += entries.length;
    tell(entries.at(-1)?.position ?? 0, end);
  }
  await writing;
  await archive.add(segment);
  await archive.save();
  return added;
}

/** Whether the log has a subject's tombstone, and its last event by a position. */
async function isDeleted(log: Log, subject: string, by = Infinity): Promise<boolean> {
  const last = erasableKind(subject) ? await log.last(subject) : undefined;
  return last !== undefined && last.position <= by && isTombstoned(last);
}

/** A damaged log must never replace a good copy. */
async function checkContinues(log: Log, archive: Archive, dir: string): Promise<void> {
  const refusal = (why: string): WakelineError =>
    new WakelineError('conflict', `The backup in ${dir} ${why}. Keep it, and back up to a new folder`, {
      reason: 'log_replaced',
    });
  if (!(await extendsBackup(log, archive))) {
    const lacked = `has an event at position ${archive.position} that this log lacks`;
    throw refusal(`${lacked}. It is of another log, or this one has lost events`);
  }
  if (archive.position > 0 && (await hasAcceptedLossSince(log, archive.position)))
    throw refusal('is from before a loss of events was accepted');
}

export async function backup(dir: string, options: LogOptions): Promise<void> {
  const log = await openLog(options);
  let end = await waitFor('the log', options, () => log.end());
  if ((await readRestoration(log)).underWay)
    throw new WakelineError('conflict', 'A restore of this log has not finished, so there is nothing whole to back up');
  const archive = await openOrCreate(dir);
  await archive.checkDigests();
  await checkContinues(log, archive, dir);

  const { manifest } = archive;
  for (const name of manifest.missingBlobs.splice(0)) await copyBlob(log, archive, name);
  const gaps = new GapLedger(archive.position);
  await gaps.readSystemSoFar(log);
  let added = 0;
  // A delete during the run may have erased what it had not yet read, so the run goes on as far as that tombstone.
  for (let round = 0; round < MAX_ROUNDS && (round === 0 || end > 0); round++) {
    added += await copyThrough(log, archive, gaps, end);
    end = (await new Tombstones().readAfter(log, end)).last;
  }
  const erased = await archive.erase();
  // The log is asked too, since a run that was killed, or a copy of the folder, may have left an earlier one's blobs.
  await archive.tidy(async (subject) => erased.has(subject) || isDeleted(log, subject, archive.position));
  const missing: string[] = [];
  for (const name of manifest.missingBlobs) if (!(await isDeleted(log, ownerOf(name)))) missing.push(name);

  if (options.json) printJson({ position: archive.position, added });
  else console.log(`Added ${counted(added, 'event')}; ${dir} now has the log up to position ${archive.position}`);
  const loss = await gaps.settle(log);
  if (loss) note(`warning: in the log, ${describeLoss(loss)}. Keep your earlier backups`);
  if (missing.length === 0) return;
  const names = missing.slice(0, 20).join(', ');
  throw new WakelineError(
    'conflict',
    `All events were backed up, but these blobs are missing from the log or damaged: ${names}`,
  );
}
