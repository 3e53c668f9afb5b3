import type { BlobStore } from './blob-store.js';
import type { DraftStore } from './draft-store.js';
import type { EventStore } from './event-store.js';
import type { SnapshotStore } from './snapshot-store.js';

/**
 * The four stores that lifecycle writes to, on JetStream or in memory. Like each of the stores, it is an abstract class
 * so that Nest can inject it by its type.
 */
export abstract class Storage {
  abstract readonly events: EventStore;
  abstract readonly snapshots: SnapshotStore;
  abstract readonly blobs: BlobStore;
  abstract readonly drafts: DraftStore;

  /**
   * Removes the copies that replication has left of erased events and blobs.
   * It covers the events up to a position, and the blobs that were stored before that event.
   */
  abstract scrub(position: number, signal?: AbortSignal): Promise<void>;
}
