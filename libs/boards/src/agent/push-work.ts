import { isStalePush, type Clone } from '../git/clone.js';
import { assignmentOf, type BoardClient } from '../shared/board-client.js';
import type { TakenItem } from './checkout.js';

/**
 * Pushes an item's local branch, and returns its last commit. Returns undefined if the branch adds nothing to the base.
 */
export async function pushWork(
  clone: Clone,
  { item, branch }: Pick<TakenItem, 'item' | 'branch'>,
): Promise<string | undefined> {
  const commit = await clone.git.commitOf(`refs/heads/${branch}`);
  if (!commit || (await clone.isOnBase(commit))) return undefined;

  try {
    await clone.pushItemBranch(item, branch, commit);
  } catch (error) {
    if (!isStalePush(error)) throw error;
    // The remote branch has moved since the last fetch. The second push archives what that branch has now.
    await clone.fetch();
    await clone.pushItemBranch(item, branch, commit);
  }

  // The commit is on the remote now, so it no longer needs a ref that keeps it in this clone.
  if (await clone.isKept(item, commit)) await clone.git.write(['update-ref', '-d', clone.keptRefOf(item, commit)]);
  return commit;
}

/** Pushes an item's commits, and tells the board. An item counts as abandoned if the board learns of no new commit. */
export async function reportProgress(board: BoardClient, clone: Clone, agent: string, taken: TakenItem): Promise<void> {
  const commit = await pushWork(clone, taken);
  if (commit) await board.send('progress', { agent, ...assignmentOf(taken), commit });
}
