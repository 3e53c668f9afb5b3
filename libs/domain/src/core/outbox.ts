import { z } from 'zod';
import type { Decision } from './decision.js';
import type { Effects } from './effects.js';
import { Position } from './limits.js';
import { WakelineError } from './problem.js';

export interface OutboxItem {
  /** It tells the item from every other that its entity ever owes. */
  key: string;
  /** From this time on any replica delivers it. Until then it is left to the replica that stored it. */
  dueMs: number;
}

/** What an entity owes to other entities. An item stays in the state until an event says what became of it. */
export interface Outbox<State, Item extends OutboxItem = OutboxItem, Receipt extends object = object> {
  /** The items that may be delivered now. */
  owed(state: State): Item[];
  /**
   * Sends an item's commands, which must be idempotent by state, since an item may be delivered more than once.
   * It returns what became of the item, or nothing if that is not known yet.
   */
  deliver(item: Item, state: State, effects: Effects): Promise<Receipt | undefined>;
  /** Records the receipt, and so takes the item out. It changes nothing if the item is out already. */
  settle(state: State, receipt: Receipt): Decision;
}

/** For the reply to a command that waits for its outbox. */
export const Reached = z.object({
  reached: Position.optional().describe('The `minPosition` at which queries see what it did to other entities'),
});

/** For a `catch` around `send`. It returns a refusal. An error that may pass by itself is thrown on, to be tried again. */
export function ifRefused(error: unknown): WakelineError {
  if (error instanceof WakelineError && !error.transient) return error;
  throw error;
}
