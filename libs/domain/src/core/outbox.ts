import { z } from 'zod';
import type { Decision } from './decision.js';
import type { Effects } from './effects.js';
import { WakelineError } from './problem.js';
import { Position } from './schemas.js';

/**
 * Declares the commands that an entity must still send to other entities. Each item stays in the entity's state until
 * an event records the item's result, so a crash can't lose an item. Lifecycle's outbox dispatcher does the sending.
 */
export interface Outbox<State, Item extends OutboxItem = OutboxItem, Receipt extends object = object> {
  /** The items that may be delivered now. */
  owed(state: State): Item[];
  /**
   * Sends an item's commands. An item may be delivered more than once, so each receiver must recognise a retry from its
   * own state. Returns a receipt with the item's result, or undefined if the result is not known yet.
   */
  deliver(item: Item, state: State, effects: Effects): Promise<Receipt | undefined>;
  /** Records the receipt, which removes the item from the outbox. Changes nothing if the item is removed already. */
  settle(state: State, receipt: Receipt): Decision;
}

export interface OutboxItem {
  /** Unique among all the items that the entity's outbox ever has. */
  key: string;
  /** From this time on, any replica delivers the item. Until then, it is left to the replica that stored it. */
  dueMs: number;
}

/** The extra field of the reply to a command that waits for its outbox. */
export const Reached = z.object({
  reached: Position.optional().describe(
    "The `minPosition` at which queries see the command's effect on other entities",
  ),
});

/** A `catch` handler for `effects.send` that returns a refusal. Any other error is rethrown, so the send is retried. */
export function ifRefused(error: unknown): WakelineError {
  if (error instanceof WakelineError && !error.transient) return error;
  throw error;
}
