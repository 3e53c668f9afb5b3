import type { BoardBundle } from '@wakeline/domain';
import { CheckPreemptedError } from './checker.js';
import { BundleCreator } from './create/bundle-creator.js';
import type { Round } from './round.js';
import { settleBundle } from './settle/settle-bundle.js';

const MAX_PASSES = 5;

/**
 * The main step of a bundler's round. It takes every open bundle as far toward its merge as it can go, and creates
 * bundles of the landed work that is due by `dueByMs`.
 *
 * Unblockers (urgent items) go first. An unblocker that lands during another bundle's check stops that check, whose
 * result the unblocker's merge would make stale anyway.
 */
export async function advanceBundles(round: Round, dueByMs: number, mayCreateBundles: boolean): Promise<void> {
  const { clone } = round;
  const creator = mayCreateBundles ? new BundleCreator(dueByMs) : undefined;
  let completedPasses = 0;
  while (completedPasses < MAX_PASSES) {
    const baseTipBefore = clone.baseTip;
    try {
      await runPass(round, creator);
    } catch (error) {
      if (!(error instanceof CheckPreemptedError)) throw error;
      round.report('an unblocker has landed, so the running check stops and runs again later');
      await clone.fetch();
      continue;
    }

    // Another pass is needed after the base has moved: a merge may fix the base, or make another bundle stale.
    if (clone.baseTip === baseTipBefore) return;
    completedPasses++;
  }
}

async function runPass(round: Round, creator: BundleCreator | undefined): Promise<void> {
  const { board } = round;
  const openBundles = (await board.listBundles()).filter(({ state }) => state === 'open');
  const unblockers = openBundles.length > 0 ? await board.listItems({ state: 'bundled', unblocker: true }) : [];
  const hasUnblocker = ({ bundle }: BoardBundle): boolean => unblockers.some((item) => item.bundle === bundle);
  const urgentBundles = openBundles.filter(hasUnblocker);
  const otherBundles = openBundles.filter((bundle) => !hasUnblocker(bundle));

  await settleEach(round, urgentBundles);
  await creator?.bundleUnblockers(round);

  // Only the checks of ordinary bundles look for unblockers, and stop for them.
  const preemptibleRound = { ...round, isUnblockerWaiting: creator && (() => creator.isUnblockerWaiting(round)) };
  await settleEach(preemptibleRound, otherBundles);
  await creator?.bundleDueItems(preemptibleRound);
}

async function settleEach(round: Round, bundles: readonly BoardBundle[]): Promise<void> {
  for (const bundle of bundles) await round.tryStep(`bundle ${bundle.bundle}`, () => settleBundle(round, bundle));
}
