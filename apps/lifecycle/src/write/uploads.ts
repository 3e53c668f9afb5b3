import {
  LIMITS,
  BLOB_PART_BYTES,
  WakelineError,
  type BlobRef,
  type Kind,
  type UploadBlobPartInput,
} from '@wakeline/domain';
import { blobFaultOf, blobName, PART_PREFIX, type BlobStore } from '@wakeline/log';
import type { z } from 'zod';

/** A text with unpaired surrogates is stored as UTF-16, which can take twice the bytes that its request had. */
export const MAX_BLOB_BYTES = 2 * LIMITS.httpBytes;

export type BlobPart = Omit<z.output<typeof UploadBlobPartInput>, 'lease'>;

/** Stores the blobs that workers and the gateway send in parts, since they have no rights on the object store. */
export class Uploads {
  constructor(private readonly blobs: BlobStore) {}

  /** Throws unless the blob that a command refers to has been uploaded. */
  async require(kind: Kind, id: string, ref: BlobRef): Promise<void> {
    if (!(await this.has(blobName(kind.name, id, ref.digest), ref))) {
      throw invalid(`The ${kind.name} ${id} has no blob ${ref.digest}; upload it first`);
    }
  }

  /**
   * Stores one part. Parts may come to different replicas, so each part is an object of its own until the last part
   * joins them.
   */
  async store(kind: Kind, id: string, { offset, base64, digest, bytes }: BlobPart): Promise<void> {
    const ref = { digest, bytes };
    const name = blobName(kind.name, id, digest);
    const partNameAt = (at: number): string => `${PART_PREFIX}${name}.${at}`;
    const part = Buffer.from(base64, 'base64');
    if (ref.bytes > MAX_BLOB_BYTES) throw new WakelineError('too_large', `bytes must be at most ${MAX_BLOB_BYTES}`);
    if (part.length !== Math.min(BLOB_PART_BYTES, ref.bytes - offset)) {
      throw invalid('base64 is not the part at that offset');
    }
    if (await this.has(name, ref)) return;
    if (offset + part.length < ref.bytes) return this.blobs.put(partNameAt(offset), part);
    const earlierParts = Array.from({ length: offset / BLOB_PART_BYTES }, (_, at) => partNameAt(at * BLOB_PART_BYTES));
    const parts = await Promise.all(earlierParts.map((partName) => this.blobs.get(partName)));
    const whole = Buffer.concat([...parts.filter((found) => found !== undefined), part]);
    const fault = blobFaultOf({ name, ...ref }, whole);
    if (!fault) await this.blobs.put(name, whole);
    await Promise.allSettled(earlierParts.map((partName) => this.discard(kind, partName)));
    // A duplicate of this command may have joined the parts first.
    if (fault && !(await this.has(name, ref))) throw invalid(`Upload every part again, in order: ${fault}`);
  }

  /**
   * A dropped part stays on disk beyond the reach of an erasure, so a part is overwritten if its entity can be deleted.
   */
  private discard(kind: Kind, partName: string): Promise<void> {
    return kind.erasure ? this.blobs.erase(partName) : this.blobs.drop(partName);
  }

  /**
   * Whether the blob exists. This also renews the blob, so that it isn't collected before the event that refers to it
   * is stored.
   */
  private async has(name: string, { bytes }: BlobRef): Promise<boolean> {
    return (await this.blobs.renew(name)) === bytes;
  }
}

function invalid(detail: string): WakelineError {
  return new WakelineError('validation', detail, { reason: 'bad_blob' });
}
