import type { Kind } from '@wakeline/domain';
import { BLOB_KINDS, blobsOf, PART_PREFIX } from '../../entities/blob-refs.js';
import { logSubject } from '../../entry.js';
import type { Log } from '../log.js';
import { ObjectBucket, type StoredRecord } from './object-bucket.js';

export interface CollectorOptions {
  /** Longer than any command takes from storing or renewing a blob to appending the event that names it. */
  graceMs: number;
  /** Whether the entity's blobs must all stay for now, as while a worker may still name a blob that it has uploaded. */
  isInUse(kind: Kind, id: string): Promise<boolean>;
  /** Whether the log may have lost events. A blob that a lost event names may be the last copy of its text. */
  mayLackEvents(): Promise<boolean>;
  signal: AbortSignal;
}

/**
 * What may be garbage: the blobs that are not known to be named by an event, and the uploads that belong to no blob.
 */
interface Candidates {
  records: StoredRecord[];
  orphanUploads: { upload: string; chunkCount: number }[];
}

/**
 * The garbage collector for blobs. It erases the blobs that no event names, and the chunks of uploads that became no
 * blob.
 *
 * A blob is stored before its event, so a blob is checked only once it has been unchanged for the grace period. That
 * period is measured on this process's own clock. A command that reuses a blob renews the blob's record, and the
 * collector marks a record as deleted only if it is unchanged, so exactly one of the two wins.
 * Any number of collectors may run at once.
 */
export class BlobCollector {
  private readonly bucket: ObjectBucket;
  /**
   * The upload of each blob that is known to be needed, by name. Events don't change, so these are not checked again.
   */
  private readonly neededBlobs = new Map<string, string>();
  /** When each candidate was first seen as it is now. Its key changes whenever the candidate changes. */
  private firstSeenMs = new Map<string, number>();
  /** The bucket's last sequence when the last complete sweep began. */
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
    if (lastSequence === this.sweptThrough && this.firstSeenMs.size === 0) return 0;

    const candidates = await this.findCandidates();
    const { records, orphanUploads } = this.selectPastGrace(candidates);

    let erasedCount = 0;
    const unnamed = await this.findUnnamed(records);
    if (unnamed.length > 0 && !(await this.options.mayLackEvents())) {
      for (const record of unnamed) {
        if (await this.eraseIfUnchanged(record)) erasedCount++;
      }
    }
    for (const { upload } of orphanUploads) {
      if (await this.eraseIfOrphan(upload)) erasedCount++;
    }

    this.sweptThrough = lastSequence;
    return erasedCount;
  }

  private async findCandidates(): Promise<Candidates> {
    const { names, uploads } = await this.bucket.list();
    const existingNames = new Set(names);
    for (const name of this.neededBlobs.keys()) {
      if (!existingNames.has(name)) this.neededBlobs.delete(name);
    }

    const records = await this.readRecords(names.filter((name) => !this.neededBlobs.has(name)));
    const uploadsOfBlobs = new Set([...this.neededBlobs.values(), ...records.map(({ nuid }) => nuid)]);
    const orphanUploads = [...uploads]
      .filter(([upload]) => !uploadsOfBlobs.has(upload))
      .map(([upload, chunkCount]) => ({ upload, chunkCount }));
    return { records, orphanUploads };
  }

  /**
   * Returns the candidates that have been unchanged for the grace period, and starts that period for new candidates.
   */
  private selectPastGrace(candidates: Candidates): Candidates {
    const firstSeenMs = new Map<string, number>();
    const isPastGrace = (key: string): boolean => {
      const seenMs = this.firstSeenMs.get(key) ?? performance.now();
      firstSeenMs.set(key, seenMs);
      return performance.now() - seenMs >= this.options.graceMs;
    };

    const records = candidates.records.filter(({ name, sequence }) => isPastGrace(`${name} ${sequence}`));
    const orphanUploads = candidates.orphanUploads.filter(({ upload, chunkCount }) =>
      isPastGrace(`${upload} ${chunkCount}`),
    );
    this.firstSeenMs = firstSeenMs;
    return { records, orphanUploads };
  }

  private async readRecords(names: string[]): Promise<StoredRecord[]> {
    const records: StoredRecord[] = [];
    for (const name of names) {
      this.options.signal.throwIfAborted();
      const record = await this.bucket.readRecord(name);
      if (record) records.push(record);
    }
    return records;
  }

  /** Returns the blobs that no event of their entity names, and remembers the named blobs as needed. */
  private async findUnnamed(records: StoredRecord[]): Promise<StoredRecord[]> {
    const namesBySubject = new Map<string, Set<string>>();
    const unnamed: StoredRecord[] = [];
    for (const record of records) {
      this.options.signal.throwIfAborted();
      const entity = entityOfBlob(record.name);
      if (!entity) {
        // A newer release may have written the blob, for a kind that has no blobs in this release.
        this.neededBlobs.set(record.name, record.nuid);
        continue;
      }
      if (await this.options.isInUse(entity.kind, entity.id)) continue;

      const subject = logSubject(entity.kind.name, entity.id);
      const names = namesBySubject.get(subject) ?? (await this.readBlobNames(subject));
      namesBySubject.set(subject, names);
      if (names.has(record.name)) this.neededBlobs.set(record.name, record.nuid);
      else unnamed.push(record);
    }
    return unnamed;
  }

  /** The names of all blobs that one entity's events name. */
  private async readBlobNames(subject: string): Promise<Set<string>> {
    const names = new Set<string>();
    const last = await this.log.last(subject);
    for await (const entries of this.log.readRange(0, last?.position ?? 0, subject)) {
      for (const { name } of entries.flatMap(blobsOf)) names.add(name);
    }
    return names;
  }

  /** Returns false, and erases nothing, if a command has renewed the blob since its record was read. */
  private async eraseIfUnchanged(record: StoredRecord): Promise<boolean> {
    this.options.signal.throwIfAborted();
    const isMarkedDeleted = await this.bucket.replaceRecord({ ...record, deleted: true }, record.sequence);
    if (!isMarkedDeleted) return false;

    await this.bucket.eraseUpload(record.nuid, this.options.signal);
    // A command may have stored the blob again meanwhile, and then its new record must stay.
    const current = await this.bucket.readRecord(record.name);
    if (current?.deleted) await this.bucket.eraseRecord(current, this.options.signal);
    return true;
  }

  private async eraseIfOrphan(upload: string): Promise<boolean> {
    const record = await this.bucket.readRecordOfUpload(upload);
    if (record) {
      // The blob was uploaded again after it was found to be needed, so the next sweep checks it afresh.
      this.neededBlobs.delete(record.name);
      return false;
    }
    await this.bucket.eraseUpload(upload, this.options.signal);
    return true;
  }
}

function entityOfBlob(name: string): { kind: Kind; id: string } | undefined {
  const wholeName = name.startsWith(PART_PREFIX) ? name.slice(PART_PREFIX.length) : name;
  const [kindName, id] = wholeName.split('.');
  const kind = BLOB_KINDS.find((known) => known.name === kindName);
  return kind && id ? { kind, id } : undefined;
}
