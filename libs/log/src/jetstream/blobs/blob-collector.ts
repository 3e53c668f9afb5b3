import type { Kind } from '@wakeline/domain';
import { ObjectBucket, type StoredRecord } from './object-bucket.js';
import { BLOB_KINDS, blobsOf, PART_PREFIX } from '../../entities/blob-refs.js';
import { logSubject } from '../../entry.js';
import type { Log } from '../log.js';

export interface CollectorOptions {
  /** Longer than any command takes from storing or renewing a blob to appending the event that names it. */
  graceMs: number;
  /** Whether the entity's blobs must all stay for now, as while a worker may still name one that it has uploaded. */
  isInUse(kind: Kind, id: string): Promise<boolean>;
  /** Whether the log may have lost events. A blob that a lost event names may be the last copy of its text. */
  mayLackEvents(): Promise<boolean>;
  signal: AbortSignal;
}

/**
 * Erases the blobs that no event names, and the chunks of uploads that became no blob.
 *
 * A blob is stored before its event, so only one that has stood unchanged for the grace period is judged. The period is
 * measured on this process's own clock. A command that reuses a blob renews its record, and the collector marks a record
 * as deleted only if it is unchanged, so exactly one of the two wins. Any number of collectors may run at once.
 */
export class BlobCollector {
  private readonly bucket: ObjectBucket;
  /** For each blob that an event names, its upload. Events don't change, so these are not judged again. */
  private readonly named = new Map<string, string>();
  /** When each record or upload that is still to be judged was first seen as it is now. */
  private waiting = new Map<string, number>();
  private sweptThrough = 0;

  constructor(
    private readonly log: Log,
    private readonly options: CollectorOptions,
  ) {
    this.bucket = new ObjectBucket(log);
  }

  /** Returns how many blobs and uploads it erased. */
  async sweep(): Promise<number> {
    const lastSequence = await this.bucket.lastSequence();
    if (lastSequence === this.sweptThrough && this.waiting.size === 0) return 0;
    const { names, uploads } = await this.bucket.list();
    const listed = new Set(names);
    for (const name of this.named.keys()) if (!listed.has(name)) this.named.delete(name);
    const records = await this.recordsOf(names.filter((name) => !this.named.has(name)));
    const used = new Set([...this.named.values(), ...records.map(({ nuid }) => nuid)]);
    const orphans = [...uploads].filter(([upload]) => !used.has(upload));

    const waiting = new Map<string, number>();
    const isDue = (version: string): boolean => {
      const seenMs = this.waiting.get(version) ?? performance.now();
      waiting.set(version, seenMs);
      return performance.now() - seenMs >= this.options.graceMs;
    };
    const dueRecords = records.filter(({ name, sequence }) => isDue(`${name} ${sequence}`));
    const dueUploads = orphans.filter(([upload, chunks]) => isDue(`${upload} ${chunks}`));
    this.waiting = waiting;

    let erased = 0;
    const unnamed = await this.findUnnamed(dueRecords);
    if (unnamed.length > 0 && !(await this.options.mayLackEvents()))
      for (const record of unnamed) if (await this.erase(record)) erased++;
    for (const [upload] of dueUploads) if (await this.eraseOrphan(upload)) erased++;
    this.sweptThrough = lastSequence;
    return erased;
  }

  private async eraseOrphan(upload: string): Promise<boolean> {
    const record = await this.bucket.recordOfUpload(upload);
    if (record) {
      // The blob was uploaded again after its name was judged, so the next sweep judges it afresh.
      this.named.delete(record.name);
      return false;
    }
    await this.bucket.eraseUpload(upload, this.options.signal);
    return true;
  }

  private async recordsOf(names: string[]): Promise<StoredRecord[]> {
    const records: StoredRecord[] = [];
    for (const name of names) {
      this.options.signal.throwIfAborted();
      const record = await this.bucket.record(name);
      if (record) records.push(record);
    }
    return records;
  }

  private async findUnnamed(records: StoredRecord[]): Promise<StoredRecord[]> {
    const namesByEntity = new Map<string, Set<string>>();
    const unnamed: StoredRecord[] = [];
    for (const record of records) {
      this.options.signal.throwIfAborted();
      const owner = entityOfBlob(record.name);
      if (!owner) {
        // A newer release may have written the blob, for a kind that has no blobs in this release.
        this.named.set(record.name, record.nuid);
        continue;
      }
      if (await this.options.isInUse(owner.kind, owner.id)) continue;
      const subject = logSubject(owner.kind.name, owner.id);
      const names = namesByEntity.get(subject) ?? (await this.namesIn(subject));
      namesByEntity.set(subject, names);
      if (names.has(record.name)) this.named.set(record.name, record.nuid);
      else unnamed.push(record);
    }
    return unnamed;
  }

  private async namesIn(subject: string): Promise<Set<string>> {
    const names = new Set<string>();
    const last = await this.log.last(subject);
    for await (const entries of this.log.readRange(0, last?.position ?? 0, subject))
      for (const { name } of entries.flatMap(blobsOf)) names.add(name);
    return names;
  }

  private async erase(record: StoredRecord): Promise<boolean> {
    this.options.signal.throwIfAborted();
    if (!(await this.bucket.replaceRecord({ ...record, deleted: true }, record.sequence))) return false;
    await this.bucket.eraseUpload(record.nuid, this.options.signal);
    const marker = await this.bucket.record(record.name);
    if (marker?.deleted) await this.bucket.eraseRecord(marker, this.options.signal);
    return true;
  }
}

function entityOfBlob(name: string): { kind: Kind; id: string } | undefined {
  const [kindName, id] = (name.startsWith(PART_PREFIX) ? name.slice(PART_PREFIX.length) : name).split('.');
  const kind = BLOB_KINDS.find((known) => known.name === kindName);
  return kind && id ? { kind, id } : undefined;
}
