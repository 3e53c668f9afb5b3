import { encodeBlobText, decodeBlobText, WakelineError, type BlobRef } from '@wakeline/domain';
import { blobFaultOf, blobName } from './entities/blob-refs.js';
import { sha256 } from './entry.js';

/**
 * Stores blobs: texts and files that are too large for an event, which holds only their digest. A blob's name says
 * which entity owns the blob, and has the digest of its content.
 */
export abstract class BlobStore {
  /** Stores a blob. If a whole blob has this name already, that blob is renewed and keeps its content. */
  abstract put(name: string, content: Uint8Array): Promise<void>;

  /**
   * Makes a blob count as new, so that the garbage collector leaves it alone until an event names it. It returns the
   * blob's size, or nothing if the blob is missing.
   */
  abstract renew(name: string): Promise<number | undefined>;

  /** Returns nothing if the blob is missing, in whole or in part. */
  abstract get(name: string): Promise<Uint8Array | undefined>;

  /** Deletes a blob and may leave its bytes on disk, where no later erasure can reach them. */
  abstract drop(name: string): Promise<void>;

  /** Overwrites a blob on disk, which is slower than `drop`. */
  abstract erase(name: string): Promise<void>;

  /**
   * Erases all blobs of an entity, even blobs that no event names, as after a refused command or an unfinished upload.
   */
  abstract eraseAllOf(kind: string, id: string, signal?: AbortSignal): Promise<void>;

  /**
   * Drops an entity's blobs, without listing the blobs of other entities. A blob that an older release stored may be
   * missed, and is left to the garbage collector.
   */
  abstract dropAllOf(kind: string, id: string): Promise<void>;

  /** Stores a text as a blob of an entity. */
  async putText(kind: string, id: string, text: string): Promise<BlobRef> {
    const content = encodeBlobText(text);
    const digest = sha256(content);
    await this.put(blobName(kind, id, digest), content);
    return { digest, bytes: content.length };
  }

  /** Reads a blob of an entity as text. It throws if the blob is missing or damaged. */
  async getText(kind: string, id: string, ref: BlobRef): Promise<string> {
    const name = blobName(kind, id, ref.digest);
    const content = await this.get(name);
    const fault = blobFaultOf({ name, ...ref }, content);
    if (content && !fault) return decodeBlobText(content);
    throw new WakelineError('conflict', `A text can't be read: ${fault}`, { reason: 'LOAD_FAILED' });
  }
}
