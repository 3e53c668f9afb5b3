import type { MsgRequest } from '@nats-io/jetstream';
import { Objm, type ObjectStore } from '@nats-io/obj';
import { blobBytes, blobRefsIn, blobText, WakelineError, type BlobRef as Ref } from '@wakeline/domain';
import { entityOf, parseEntry, sha256, type Entry } from './entry.js';
import { logAway, type Log } from './log.js';

export const BLOB_BUCKET = 'WAKELINE_BLOBS';
/** Each chunk is erased by itself, which is slow, so they are as large as a message may be. */
const CHUNK_BYTES = 512 * 1024;
const DIGEST_KEY = Buffer.from('"digest"');

/** A large field, kept outside its event. Its name is `<kind>.<id>.<digest>`, so one entity owns it. */
export interface BlobRef extends Ref {
  name: string;
}

/** The blobs that an event names: each `{digest, bytes}` in its data, at any depth. */
export function blobsOf(entry: Entry): BlobRef[] {
  const { buffer, byteOffset, length } = entry.body;
  const owner = Buffer.from(buffer, byteOffset, length).includes(DIGEST_KEY) ? entityOf(entry.subject) : undefined;
  if (!owner) return [];
  const refs = blobRefsIn(parseEntry(entry)?.event.data);
  return refs.map(({ digest, bytes }) => ({ name: `${owner.kind}.${owner.id}.${digest}`, digest, bytes }));
}

export function blobFault({ name, digest, bytes }: BlobRef, content: Uint8Array | undefined): string | undefined {
  if (!content) return `the blob ${name} is missing`;
  return content.length === bytes && sha256(content) === digest
    ? undefined
    : `the blob ${name} does not match its digest`;
}

export class Blobs {
  private store: Promise<ObjectStore> | undefined;

  constructor(
    private readonly log: Log,
    private readonly replicas = 1,
  ) {}

  /** One that is there stays: to replace it would purge its chunks, which leaves their bytes beyond erasing. */
  async put(name: string, content: Uint8Array): Promise<void> {
    if ((await this.sizeOf(name)) !== undefined) return;
    await this.use((store) => store.putBlob({ name, options: { max_chunk_size: CHUNK_BYTES } }, content));
  }

  async sizeOf(name: string): Promise<number | undefined> {
    const known = await this.use((store) => store.info(name));
    return known && !known.deleted ? known.size : undefined;
  }

  /** It erases nothing, so it is only for what no tombstone will ever cover. */
  async drop(name: string): Promise<void> {
    await this.use((store) => store.delete(name));
  }

  /** Stores a text as a blob of an entity. */
  async keep(kind: string, id: string, text: string): Promise<Ref> {
    const content = blobBytes(text);
    const digest = sha256(content);
    await this.put(`${kind}.${id}.${digest}`, content);
    return { digest, bytes: content.length };
  }

  async text(kind: string, id: string, ref: Ref): Promise<string> {
    const name = `${kind}.${id}.${ref.digest}`;
    const content = await this.get(name);
    const fault = blobFault({ name, ...ref }, content);
    if (content && !fault) return blobText(content);
    throw new WakelineError('conflict', `A text can't be read: ${fault}`, { reason: 'LOAD_FAILED' });
  }

  /**
   * Nothing if it is missing, in whole or in part. It makes no bucket, so a reader needs no right to write.
   * It asks for each chunk: the store's own `get` waits for ever on a blob whose chunks have been erased.
   */
  async get(name: string): Promise<Uint8Array | undefined> {
    try {
      const info = await (await new Objm(this.log.js).open(BLOB_BUCKET, false)).info(name);
      if (!info || info.deleted) return undefined;
      const [chunks, next_by_subj] = [[] as Uint8Array[], `$O.${BLOB_BUCKET}.C.${info.nuid}`];
      for (let seq = 1; chunks.length < info.chunks;) {
        const chunk = await this.log.manager.streams.getMessage(`OBJ_${BLOB_BUCKET}`, {
          seq,
          next_by_subj,
        } as MsgRequest);
        if (!chunk) return undefined;
        chunks.push(chunk.data);
        seq = chunk.seq + 1;
      }
      return Buffer.concat(chunks);
    } catch (error) {
      if (/not found/i.test(String(error))) return undefined;
      throw logAway(error);
    }
  }

  private async use<T>(work: (store: ObjectStore) => Promise<T>): Promise<T> {
    try {
      return await work(await (this.store ??= new Objm(this.log.js).create(BLOB_BUCKET, { replicas: this.replicas })));
    } catch (error) {
      this.store = undefined;
      throw logAway(error);
    }
  }
}
