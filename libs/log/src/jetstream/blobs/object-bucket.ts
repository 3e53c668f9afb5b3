import { createHash } from 'node:crypto';
import type { MsgRequest } from '@nats-io/jetstream';
import { Objm } from '@nats-io/obj';
import { headers, nuid } from '@nats-io/transport-node';
import { isConflict, storeFull, unlessNoStream, writeFailure } from '../../errors.js';
import type { Log } from '../log.js';
import { eraseMessage } from '../erase-message.js';
import { isStoreFull } from '../reserve.js';

export const BLOB_BUCKET = 'WAKELINE_BLOBS';
export const BLOB_STREAM = `OBJ_${BLOB_BUCKET}`;
const RECORDS = `$O.${BLOB_BUCKET}.M.`;
const CHUNKS = `$O.${BLOB_BUCKET}.C.`;
/** Each chunk is erased by itself, which is slow, so chunks are as large as a message may be. */
const CHUNK_BYTES = 512 * 1024;

/** What the object store says of one object, in the form that every NATS client reads. */
export interface ObjectRecord {
  name: string;
  /** Names the upload whose chunks hold the object's content. */
  nuid: string;
  size: number;
  chunks: number;
  deleted?: boolean;
}

export type StoredRecord = ObjectRecord & { sequence: number };

export interface Listing {
  names: string[];
  /** How many chunks each upload has. An upload that was cut short, or that lost a race, has no record. */
  uploads: Map<string, number>;
}

/**
 * The messages of the blobs' object store. NATS's own client can't write them for us: it purges the chunks that it
 * replaces or gives up on, and the bytes of a purged message stay on disk, where no erasure can reach them.
 */
export class ObjectBucket {
  constructor(
    private readonly log: Log,
    private readonly replicas = 1,
  ) {}

  async record(name: string): Promise<StoredRecord | undefined> {
    const message = await this.message({ last_by_subj: recordSubject(name) });
    return message && { ...(JSON.parse(Buffer.from(message.data).toString()) as ObjectRecord), sequence: message.seq };
  }

  async recordOfUpload(upload: string): Promise<StoredRecord | undefined> {
    const record = await this.record(upload.slice(0, upload.lastIndexOf('.')));
    return record?.nuid === upload ? record : undefined;
  }

  /** Replaces the record at the sequence `expected`, which is 0 for a new object. It says whether that record was still there. */
  async replaceRecord(record: ObjectRecord, expected: number): Promise<boolean> {
    const fields = headers();
    fields.set('Nats-Rollup', 'sub');
    fields.set('Nats-Expected-Last-Subject-Sequence', String(expected));
    const body = JSON.stringify({ ...record, sequence: undefined, mtime: new Date().toISOString() });
    try {
      await this.log.js.publish(recordSubject(record.name), body, { headers: fields });
      return true;
    } catch (error) {
      if (isConflict(error)) return false;
      throw writeFailure(error);
    }
  }

  /** Stores the chunks, and returns the record that would make them an object. */
  async upload(name: string, content: Uint8Array): Promise<ObjectRecord> {
    if (await isStoreFull(this.log).catch(unlessNoStream)) throw storeFull();
    // The upload's name begins with the object's, so an erasure finds the chunks even if no record is ever written.
    const upload = `${name}.${nuid.next()}`;
    try {
      await new Objm(this.log.js).create(BLOB_BUCKET, { replicas: this.replicas });
      for (let offset = 0; offset < content.length; offset += CHUNK_BYTES)
        await this.log.js.publish(CHUNKS + upload, content.subarray(offset, offset + CHUNK_BYTES));
    } catch (error) {
      throw writeFailure(error);
    }
    const record = { name, nuid: upload, size: content.length, chunks: Math.ceil(content.length / CHUNK_BYTES) };
    const digest = `SHA-256=${urlSafe(createHash('sha256').update(content).digest())}`;
    const forOtherClients = { bucket: BLOB_BUCKET, digest, options: { max_chunk_size: CHUNK_BYTES } };
    return { ...record, ...forOtherClients };
  }

  async hasAllChunks({ nuid: upload, chunks }: ObjectRecord): Promise<boolean> {
    const counts = await this.subjects(CHUNKS + upload);
    return (counts[CHUNKS + upload] ?? 0) === chunks;
  }

  async *chunks(upload: string): AsyncGenerator<{ seq: number; data: Uint8Array }> {
    for (let seq = 1; ;) {
      const request = { seq, next_by_subj: CHUNKS + upload } as MsgRequest;
      const chunk = await this.log.throttled(() => this.message(request));
      if (!chunk) return;
      yield chunk;
      seq = chunk.seq + 1;
    }
  }

  async list(): Promise<Listing> {
    const listing: Listing = { names: [], uploads: new Map() };
    for (const [subject, count] of Object.entries(await this.subjects('>'))) {
      if (subject.startsWith(CHUNKS)) listing.uploads.set(subject.slice(CHUNKS.length), count);
      else listing.names.push(Buffer.from(subject.slice(RECORDS.length), 'base64').toString());
    }
    return listing;
  }

  /** A number that rises with each write. */
  async lastSequence(): Promise<number> {
    const info = await this.log.manager.streams.info(BLOB_STREAM).catch(unlessNoStream);
    return info?.state.last_seq ?? 0;
  }

  async eraseUpload(upload: string, signal?: AbortSignal): Promise<void> {
    for await (const { seq } of this.chunks(upload)) await eraseMessage(this.log, BLOB_STREAM, seq, signal);
  }

  /** The record goes last, so an erasure that is cut short finds the object again. */
  async erase(name: string, signal?: AbortSignal): Promise<void> {
    const record = await this.record(name);
    if (!record) return;
    await this.eraseUpload(record.nuid, signal);
    await this.eraseRecord(record, signal);
  }

  eraseRecord({ sequence }: StoredRecord, signal?: AbortSignal): Promise<void> {
    return eraseMessage(this.log, BLOB_STREAM, sequence, signal);
  }

  /** It is quick, but it leaves the bytes on disk. */
  async purge(name: string): Promise<void> {
    const record = await this.record(name);
    if (!record) return;
    for (const filter of [recordSubject(name), CHUNKS + record.nuid])
      await this.log.manager.streams.purge(BLOB_STREAM, { filter });
  }

  private async subjects(filter: string): Promise<Record<string, number>> {
    const info = await this.log.manager.streams.info(BLOB_STREAM, { subjects_filter: filter }).catch(unlessNoStream);
    return info?.state.subjects ?? {};
  }

  private async message(request: MsgRequest): Promise<{ seq: number; data: Uint8Array } | undefined> {
    return (await this.log.manager.streams.getMessage(BLOB_STREAM, request).catch(unlessNoStream)) ?? undefined;
  }
}

function recordSubject(name: string): string {
  return RECORDS + urlSafe(Buffer.from(name));
}

/** The object store's base64 keeps the padding that Node's `base64url` leaves out. */
function urlSafe(bytes: Buffer): string {
  return bytes.toString('base64').replaceAll('+', '-').replaceAll('/', '_');
}
