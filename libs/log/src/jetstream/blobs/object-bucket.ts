import { createHash } from 'node:crypto';
import type { MsgRequest } from '@nats-io/jetstream';
import { Objm } from '@nats-io/obj';
import { headers, nuid } from '@nats-io/transport-node';
import { isConflict, storeFullError, ignoreMissingStream, writeErrorOf } from '../../errors.js';
import type { Log } from '../log.js';
import { eraseMessage } from '../erase-message.js';
import { isStoreFull } from '../reserve.js';

export const BLOB_BUCKET = 'WAKELINE_BLOBS';
export const BLOB_STREAM = `OBJ_${BLOB_BUCKET}`;
const RECORD_PREFIX = `$O.${BLOB_BUCKET}.M.`;
const CHUNK_PREFIX = `$O.${BLOB_BUCKET}.C.`;
/** Each chunk is erased by itself, which is slow, so chunks are as large as a message may be. */
const CHUNK_BYTES = 512 * 1024;

/** The metadata of one object, in the form that every NATS client reads. */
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
  /** How many chunks each upload has. An upload that was interrupted, or that lost a race, has no record. */
  uploads: Map<string, number>;
}

/**
 * Reads and writes the messages of the NATS object store that holds blobs. An object is one record of metadata, and one
 * upload: the chunks of its content, on a subject of their own.
 *
 * NATS's own client can't write these messages for us. It purges the chunks that it replaces or gives up on, and the
 * bytes of a purged message stay on disk, where no erasure can reach them.
 */
export class ObjectBucket {
  constructor(
    private readonly log: Log,
    private readonly replicas = 1,
  ) {}

  async readRecord(name: string): Promise<StoredRecord | undefined> {
    const message = await this.readMessage({ last_by_subj: recordSubject(name) });
    if (!message) return undefined;
    const record = JSON.parse(Buffer.from(message.data).toString()) as ObjectRecord;
    return { ...record, sequence: message.seq };
  }

  /** The record whose content is this upload, if there is such a record. */
  async readRecordOfUpload(upload: string): Promise<StoredRecord | undefined> {
    const record = await this.readRecord(objectNameOf(upload));
    return record?.nuid === upload ? record : undefined;
  }

  /**
   * Replaces the record at the sequence `expected`, which is 0 for a new object. It returns false, and writes nothing,
   * if the object's record has changed since.
   */
  async replaceRecord(record: ObjectRecord, expected: number): Promise<boolean> {
    const messageHeaders = headers();
    // A rollup makes this message replace the earlier messages on its subject.
    messageHeaders.set('Nats-Rollup', 'sub');
    messageHeaders.set('Nats-Expected-Last-Subject-Sequence', String(expected));
    const body = JSON.stringify({ ...record, sequence: undefined, mtime: new Date().toISOString() });
    try {
      await this.log.js.publish(recordSubject(record.name), body, { headers: messageHeaders });
      return true;
    } catch (error) {
      if (isConflict(error)) return false;
      throw writeErrorOf(error);
    }
  }

  /** Stores the chunks, and returns the record that would make them an object. */
  async upload(name: string, content: Uint8Array): Promise<ObjectRecord> {
    if (await isStoreFull(this.log).catch(ignoreMissingStream)) throw storeFullError();

    // The upload's name begins with the object's, so an erasure finds the chunks even if no record is ever written.
    const upload = `${name}.${nuid.next()}`;
    try {
      await new Objm(this.log.js).create(BLOB_BUCKET, { replicas: this.replicas });
      for (let offset = 0; offset < content.length; offset += CHUNK_BYTES) {
        await this.log.js.publish(CHUNK_PREFIX + upload, content.subarray(offset, offset + CHUNK_BYTES));
      }
    } catch (error) {
      throw writeErrorOf(error);
    }

    const record = { name, nuid: upload, size: content.length, chunks: Math.ceil(content.length / CHUNK_BYTES) };
    const digest = `SHA-256=${toPaddedBase64Url(createHash('sha256').update(content).digest())}`;
    const forOtherClients = { bucket: BLOB_BUCKET, digest, options: { max_chunk_size: CHUNK_BYTES } };
    return { ...record, ...forOtherClients };
  }

  async hasAllChunks({ nuid: upload, chunks }: ObjectRecord): Promise<boolean> {
    const counts = await this.countMessages(CHUNK_PREFIX + upload);
    return (counts[CHUNK_PREFIX + upload] ?? 0) === chunks;
  }

  async *readChunks(upload: string): AsyncGenerator<{ seq: number; data: Uint8Array }> {
    let seq = 1;
    for (;;) {
      const request = { seq, next_by_subj: CHUNK_PREFIX + upload } as MsgRequest;
      const chunk = await this.log.throttleRead(() => this.readMessage(request));
      if (!chunk) return;
      yield chunk;
      seq = chunk.seq + 1;
    }
  }

  async list(): Promise<Listing> {
    const counts = await this.countMessages('>');
    const listing: Listing = { names: [], uploads: new Map() };
    for (const [subject, count] of Object.entries(counts)) {
      if (subject.startsWith(CHUNK_PREFIX)) listing.uploads.set(subject.slice(CHUNK_PREFIX.length), count);
      else listing.names.push(Buffer.from(subject.slice(RECORD_PREFIX.length), 'base64').toString());
    }
    return listing;
  }

  /** The names that match a subject filter, of the objects whose upload is named after them. */
  async listUploadedNames(nameFilter: string): Promise<string[]> {
    const subjects = Object.keys(await this.countMessages(`${CHUNK_PREFIX}${nameFilter}.*`));
    return subjects.map((subject) => objectNameOf(subject.slice(CHUNK_PREFIX.length)));
  }

  /** A number that rises with each write. */
  async lastSequence(): Promise<number> {
    const info = await this.log.manager.streams.info(BLOB_STREAM).catch(ignoreMissingStream);
    return info?.state.last_seq ?? 0;
  }

  async eraseUpload(upload: string, signal?: AbortSignal): Promise<void> {
    for await (const { seq } of this.readChunks(upload)) await eraseMessage(this.log, BLOB_STREAM, seq, signal);
  }

  /** Overwrites an object on disk. Its record goes last, so that an interrupted erasure finds the object again. */
  async erase(name: string, signal?: AbortSignal): Promise<void> {
    const record = await this.readRecord(name);
    if (!record) return;
    await this.eraseUpload(record.nuid, signal);
    await this.eraseRecord(record, signal);
  }

  eraseRecord({ sequence }: StoredRecord, signal?: AbortSignal): Promise<void> {
    return eraseMessage(this.log, BLOB_STREAM, sequence, signal);
  }

  /** Deletes an object. This is faster than `erase`, but leaves the bytes on disk. */
  async purge(name: string): Promise<void> {
    const record = await this.readRecord(name);
    if (!record) return;
    for (const filter of [recordSubject(name), CHUNK_PREFIX + record.nuid]) {
      await this.log.manager.streams.purge(BLOB_STREAM, { filter });
    }
  }

  /** How many messages there are on each subject that matches the filter. */
  private async countMessages(filter: string): Promise<Record<string, number>> {
    const info = await this.log.manager.streams
      .info(BLOB_STREAM, { subjects_filter: filter })
      .catch(ignoreMissingStream);
    return info?.state.subjects ?? {};
  }

  private async readMessage(request: MsgRequest): Promise<{ seq: number; data: Uint8Array } | undefined> {
    const message = await this.log.manager.streams.getMessage(BLOB_STREAM, request).catch(ignoreMissingStream);
    return message ?? undefined;
  }
}

function objectNameOf(upload: string): string {
  return upload.slice(0, upload.lastIndexOf('.'));
}

function recordSubject(name: string): string {
  return RECORD_PREFIX + toPaddedBase64Url(Buffer.from(name));
}

/** The object store's base64 keeps the padding that Node's `base64url` leaves out. */
function toPaddedBase64Url(bytes: Buffer): string {
  return bytes.toString('base64').replaceAll('+', '-').replaceAll('/', '_');
}
