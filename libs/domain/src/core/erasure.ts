import { refuse, type Refusal } from './decision.js';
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
  /** Set if the kind's entities have drafts, which the erasure then drops too. */
  hasDrafts?: true;
  /**
   * Set if a query may show an entity until the entity's view has reached the tombstone, as with any other change.
   * Otherwise each query of one entity first reads the log, to see whether the entity is deleted.
   */
  isHiddenByView?: true;
  /** Set if a retention rule can erase the kind's entities. */
  retention?: {
    /** The command that deletes an entity. It takes no input, and may refuse. */
    verb: string;
    /** When the entity's work ended, or null if it has not ended. */
    finishedAt(state: State): string | null;
  };
}

/** An erasure is pending (`owed`) from the tombstone until the event `erased`. */
export type ErasureStatus = 'owed' | 'done';

/** The name of the event that records that an erasure has finished. Every erasable kind declares this event. */
export const ERASED_EVENT = 'erased';

/** The answer of a creating command to the id of a deleted entity. */
export function refuseErasedId(id: string): Refusal {
  return refuse('deleted', `${id} was deleted, and its id is never used again`);
}
