import { blobBytes, blobFields, blobRefsIn, blobText, KINDS, readChange, WakelineError } from '@wakeline/domain';
import type { BlobRef as Ref, Kind } from '@wakeline/domain';
import { BlobStore, type ObjectRecord } from './blob-store.js';
import { entityOf, parseEntry, sha256, type Entry } from './entry.js';
import type { Log } from './log.js';

/** An event that names a blob has these bytes, so any other event need not be parsed. */
const DIGEST_KEY = Buffer.from('"digest"');

/** The parts of a blob that a worker is uploading have this in front of the blob's name. */
export const PART_PREFIX = 'part.';

/** The kinds that declare a field which may name a blob. */
export const BLOB_KINDS: readonly Kind[] = KINDS.filter(({ events }) =>
  Object.values(events).some((schema) => blobFields(schema).length > 0),
);

/** A large field, kept outside its event. Its name is `<kind>.<id>.<digest>`, so one entity owns it. */
export interface BlobRef extends Ref {
  name: string;
}

export function blobName(kind: string, id: string, digest: string): string {
  return `${kind}.${id}.${digest}`;
}

/** The blobs that an event names, in the fields that its kind declares. */
export function blobsOf(entry: Entry): BlobRef[] {
  const { buffer, byteOffset, length } = entry.body;
  if (!Buffer.from(buffer, byteOffset, length).includes(DIGEST_KEY)) return [];
  const owner = entityOf(entry.subject);
  const kind = BLOB_KINDS.find(({ name }) => name === owner?.kind);
  const event = kind && parseEntry(entry)?.event;
  if (!owner || !event) return [];
  const change = readChange(kind.name, event);
  const schema = typeof change === 'object' && kind.events[change.name];
  if (!schema) return [];
  return blobRefsIn(schema, change.data).map((ref) => ({ name: blobName(kind.name, owner.id, ref.digest), ...ref }));
}

export function blobFault({ name, digest, bytes }: BlobRef, content: Uint8Array | undefined): string | undefined {
  if (!content) return `the blob ${name} is missing`;
  return content.length === bytes && sha256(content) === digest
    ? undefined
    : `the blob ${name} does not match its digest`;
}

/** Reads and writes whole blobs. */
export class Blobs {
  private readonly store: BlobStore;

  constructor(log: Log, replicas = 1) {
    this.store = new BlobStore(log, replicas);
  }

  /** Stores a blob, or renews the one that has this name. */
  async put(name: string, content: Uint8Array): Promise<void> {
    for (;;) {
      const before = await this.store.record(name);
      const record = before && (await this.isWhole(before)) ? before : await this.store.upload(name, content);
      if (await this.store.replaceRecord(record, before?.sequence ?? 0)) return;
    }
  }

  /**
   * Makes a blob count as new, so that the collector leaves it alone until an event names it.
   * It returns the blob's size, or nothing if the blob is missing.
   */
  async renew(name: string): Promise<number | undefined> {
    for (;;) {
      const record = await this.store.record(name);
      if (!record || !(await this.isWhole(record))) return undefined;
      if (await this.store.replaceRecord(record, record.sequence)) return record.size;
    }
  }

  /** It erases nothing, so it is only for what no tombstone will ever cover. */
  drop(name: string): Promise<void> {
    return this.store.purge(name);
  }

  /** Overwrites a blob on disk, which is slower than `drop`. */
  erase(name: string): Promise<void> {
    return this.store.erase(name);
  }

  /** Stores a text as a blob of an entity. */
  async keep(kind: string, id: string, text: string): Promise<Ref> {
    const content = blobBytes(text);
    const digest = sha256(content);
    await this.put(blobName(kind, id, digest), content);
    return { digest, bytes: content.length };
  }

  async text(kind: string, id: string, ref: Ref): Promise<string> {
    const name = blobName(kind, id, ref.digest);
    const content = await this.get(name);
    const fault = blobFault({ name, ...ref }, content);
    if (content && !fault) return blobText(content);
    throw new WakelineError('conflict', `A text can't be read: ${fault}`, { reason: 'LOAD_FAILED' });
  }

  /** Nothing if the blob is missing, in whole or in part. It makes no bucket, so a reader needs no right to write. */
  async get(name: string): Promise<Uint8Array | undefined> {
    const record = await this.store.record(name);
    if (!record || record.deleted) return undefined;
    const chunks: Uint8Array[] = [];
    for await (const { data } of this.store.chunks(record.nuid)) chunks.push(data);
    return chunks.length === record.chunks ? Buffer.concat(chunks) : undefined;
  }

  private async isWhole(record: ObjectRecord): Promise<boolean> {
    return !record.deleted && this.store.hasAllChunks(record);
  }
}
