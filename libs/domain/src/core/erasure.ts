import type { Effects } from './effects.js';
import type { KindRef } from './reader.js';

/**
 * Declares how a kind's entities are deleted. A command appends the tombstone event. Lifecycle then overwrites the
 * entity's earlier events and blobs, and appends the event `erased` when it has finished.
 */
export interface Erasure<State> {
  /**
   * The name of the tombstone event. The events before it may be missing from the log, and only `erased` follows it.
   */
  tombstone: string;
  /** Returns null while the entity is not deleted. */
  statusOf(state: State): ErasureStatus | null;
  /** Deletes the other entities that hold a deleted entity's text. Returns the entities that are not erased yet. */
  deleteDependents?(id: string, effects: Effects): Promise<{ kind: KindRef; id: string }[]>;
}

/** An erasure is pending (`owed`) from the tombstone until the event `erased`. */
export type ErasureStatus = 'owed' | 'done';

/** The name of the event that records that an erasure has finished. Every erasable kind declares this event. */
export const ERASED = 'erased';
