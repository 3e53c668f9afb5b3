import { BlobStore } from '../blob-store.js';
import { isBlobOf } from '../entities/blob-refs.js';

/**
 * Blobs in memory, for tests and the simulator. No garbage collector runs here, so a blob has no age, and stays until
 * it is dropped or erased.
 */
export class MemoryBlobStore extends BlobStore {
  private readonly blobs = new Map<string, Uint8Array>();

  /** The names of all blobs, for a check that an erasure has left none. */
  names(): string[] {
    return [...this.blobs.keys()];
  }

  async put(name: string, content: Uint8Array): Promise<void> {
    if (!this.blobs.has(name)) this.blobs.set(name, Buffer.from(content));
  }

  async renew(name: string): Promise<number | undefined> {
    return this.blobs.get(name)?.length;
  }

  async get(name: string): Promise<Uint8Array | undefined> {
    return this.blobs.get(name);
  }

  async drop(name: string): Promise<void> {
    this.blobs.delete(name);
  }

  erase(name: string): Promise<void> {
    return this.drop(name);
  }

  async eraseAllOf(kind: string, id: string): Promise<void> {
    for (const name of this.blobs.keys()) {
      if (isBlobOf(kind, id, name)) this.blobs.delete(name);
    }
  }

  dropAllOf(kind: string, id: string): Promise<void> {
    return this.eraseAllOf(kind, id);
  }
}
