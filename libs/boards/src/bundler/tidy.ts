import { isBundleAmended, type BoardBundle, type BoardItem } from '@wakeline/domain';
import { isStalePush } from '../git/clone.js';
import { syncLabels } from '../shared/labels.js';
import { shortHashOf } from '../shared/messages.js';
import { hasSameChanges } from './commits/compare-heads.js';
import { truncateNotice } from './notices.js';
import { proposalOf, type Round } from './round.js';

/**
 * The last step of a bundler's round. It cleans up after the items and bundles that the board has closed: it closes
 * their issues and pull requests, and deletes their branches. The command `tidy` then lets the board drop each from its
 * state.
 */
export async function tidyClosed(round: Round): Promise<void> {
  const { board, clone, tryStep } = round;
  const items = await board.listItems({ state: ['merged', 'removed'] });
  const bundles = (await board.listBundles()).filter(({ state }) => state !== 'open');

  // A push for each branch would be slow. If this one push fails, the steps below try again, and report what fails.
  await deleteMergedBranchesAtOnce(round, items, bundles).catch(() => clone.fetch());
  for (const item of items) await tryStep(`tidying ${item.item}`, () => tidyItem(round, item));
  for (const bundle of bundles) await tryStep(`tidying bundle ${bundle.bundle}`, () => tidyBundle(round, bundle));
}

/**
 * Deletes a remote branch if it is at one of the expected commits, and returns whether the branch is gone. A branch
 * that has moved holds work that was never merged, so it stays.
 */
export async function deleteBranchIfUnmoved(
  { clone, report }: Round,
  branch: string,
  expectedCommits: (string | null)[],
): Promise<boolean> {
  const remoteTip = clone.remoteBranches.get(branch);
  if (!remoteTip) return true;

  if (expectedCommits.includes(remoteTip)) {
    try {
      // The commit '' deletes the branch.
      await clone.setRemoteBranches({ [branch]: '' });
      return true;
    } catch (error) {
      if (!isStalePush(error)) throw error;
    }
  }
  report(`${branch} has moved, so it stays`, 'warn');
  return false;
}

async function deleteMergedBranchesAtOnce({ clone }: Round, items: BoardItem[], bundles: BoardBundle[]): Promise<void> {
  const isMerged = ({ state }: { state: string }): boolean => state === 'merged';
  const isUnmoved = ({ branch, head }: { branch: string; head: string }): boolean =>
    clone.remoteBranches.get(branch) === head;

  const itemBranches = items
    .filter(isMerged)
    .map(({ item, branch, commit }) => ({ item, branch: branch ?? '', head: commit ?? '' }))
    .filter(isUnmoved);
  await clone.archive(...itemBranches.map(({ item, head }) => [item, head] as const));

  const bundleBranches = bundles.filter(isMerged).filter(isUnmoved);
  const deletions = [...itemBranches, ...bundleBranches].map(({ branch }) => [branch, ''] as const);
  await clone.setRemoteBranches(Object.fromEntries(deletions));
}

async function tidyItem(round: Round, item: BoardItem): Promise<void> {
  const { board, forge } = round;
  const isMerged = item.state === 'merged';
  const issue = item.issue ? await forge.tracker?.issue(Number(item.item)) : undefined;
  if (forge.tracker && issue) {
    await syncLabels(forge.tracker, issue, item);
    // A pull request's "Closes #1" closes the issue only after a merge into the default branch, and not at once.
    if (isMerged && issue.open) await forge.tracker.close(issue.number);
  }

  // A removed item keeps its branches.
  if (isMerged) {
    for (const [branch, commit] of Object.entries(item.branches)) {
      if (commit) await deleteItemBranch(round, item.item, branch, commit);
    }
  }
  await board.send('tidy', { item: item.item });
}

/** Deletes a merged item's branch, on the remote and in this clone, wherever it is still at its last known commit. */
async function deleteItemBranch(round: Round, item: string, branch: string, commit: string): Promise<void> {
  const { clone } = round;
  if (clone.remoteBranches.get(branch) === commit) await clone.archive([item, commit]);
  const isDeleted = await deleteBranchIfUnmoved(round, branch, [commit]);
  if (!isDeleted) return raiseUnmergedNotice(round, branch, `${item} is merged`);

  const localTip = await clone.git.commitOf(`refs/heads/${branch}`);
  // Git refuses to delete a local branch that is checked out, and that branch then stays.
  if (localTip === commit) await clone.git.write(['branch', '--quiet', '-D', branch]).catch(() => undefined);
}

async function tidyBundle(round: Round, bundle: BoardBundle): Promise<void> {
  const { board, forge } = round;
  const proposal = proposalOf(round, bundle);
  const pull = bundle.pull ?? (await forge.findPull(proposal));
  if (pull) await forge.withdraw({ ...proposal, pull });

  // An amended bundle has commits that a person pushed to its branch.
  const hasUnmergedFix = bundle.state !== 'merged' && isBundleAmended(bundle);
  const isDeleted =
    !hasUnmergedFix && (await deleteBranchIfUnmoved(round, bundle.branch, [bundle.head, bundle.replaces]));
  if (!isDeleted) await raiseUnmergedNotice(round, bundle.branch, `Bundle ${bundle.bundle} is ${bundle.state}`);
  await board.send('tidy', { bundle: bundle.bundle });
}

/**
 * The board is about to forget the branch, so a person must decide what becomes of the commits that were pushed to it.
 */
async function raiseUnmergedNotice({ board, clone }: Round, branch: string, howClosed: string): Promise<void> {
  const commit = clone.remoteBranches.get(branch);
  // A person may have squashed those commits into the base.
  if (!commit || (await hasSameChanges(clone, commit, clone.baseTip))) return;

  const text = `${howClosed}, but commits that were pushed to ${branch} are not merged. That branch stays`;
  await board.send('raise', {
    key: `unmerged-${shortHashOf(commit)}`,
    kind: 'unmerged',
    message: truncateNotice(text),
  });
}
