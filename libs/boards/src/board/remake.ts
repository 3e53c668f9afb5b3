import { isAmended } from '@wakeline/domain';
import { build, rebase } from './build.js';
import { hasSameChanges } from './changes.js';
import { conflictAdvice } from './land.js';
import type { OpenBundle } from './open-bundle.js';
import type { Round } from './round.js';
import { someOf } from './some-of.js';

/** Makes a bundle again, on the base as it is now. It says whether the bundle is worth another look. */
export async function remake(round: Round, bundle: OpenBundle): Promise<boolean> {
  const { board, clone } = round;
  if (board.options.dryRun) {
    board.options.dryRun(`make bundle ${bundle.record.bundle} again on ${clone.tip}`);
    return false;
  }
  // A new head takes the place of the branch, so the bundler must first have adopted all that the branch has.
  const { branch, head, replaces } = bundle.record;
  const remote = clone.branches.get(branch);
  if (remote && remote !== head && remote !== replaces) return true;
  const last = (await clone.git.commitOf(head)) ?? remote;
  return isAmended(bundle.record) && last ? fromBranch(round, bundle, last) : fromItems(round, bundle, last);
}

/** The branch has commits of a person's, so the whole branch moves to the new base. */
async function fromBranch({ clone }: Round, bundle: OpenBundle, last: string): Promise<boolean> {
  const { branch, bundle: number, items } = bundle.record;
  const work = { item: `Bundle ${number}`, title: items.join(', '), commit: last };
  const { head, base, conflicts } = await rebase(clone, work);
  if (conflicts.length > 0) {
    const advice = `Merge origin/${clone.base} into ${branch}, and push`;
    await bundle.wait(
      'conflict',
      `a person to resolve its conflict with ${clone.base} in ${someOf(conflicts)}. ${advice}`,
    );
    return false;
  }
  await clone.archive([bundle.archiveName, head]);
  await bundle.revise({ head, base, sameAs: last, replaces: clone.branches.get(branch) });
  return true;
}

/** Its pull request stays if all its items still fit. */
async function fromItems(round: Round, bundle: OpenBundle, last: string | undefined): Promise<boolean> {
  const { board, clone, forge } = round;
  const items = await bundle.items();
  for (const { item, commit } of items) {
    if (!(await clone.obtain(item, commit))) return bundle.giveUp('dissolved');
  }
  const { head, base, commits, conflicts } = await build(clone, items);
  const replaces = clone.branches.get(bundle.record.branch);
  const [conflict] = conflicts;
  if (!conflict) {
    const sameAs = last && (await hasSameChanges(clone, last, head)) ? last : undefined;
    await bundle.revise({ head, base, commits, replaces, sameAs, conflicted: false });
    return true;
  }
  const [item, files] = conflict;
  if (items.length > 1) return bundle.giveUp('dissolved');
  if (!forge.tracker) return bundle.giveUp('rejected', board.failure(conflictAdvice(clone.base, files)));
  await bundle.revise({ head: item.commit, base, replaces, conflicted: true });
  return true;
}
