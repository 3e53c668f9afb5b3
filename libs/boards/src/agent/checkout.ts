import type { BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import { GitError, type Git } from '../git/git.js';
import { listChanges } from '../git/status.js';
import { updateSubmodules } from '../git/submodules.js';
import type { BoardClient } from '../shared/board-client.js';

/** An item that an agent has popped, with the name of its branch and of the base branch. */
export type TakenItem = BoardItem & { branch: string; base: string };

interface CheckoutOptions {
  /** Whether the agent has only now been assigned the item. */
  isNew: boolean;
  /** Whether to discard what looks changed in the worktree. */
  shouldForce: boolean;
}

/**
 * Switches to the branch of an item that an agent has popped. The branch starts from the commit that earlier attempts
 * have left, or else from the base. A local branch of that name never loses a commit: the agent either continues from
 * that branch, or its commits are archived before it is reset.
 */
export async function checkOutItem(
  board: BoardClient,
  clone: Clone,
  taken: TakenItem,
  { isNew, shouldForce }: CheckoutOptions,
): Promise<void> {
  const { git, baseTip } = clone;
  const { item, branch, commit } = taken;
  const clashingBranch = isNew && clone.findClashingBranch(branch);
  if (clashingBranch) throw new GitError(`origin's branch ${clashingBranch} is in its way`);

  const localTip = await git.commitOf(`refs/heads/${branch}`);
  // A commit is archived if it has a permanent ref on the remote. `ensureCommit` fetches a missing commit from there.
  const start = commit && (await clone.ensureCommit(item, commit)) ? commit : baseTip;
  const switchCommand = ['switch', '--quiet', ...(shouldForce ? ['--force'] : [])];

  if (localTip) {
    const hasOwnCommits = !(await git.contains(start, localTip)) && !(await git.contains(baseTip, localTip));
    // An agent that held the item already continues on its branch. For a new assignment, a branch of that name may be
    // left from an earlier item with the same id.
    const shouldContinue = isNew
      ? hasOwnCommits && (await isWorkOnItem(clone, taken, localTip, start))
      : hasOwnCommits || (await git.currentBranch()) === branch;
    if (shouldContinue) {
      await git.write([...switchCommand, '--no-guess', branch]);
      return;
    }
    if (hasOwnCommits) {
      const keptAs = await clone.keepAndArchive(item, localTip);
      board.warn(`${branch} had commits that ${item} does not continue from. They are kept as ${keptAs}`);
    }
  }
  await git.write([...switchCommand, '--no-track', '--force-create', branch, start]);
}

/** After a switch of branches in a person's clone, leaves nothing that looks changed. Returns any warnings. */
export async function refreshCheckout(git: Git): Promise<string[]> {
  const warnings = await updateSubmodules(git);
  // Listing the changes also makes git stop reporting false changes, such as those of line endings.
  await listChanges(git, { untracked: 'no' });
  return warnings;
}

/** Whether a local branch's commits are earlier work on this very item, which a new attempt can continue from. */
async function isWorkOnItem(
  clone: Clone,
  { item, commit }: TakenItem,
  localTip: string,
  start: string,
): Promise<boolean> {
  if (commit) return clone.git.contains(localTip, start);
  // The board knows no commit of this item. So an archived commit belongs to an earlier item with the same id, unless
  // this clone has kept that commit as work that the board has no record of.
  return (await clone.isKept(item, localTip)) || !(await clone.isArchived(item, localTip));
}
