import { eventType, system, SYSTEM_ID, WakelineError, type CloudEvent } from '@wakeline/domain';
import {
  assertSupportedNats,
  describeLoss,
  entityOf,
  GapLedger,
  JetStreamBlobStore,
  JetStreamSnapshotStore,
  markRestoring,
  readRestoreStatus,
  RestoreWriter,
  sha256,
  EVENTS_PER_SNAPSHOT,
  SYSTEM_SUBJECT,
  SystemChain,
  type BlobStore,
  type Log,
} from '@wakeline/log';
import { v7 as uuid } from 'uuid';
import { printJson, printNote } from '../output.js';
import { createProgressReporter } from '../progress.js';
import { BackupArchive, subjectOfBlob } from './archive.js';
import { checkBackup, type RestoreRange } from './check-backup.js';
import { openLog, retryWhileWaiting, type LogFlags } from './open-log.js';
import { Replay } from './replay.js';
import { inspectRestoreTarget } from './restore-target.js';

const RESTORE_WARNING =
  'the log knows nothing of what came after that position. Side effects, revocations and erasures since then are unknown to it: ' +
  'work may be done again, and revoked or erased things may be back. All leases are void. Retention rules and workers ' +
  `are on hold until \`wakeline system release ${SYSTEM_ID}\``;

export interface RestoreOptions extends LogFlags {
  until?: number | string;
  replicas?: number;
  /** Set by `wakeline dev --restore`, which starts the services itself. */
  isForDev?: boolean;
}

/**
 * `wakeline restore`: fills an empty log from a backup, with every entry at its original position. It checks the whole
 * backup before it writes. Running it again finishes a restore that was interrupted, and otherwise does nothing.
 */
export async function restore(dir: string, options: RestoreOptions): Promise<void> {
  const archive = await BackupArchive.open(dir);
  const log = await openLog(options);
  try {
    assertSupportedNats(log.nats);
    const range = await checkBackup(archive, options.until);
    if (range.through === 0) {
      const qualifier = options.until === undefined ? '' : ' that early';
      throw new WakelineError('validation', `The backup in ${dir} has no event to restore${qualifier}`);
    }

    const replicas = options.replicas ?? Number(process.env.WAKELINE_LOG_REPLICAS || 1);
    // A NATS cluster accepts connections before it has enough nodes for a new stream.
    await retryWhileWaiting('JetStream', options, () => log.create(replicas));
    const hasRestored = await restoreIfNeeded(log, archive, range, replicas);

    if (options.json) printJson({ position: range.through, restored: hasRestored });
    else if (hasRestored) console.log(`Restored the log up to position ${range.through}`);
    else console.log('The log already has all of this backup; nothing was written');

    if (hasRestored) printNote(`warning: ${RESTORE_WARNING}`);
    else if (!options.isForDev) await warnIfNeverRestored(log);
  } finally {
    await log.nats.close();
  }
}

/** Returns false if the log needed no change. */
async function restoreIfNeeded(
  log: Log,
  archive: BackupArchive,
  range: RestoreRange,
  replicas: number,
): Promise<boolean> {
  const { lastWritten, isComplete, isMarkedRestoring } = await inspectRestoreTarget(log, archive, range);
  if (isComplete) {
    // An earlier restore may have been killed just before its last step, which clears the mark.
    if (isMarkedRestoring) await markRestoring(log, false);
    return isMarkedRestoring;
  }

  // While the log has this mark, the services write nothing to it.
  await markRestoring(log, true);
  const { replay, gaps, systemChain, lastSystemPosition } = await writeEntries(log, archive, range, lastWritten);
  await writeBlobs(new JetStreamBlobStore(log, replicas), archive, replay);
  await writeSnapshots(log, replay, replicas);

  const restoredEvent = createRestoredEvent(systemChain, { position: range.through, empty: gaps.loss?.count ?? 0 });
  const restoredPosition = await log.append(SYSTEM_SUBJECT, [restoredEvent], lastSystemPosition);
  if (restoredPosition !== range.through + 1) {
    throw new WakelineError('unavailable', "The restore's own event was not confirmed. Run it again to finish");
  }
  await markRestoring(log, false);

  for (const { fault } of replay.subjects.values()) {
    if (fault) printNote(`warning: as in the log that was backed up, ${fault.detail}`);
  }
  // With `--until`, a gap may be explained by a tombstone that was left out, so it does not prove a loss.
  const isWholeBackup = range.through === archive.position;
  if (gaps.loss && isWholeBackup) printNote(`warning: in the backup, ${describeLoss(gaps.loss)}`);
  return true;
}

/** Writes the entries after `lastWritten`. It replays all entries, for what the later steps need to know. */
async function writeEntries(
  log: Log,
  archive: BackupArchive,
  range: RestoreRange,
  lastWritten: number,
): Promise<{ replay: Replay; gaps: GapLedger; systemChain: SystemChain; lastSystemPosition: number }> {
  const rewriter = new RestoreWriter(log, lastWritten);
  const replay = new Replay();
  const gaps = new GapLedger();
  const systemChain = new SystemChain();
  const reportProgress = createProgressReporter('restoring');
  let lastSystemPosition = 0;

  for await (const entries of archive.readEntries(range)) {
    await rewriter.write(entries);
    for (const entry of entries) {
      replay.apply(entry);
      systemChain.extend(entry);
      gaps.addEntry(entry);
      if (entry.subject === SYSTEM_SUBJECT) lastSystemPosition = entry.position;
    }
    reportProgress(replay.position, range.through);
  }
  await rewriter.finish();
  return { replay, gaps, systemChain, lastSystemPosition };
}

/**
 * With `--until`, this also writes blobs that only later events refer to. The lifecycle service collects those later.
 */
async function writeBlobs(blobs: BlobStore, archive: BackupArchive, replay: Replay): Promise<void> {
  for (const name of await archive.listBlobNames()) {
    // A backup that was killed may still have the blobs of a deleted entity.
    const subject = subjectOfBlob(name);
    const isDeleted = archive.manifest.erasing?.[subject] || replay.tombstones.positions.has(subject);
    if (isDeleted) continue;

    const content = await archive.readBlob(name);
    if (content && name.endsWith(sha256(content))) await blobs.put(name, content);
  }

  for (const name of archive.manifest.missingBlobs) {
    printNote(`warning: as in the log that was backed up, the blob ${name} is missing`);
  }
}

/** Without snapshots, the first command on each entity would read its whole history, just as every agent reconnects. */
async function writeSnapshots(log: Log, replay: Replay, replicas: number): Promise<void> {
  const entitiesWithLongHistory = [...replay.subjects].flatMap(([subject, { kind, entity }]) => {
    const id = entityOf(subject)?.id;
    if (!kind || !id || !entity || entity.head.revision < EVENTS_PER_SNAPSHOT) return [];
    return [[kind, id, entity] as const];
  });
  await new JetStreamSnapshotStore(log, replicas, () => undefined).writeAll(entitiesWithLongHistory);
}

/** The event that ends a restore, and voids all earlier leases. `empty` counts the gaps that nothing else explains. */
function createRestoredEvent({ head }: SystemChain, data: { position: number; empty: number }): Buffer {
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

/** Services that were told to wait for a restore would wait for ever on a log that needed none. */
async function warnIfNeverRestored(log: Log): Promise<void> {
  const { last: lastRestore } = await readRestoreStatus(log);
  if (!lastRestore) printNote('no restore is on record, so start the services without WAKELINE_AWAIT_RESTORE');
}
