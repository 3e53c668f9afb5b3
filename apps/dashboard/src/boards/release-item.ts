import { client } from '../api/client.js';
import type { Item } from './use-board.js';

/**
 * Takes a board's item back from its agent. The command names the assignment that the page showed, so that it can't
 * take the item from an agent that has got it since. The board answers such an outdated command with no event.
 */
export async function releaseItem(
  boardId: string,
  { item: itemId, assignment }: Item,
  input: { agent?: string; failure?: string | undefined },
): Promise<void> {
  const { event } = await client.boards.release(boardId, {
    ...input,
    item: itemId,
    assignment: assignment ?? undefined,
  });
  if (!event) throw new Error(`#${itemId} has changed since you asked, so nothing was released`);
}
