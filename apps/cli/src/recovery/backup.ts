import { readdir } from 'node:fs/promises';
import { WakelineError } from '@wakeline/domain';
import {
  Blobs,
  blobsOf,
  readRange,
  readRestoration,
  sha256,
  SYSTEM_SUBJECT,
  systemEvent,
  type Entry,
  type Log,
} from '@wakeline/log';
import { lockFolder } from '../folder-lock.js';
import { counted, printJson } from '../output.js';
import { progress } from '../progress.js';
import { Archive, MANIFEST } from './archive.js';
import { openLog, type LogOptions } from './open-log.js';
import { SEGMENT_BYTES } from './segment.js';

/** The manifest grows with the backup, so writing it after every segment would make a long run quadratic. */
const SAVE_MS = 2000;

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

/** Whether the log has the backup's last message, or a record of having removed it. */
async function extendsBackup(log: Log, { manifest: { last } }: Archive): Promise<boolean> {
  if (!last) return true;
  const entry = await log.at(last.position);
  if (entry) return sha256(entry.body) === last.sha256;
  for await (const record of log.walk(SYSTEM_SUBJECT, last.position)) {
    const removed = systemEvent(record, 'removed');
    if (removed?.position === last.position && removed.sha256 === last.sha256) return true;
  }
  return false;
}

export async function backup(dir: string, options: LogOptions): Promise<void> {
  const log = await openLog(options);
  const end = await log.end();
  if ((await readRestoration(log)).underWay)
    throw new WakelineError('conflict', 'A restore of this log has not finished, so there is nothing whole to back up');
  const archive = await openOrCreate(dir);
  await archive.checkDigests();
  if (!(await extendsBackup(log, archive))) {
    const detail = `The backup in ${dir} has an event at position ${archive.position} that this log lacks`;
    throw new WakelineError(
      'conflict',
      `${detail}. It is of another log, or this one has lost events. Keep it, and back up to a new folder`,
      { reason: 'log_replaced' },
    );
  }

  const blobs = new Blobs(log);
  const tell = progress('backing up');
  const { manifest } = archive;
  async function copyBlob(name: string): Promise<void> {
    const content = await blobs.get(name);
    if (content && name.endsWith(sha256(content))) await archive.put(name, content);
    else manifest.missingBlobs.push(name);
  }
  await archive.tidy();
  for (const name of manifest.missingBlobs.splice(0)) await copyBlob(name);
  let segment: Entry[] = [];
  let [bytes, added, savedMs] = [0, 0, performance.now()];
  let writing: Promise<void> | undefined;
  async function write(entries: Entry[]): Promise<void> {
    await archive.add(entries);
    if (performance.now() - savedMs < SAVE_MS) return;
    await archive.save();
    savedMs = performance.now();
  }
  for await (const entries of readRange(log, archive.position, end)) {
    for (const entry of entries) {
      for (const { name } of blobsOf(entry)) await copyBlob(name);
      segment.push(entry);
      bytes += entry.body.length;
    }
    added += entries.length;
    tell(entries.at(-1)?.position ?? 0, end);
    if (bytes < SEGMENT_BYTES) continue;
    // One segment is packed and synced while the next is read.
    await writing;
    (writing = write(segment)).catch(() => undefined);
    [segment, bytes] = [[], 0];
  }
  await writing;
  await archive.add(segment);
  await archive.save();

  if (options.json) printJson({ position: archive.position, added });
  else console.log(`Added ${counted(added, 'event')}; ${dir} now has the log up to position ${archive.position}`);
  if (manifest.missingBlobs.length === 0) return;
  const names = manifest.missingBlobs.slice(0, 20).join(', ');
  throw new WakelineError(
    'conflict',
    `All events were backed up, but these blobs are missing from the log or damaged: ${names}`,
  );
}
