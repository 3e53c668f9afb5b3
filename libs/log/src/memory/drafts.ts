import type { Chunk } from '@wakeline/domain';
import { DraftStore, type StoredChunk } from '../draft-store.js';

/** The chunks of replies that are being streamed, in memory, for tests and the simulator. */
export class MemoryDraftStore extends DraftStore {
  /** Each conversation's chunks, of all its leases, in order. */
  private readonly chunks = new Map<string, StoredChunk[]>();
  private lastSequence = 0;

  async write(id: string, chunk: Chunk, after: number): Promise<number> {
    if (chunk.offset === 0) {
      this.dropChunks(id, chunk.lease);
    } else {
      const lastOfLease = this.findLast(id, chunk.lease)?.sequence ?? 0;
      if (lastOfLease !== after) return 0;
    }

    const chunks = this.chunks.get(id) ?? [];
    this.lastSequence++;
    chunks.push({ ...chunk, sequence: this.lastSequence });
    this.chunks.set(id, chunks);
    return this.lastSequence;
  }

  async last(id: string, lease?: string): Promise<StoredChunk | undefined> {
    return this.findLast(id, lease);
  }

  async after(id: string, lease: string, sequence: number): Promise<StoredChunk | undefined> {
    return this.chunks.get(id)?.find((chunk) => chunk.lease === lease && chunk.sequence > sequence);
  }

  async purge(id: string, lease?: string): Promise<void> {
    this.dropChunks(id, lease);
  }

  private findLast(id: string, lease?: string): StoredChunk | undefined {
    return this.chunks.get(id)?.findLast((chunk) => lease === undefined || chunk.lease === lease);
  }

  private dropChunks(id: string, lease?: string): void {
    const remaining = this.chunks.get(id)?.filter((chunk) => lease !== undefined && chunk.lease !== lease) ?? [];
    if (remaining.length > 0) this.chunks.set(id, remaining);
    else this.chunks.delete(id);
  }
}
