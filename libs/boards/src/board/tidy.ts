import { isAmended, type BoardBundle, type BoardItem } from '@wakeline/domain';
import { isStale } from '../git/clone.js';
import { hasSameChanges } from './changes.js';
import { mirror } from './labels.js';
import { proposalOf, type Round } from './round.js';
import { noticeText } from './troubles.js';

/** Closes and deletes what is left of bundles and items that the log has as closed. */
export async function tidy(round: Round): Promise<void> {
  const { board, each } = round;
  const items = await board.items({ state: ['merged', 'removed'] });
  const bundles = (await board.bundles()).filter(({ state }) => state !== 'open');
  // A push for each branch would be slow. Whatever this one leaves, the pieces below try again and tell of.
  await deleteMerged(round, items, bundles).catch(() => round.clone.fetch());
  for (const item of items) await each(`tidying ${item.item}`, () => tidyItem(round, item));
  for (const bundle of bundles) await each(`tidying bundle ${bundle.bundle}`, () => tidyBundle(round, bundle));
}

async function deleteMerged({ clone }: Round, items: BoardItem[], bundles: BoardBundle[]): Promise<void> {
  const isMerged = ({ state }: { state: string }): boolean => state === 'merged';
  const landed = items
    .filter(isMerged)
    .map(({ item, branch, commit }) => ({ item, branch: branch ?? '', head: commit ?? '' }));
  const unmoved = ({ branch, head }: { branch: string; head: string }): boolean => clone.branches.get(branch) === head;
  await clone.archive(...landed.filter(unmoved).map(({ item, head }) => [item, head] as const));
  await clone.setBranches(
    Object.fromEntries([...landed, ...bundles.filter(isMerged)].filter(unmoved).map(({ branch }) => [branch, ''])),
  );
}

async function tidyItem(round: Round, item: BoardItem): Promise<void> {
  const { board, clone, forge } = round;
  const merged = item.state === 'merged';
  const issue = item.issue ? await forge.tracker?.issue(Number(item.item)) : undefined;
  if (forge.tracker && issue) {
    await mirror(forge.tracker, issue, item);
    // A keyword closes an issue only on the default branch, and not at once.
    if (merged && issue.open) await forge.tracker.close(issue.number);
  }
  for (const [branch, commit] of merged ? Object.entries(item.branches) : []) {
    if (!commit) continue;
    if (clone.branches.get(branch) === commit) await clone.archive([item.item, commit]);
    if (!(await deleteAt(round, branch, [commit]))) {
      await tellOfUnmerged(round, branch, `${item.item} is merged`);
      continue;
    }
    // Git refuses to delete a local branch that is checked out, which then stays.
    if ((await clone.git.commitOf(`refs/heads/${branch}`)) === commit)
      await clone.git.write(['branch', '--quiet', '-D', branch]).catch(() => undefined);
  }
  await board.send('tidy', { item: item.item });
}

async function tidyBundle(round: Round, bundle: BoardBundle): Promise<void> {
  const { board, forge } = round;
  const pull = bundle.pull ?? (await forge.find(proposalOf(round, bundle)));
  if (pull) await forge.withdraw({ ...proposalOf(round, bundle), pull });
  const hasUnmergedFix = bundle.state !== 'merged' && isAmended(bundle);
  const isDeleted = !hasUnmergedFix && (await deleteAt(round, bundle.branch, [bundle.head, bundle.replaces]));
  if (!isDeleted) await tellOfUnmerged(round, bundle.branch, `Bundle ${bundle.bundle} is ${bundle.state}`);
  await board.send('tidy', { bundle: bundle.bundle });
}

/** The board lets go of the branch here, so a person must decide what becomes of the commits that were pushed to it. */
async function tellOfUnmerged({ board, clone }: Round, branch: string, ending: string): Promise<void> {
  const commit = clone.branches.get(branch);
  // A person may have squashed those commits into the base.
  if (!commit || (await hasSameChanges(clone, commit, clone.tip))) return;
  const message = noticeText(`${ending}, but commits that were pushed to ${branch} are not merged. That branch stays`);
  await board.send('raise', { key: `unmerged-${commit.slice(0, 12)}`, kind: 'unmerged', message });
}

/** A branch that has moved holds work that was never merged, and stays. It says whether the branch is gone. */
export async function deleteAt({ clone, say }: Round, branch: string, commits: (string | null)[]): Promise<boolean> {
  const remote = clone.branches.get(branch);
  if (!remote) return true;
  if (commits.includes(remote)) {
    try {
      await clone.setBranches({ [branch]: '' });
      return true;
    } catch (error) {
      if (!isStale(error)) throw error;
    }
  }
  say(`${branch} has moved, so it stays`, 'warn');
  return false;
}
