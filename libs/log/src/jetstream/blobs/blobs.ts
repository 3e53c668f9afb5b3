import { BlobStore } from '../../blob-store.js';
import { blobName, isBlobOf } from '../../entities/blob-refs.js';
import type { Log } from '../log.js';
import { ObjectBucket, type ObjectRecord } from './object-bucket.js';

/**
 * Keeps blobs in a NATS object store. Only a write creates the bucket, so a reader needs no right to write.
 *
 * A blob's record is replaced only if it has not changed since it was read. If the garbage collector or another writer
 * came first, `put` and `renew` read the record again and retry.
 */
export class JetStreamBlobStore extends BlobStore {
  private readonly bucket: ObjectBucket;

  constructor(log: Log, replicas = 1) {
    super();
    this.bucket = new ObjectBucket(log, replicas);
  }

  async put(name: string, content: Uint8Array): Promise<void> {
    for (;;) {
      const existing = await this.bucket.readRecord(name);
      const isReusable = existing !== undefined && (await this.isWhole(existing));
      const record = isReusable ? existing : await this.bucket.upload(name, content);
      if (await this.bucket.replaceRecord(record, existing?.sequence ?? 0)) return;
    }
  }

  async renew(name: string): Promise<number | undefined> {
    for (;;) {
      const record = await this.bucket.readRecord(name);
      if (!record || !(await this.isWhole(record))) return undefined;
      if (await this.bucket.replaceRecord(record, record.sequence)) return record.size;
    }
  }

  async get(name: string): Promise<Uint8Array | undefined> {
    const record = await this.bucket.readRecord(name);
    if (!record || record.deleted) return undefined;
    const chunks: Uint8Array[] = [];
    for await (const { data } of this.bucket.readChunks(record.nuid)) chunks.push(data);
    return chunks.length === record.chunks ? Buffer.concat(chunks) : undefined;
  }

  drop(name: string): Promise<void> {
    return this.bucket.purge(name);
  }

  erase(name: string): Promise<void> {
    return this.bucket.erase(name);
  }

  async eraseAllOf(kind: string, id: string, signal?: AbortSignal): Promise<void> {
    const { names, uploads } = await this.bucket.list();
    for (const name of names) {
      if (isBlobOf(kind, id, name)) await this.bucket.erase(name, signal);
    }
    for (const upload of uploads.keys()) {
      if (isBlobOf(kind, id, upload)) await this.bucket.eraseUpload(upload, signal);
    }
  }

  async dropAllOf(kind: string, id: string): Promise<void> {
    for (const name of await this.bucket.listUploadedNames(blobName(kind, id, '*'))) await this.bucket.purge(name);
  }

  private async isWhole(record: ObjectRecord): Promise<boolean> {
    return !record.deleted && this.bucket.hasAllChunks(record);
  }
}
