import type { Effects } from './effects.js';
import type { KindRef } from './reader.js';

/** The name of the event that says that nothing is left behind a tombstone. Every erasable kind has it. */
export const ERASED = 'erased';

/** `owed` lasts from the tombstone until the event `erased`. */
export type ErasureStatus = 'owed' | 'done';

export interface Erasure<State> {
  /** The event that deletes an entity. The events before it may be missing from the log, and only `erased` follows it. */
  tombstone: string;
  /** It is null while the entity is not deleted. */
  statusOf(state: State): ErasureStatus | null;
  /** Deletes the other entities that hold a deleted entity's text. It returns those that are yet to be erased. */
  deleteDependents?(id: string, effects: Effects): Promise<{ kind: KindRef; id: string }[]>;
}
