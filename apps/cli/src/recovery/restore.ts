import { eventType, system, SYSTEM_ID, WakelineError, type CloudEvent } from '@wakeline/domain';
import {
  assertSupportedNats,
  describeLoss,
  entityOf,
  GapLedger,
  JetStreamBlobStore,
  JetStreamSnapshotStore,
  markRestoring,
  readRestoration,
  Rewriter,
  sha256,
  SNAPSHOT_EVERY,
  SYSTEM_SUBJECT,
  SystemChain,
  systemEvent,
  type BlobStore,
  type Entry,
  type Log,
} from '@wakeline/log';
import { v7 as uuid } from 'uuid';
import { note, printJson } from '../output.js';
import { progress } from '../progress.js';
import { Archive, ownerOf, type Checked } from './archive.js';
import { openLog, waitFor, type LogOptions } from './open-log.js';
import { Replay } from './replay.js';
import { Tombstones } from './tombstones.js';

const WARNING =
  'the log knows nothing of what came after that position. Side effects, revocations and erasures since then are unknown to it: ' +
  'work may be done again, and revoked or erased things may be back. All leases are void, and workers are held until ' +
  `\`wakeline system release ${SYSTEM_ID}\``;

export interface RestoreOptions extends LogOptions {
  until?: number | string;
  replicas?: number;
  forDev?: boolean;
}

export async function restore(dir: string, options: RestoreOptions): Promise<void> {
  const archive = await Archive.open(dir);
  const log = await openLog(options);
  try {
    assertSupportedNats(log.nats);
    const checked = await archive.check(options.until);
    if (checked.through === 0)
      throw new WakelineError(
        'validation',
        `The backup in ${dir} has no event to restore${options.until === undefined ? '' : ' that early'}`,
      );
    const replicas = options.replicas ?? Number(process.env.WAKELINE_LOG_REPLICAS || 1);
    // A NATS cluster takes connections before it has the nodes for a new stream.
    await waitFor('JetStream', options, () => log.create(replicas));
    const restored = await restoreInto(log, archive, checked, replicas);
    if (options.json) printJson({ position: checked.through, restored });
    else
      console.log(
        restored
          ? `Restored the log up to position ${checked.through}`
          : 'The log already has all of this backup; nothing was written',
      );
    if (restored) note(`warning: ${WARNING}`);
    else if (!options.forDev && !(await readRestoration(log)).last)
      note('no restore is on record, so start the services without WAKELINE_AWAIT_RESTORE');
  } finally {
    await log.nats.close();
  }
}

async function restoreInto(
  log: Log,
  archive: Archive,
  { through, removed }: Checked,
  replicas: number,
): Promise<boolean> {
  const written = await log.lastWritten();
  const { underWay, last } = await readRestoration(log);
  const next = written > through ? await log.at(through + 1) : undefined;
  // A log that was restored before, and has since been backed up into the same folder and grown, is no other log.
  const grown =
    written > through && through === archive.position && !underWay && last !== undefined && last.position <= through;
  const closed = grown || (next !== undefined && systemEvent(next, 'restored')?.position === through);
  if (written > through && !closed) throw otherEvents(through + 1);
  if (written > 0) await checkPrefix(log, archive, Math.min(written, through), removed);
  if (closed || (written === through && !underWay)) {
    if (underWay) await markRestoring(log, false);
    return underWay;
  }

  await markRestoring(log, true);
  const rewriter = new Rewriter(log, written);
  const replay = new Replay();
  const gaps = new GapLedger();
  const tell = progress('restoring');
  const chain = new SystemChain();
  let lastOfSystem = 0;
  for await (const entries of archive.read(through, removed)) {
    await rewriter.write(entries);
    for (const entry of entries) {
      replay.take(entry);
      chain.take(entry);
      gaps.take(entry);
      if (entry.subject === SYSTEM_SUBJECT) lastOfSystem = entry.position;
    }
    tell(replay.position, through);
  }
  await rewriter.finish();
  await writeBlobs(new JetStreamBlobStore(log, replicas), archive, replay);
  await writeSnapshots(log, replay, replicas);
  const closing = closingEvent(chain, { position: through, empty: gaps.loss?.count ?? 0 });
  if ((await log.append(SYSTEM_SUBJECT, [closing], lastOfSystem)) !== through + 1) {
    throw new WakelineError('unavailable', "The restore's own event was not confirmed. Run it again to finish");
  }
  await markRestoring(log, false);
  for (const { fault } of replay.subjects.values())
    if (fault) note(`warning: as in the log that was backed up, ${fault.detail}`);
  if (gaps.loss && through === archive.position) note(`warning: in the backup, ${describeLoss(gaps.loss)}`);
  return true;
}

function otherEvents(position: number): WakelineError {
  const detail =
    `The log holds other events than this backup's, from position ${position}; nothing was written. ` +
    'Restore into an empty NATS, or for dev into a new data folder: `wakeline dev --data NEW --restore BACKUP`';
  return new WakelineError('conflict', detail, { reason: 'log_not_empty' });
}

/** Throws unless the log is the beginning of the backup, message for message, as an interrupted restore leaves it. */
async function checkPrefix(log: Log, archive: Archive, through: number, removed: Checked['removed']): Promise<void> {
  // What was deleted since a restore is gone from the log, and may be in the backup still.
  const tombstones = await new Tombstones().readAfter(log, 0);
  const kept = (all: Entry[]): Entry[] => all.filter(({ subject, position }) => !tombstones.follow(subject, position));
  const stored = log.readRange(0, through);
  let ahead: Entry[] = [];
  async function fillAhead(count: number): Promise<void> {
    for (let next; ahead.length < count && !(next = await stored.next()).done;) ahead = ahead.concat(kept(next.value));
  }
  try {
    for await (const batch of archive.read(through, removed)) {
      const entries = kept(batch);
      await fillAhead(entries.length);
      for (const [index, { position, subject, body }] of entries.entries()) {
        const found = ahead[index];
        if (found?.position !== position || found.subject !== subject || Buffer.compare(found.body, body) !== 0) {
          throw otherEvents(Math.min(position, found?.position ?? position));
        }
      }
      ahead = ahead.slice(entries.length);
    }
    await fillAhead(1);
    if (ahead[0]) throw otherEvents(ahead[0].position);
  } finally {
    await stored.return(undefined);
  }
}

/** After a restore with `--until`, lifecycle collects the blobs that only later events named. */
async function writeBlobs(blobs: BlobStore, archive: Archive, replay: Replay): Promise<void> {
  for (const name of await archive.blobNames()) {
    // A backup that was killed may still have the blobs of an entity that is deleted.
    if (archive.manifest.erasing?.[ownerOf(name)] || replay.tombstones.positions.has(ownerOf(name))) continue;
    const content = await archive.get(name);
    if (content && name.endsWith(sha256(content))) await blobs.put(name, content);
  }
  for (const name of archive.manifest.missingBlobs)
    note(`warning: as in the log that was backed up, the blob ${name} is missing`);
}

/** Without these, the first command on each entity would walk its whole history, just as every agent comes back. */
async function writeSnapshots(log: Log, replay: Replay, replicas: number): Promise<void> {
  const long = [...replay.subjects].flatMap(([subject, { kind, entity }]) => {
    const id = entityOf(subject)?.id;
    return kind && id && entity && entity.head.revision >= SNAPSHOT_EVERY ? [[kind, id, entity] as const] : [];
  });
  await new JetStreamSnapshotStore(log, replicas, () => undefined).writeAll(long);
}

function closingEvent({ head }: SystemChain, data: { position: number; empty: number }): Buffer {
  const id = uuid();
  const event: CloudEvent = {
    specversion: '1.0',
    id,
    source: `/${system.plural}/${SYSTEM_ID}`,
    type: eventType(system.name, 'restored'),
    time: new Date().toISOString(),
    revision: (head?.revision ?? 0) + 1,
    prevhash: head?.hash,
    authtype: 'system',
    authid: 'restore',
    correlationid: id,
    data,
  };
  return Buffer.from(JSON.stringify(event));
}
