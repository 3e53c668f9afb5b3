import { z } from 'zod';
import type { CommandResult } from '../../core/index.js';
import type { PopItemInput } from './inputs.js';
import { findItemHeldBy, findOpenItem } from './items.js';
import type { BoardRecord } from './state.js';

/** The fields that the reply to a board's `pop` command adds: all that the agent needs to start work on its item. */
export const PopReply = z.object({
  item: z.string().nullable().describe("The item's id. Null if no item is ready"),
  branch: z.string().nullable(),
  commit: z.string().nullable().describe('The commit at which earlier attempts have left the item'),
  added: z.int().nullable().describe('Tells the item from earlier items that had the same id'),
  attempts: z.int().describe("How many of the item's attempts have failed"),
  assignment: z.int().nullable().describe('To be sent with `progress`, `land` and `release`'),
});

/**
 * The item comes from the command's own event, so that a duplicate that comes late is never given a later item. A `pop`
 * has no event if the agent already held an item, or if no item was ready.
 */
export function popReplyOf({ state: board, event, input }: CommandResult<BoardRecord, PopItemInput>): object {
  const heldItem = findItemHeldBy(board, input.agent);
  const { item = null, branch = null } = event?.data ?? heldItem ?? {};
  const assignment = event?.revision ?? heldItem?.assignment ?? null;
  const { commit = null, added = null, attempts = 0 } = findOpenItem(board, item as string) ?? {};
  return { item, branch, commit, added, attempts, assignment };
}
