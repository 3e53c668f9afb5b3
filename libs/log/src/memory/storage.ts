import type { Storage } from '../storage.js';
import { MemoryBlobStore } from './blobs.js';
import { MemoryDraftStore } from './drafts.js';
import { MemoryEventStore } from './events.js';
import { MemorySnapshotStore } from './snapshots.js';

export { MemoryBlobStore, MemoryDraftStore, MemoryEventStore, MemorySnapshotStore };

export interface MemoryStorage extends Storage {
  readonly events: MemoryEventStore;
  readonly snapshots: MemorySnapshotStore;
  readonly blobs: MemoryBlobStore;
  readonly drafts: MemoryDraftStore;
}

/**
 * Empty stores in this process's memory, for tests and the simulator. They use only promises and the global timers,
 * so the same calls under the same fake clock always give the same results.
 */
export function memoryStorage(): MemoryStorage {
  const events = new MemoryEventStore();
  return {
    events,
    snapshots: new MemorySnapshotStore(events),
    blobs: new MemoryBlobStore(),
    drafts: new MemoryDraftStore(),
    // Nothing is replicated, so an erasure leaves no copies.
    scrub: () => Promise.resolve(),
  };
}
