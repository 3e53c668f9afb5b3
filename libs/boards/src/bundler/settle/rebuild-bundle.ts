import { isBundleAmended } from '@wakeline/domain';
import { formatConflictAdvice, formatPaths } from '../../shared/messages.js';
import { buildBundle, rebaseBundle } from '../commits/build.js';
import { hasSameChanges } from '../commits/compare-heads.js';
import type { Round } from '../round.js';
import type { OpenBundle, PassResult } from './open-bundle.js';

/**
 * Builds an open bundle again on the current base, because the base has moved or the bundle's head is lost. It records
 * the new head on the board, and the next pass pushes that head.
 */
export async function rebuildBundle(round: Round, bundle: OpenBundle): Promise<PassResult> {
  const { board, clone } = round;
  // In a dry run, `dryRun` is the function that prints an operation.
  if (board.options.dryRun) {
    board.options.dryRun(`make bundle ${bundle.record.bundle} again on ${clone.baseTip}`);
    return 'done-for-now';
  }
  // A new head takes the place of the branch, so the bundler must first adopt what a person has pushed there.
  if (bundle.hasUnknownPush) return 'needs-another-pass';

  const { branch, head } = bundle.record;
  const oldHead = (await clone.git.commitOf(head)) ?? clone.remoteBranches.get(branch);
  if (oldHead && isBundleAmended(bundle.record)) return rebaseWholeBranch(round, bundle, oldHead);
  return rebuildFromItems(round, bundle, oldHead);
}

/** The branch has commits that a person pushed, so the whole branch moves to the new base. */
async function rebaseWholeBranch({ clone }: Round, bundle: OpenBundle, oldHead: string): Promise<PassResult> {
  const { branch, bundle: number, items } = bundle.record;
  const work = { item: `Bundle ${number}`, title: items.join(', '), commit: oldHead };
  const { head, base, conflicts } = await rebaseBundle(clone, work);
  if (conflicts.length > 0) {
    const description = `a person to resolve its conflict with ${clone.baseBranch} in ${formatPaths(conflicts)}`;
    return bundle.recordWait('conflict', `${description}. Merge origin/${clone.baseBranch} into ${branch}, and push`);
  }

  await clone.archive([bundle.archiveName, head]);
  await bundle.revise({ head, base, sameAs: oldHead, replaces: clone.remoteBranches.get(branch) });
  return 'needs-another-pass';
}

/**
 * The bundle and its pull request stay if all its items still fit. Otherwise a bundle of several items is dissolved,
 * and its items are bundled afresh.
 */
async function rebuildFromItems(round: Round, bundle: OpenBundle, oldHead: string | undefined): Promise<PassResult> {
  const { board, clone, forge } = round;
  const items = await bundle.listItems();
  for (const { item, commit } of items) {
    if (!(await clone.ensureCommit(item, commit))) return bundle.closeUnlessFixed('dissolved');
  }

  const { head, base, commits, conflicts } = await buildBundle(clone, items);
  // `replaces` marks the branch's present commit as the bundler's own, so that it is not taken for a person's push.
  const replaces = clone.remoteBranches.get(bundle.record.branch);
  const [firstConflict] = conflicts;
  if (!firstConflict) {
    // With `sameAs`, the approval of the old head also counts for the new head.
    const sameAs = oldHead && (await hasSameChanges(clone, oldHead, head)) ? oldHead : undefined;
    await bundle.revise({ head, base, commits, replaces, sameAs, conflicted: false });
    return 'needs-another-pass';
  }
  if (items.length > 1) return bundle.closeUnlessFixed('dissolved');

  // The only item conflicts with the base. On a forge, a person can resolve that in the pull request.
  const [item, files] = firstConflict;
  if (!forge.tracker) {
    return bundle.closeUnlessFixed('rejected', board.formatFailure(formatConflictAdvice(clone.baseBranch, files)));
  }
  await bundle.revise({ head: item.commit, base, replaces, conflicted: true });
  return 'needs-another-pass';
}
