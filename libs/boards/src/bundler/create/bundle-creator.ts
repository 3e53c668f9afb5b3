import { BOARD_LIMITS, bundleTimeMs, type BoardBundle, type BoardSummary } from '@wakeline/domain';
import type { LandedItem, Round } from '../round.js';
import { createBundle, previewBundle } from './create-bundle.js';

/**
 * Chooses which landed items go into a bundle together, and creates one round's bundles. Each bundle is taken as far
 * toward its merge as it can go before the next is created.
 */
export class BundleCreator {
  /** The ids of the items that could not be bundled. They wait for the next round. */
  private readonly skippedItems = new Set<string>();

  /** Work that the board's schedule puts later than `dueByMs` waits. */
  constructor(private readonly dueByMs: number) {}

  bundleDueItems(round: Round): Promise<void> {
    return this.bundleUntilNoneLeft(round, () => this.listLanded(round));
  }

  /** An unblocker is an urgent item, which gets a bundle of its own. */
  bundleUnblockers(round: Round): Promise<void> {
    return this.bundleUntilNoneLeft(round, () => this.listLandedUnblockers(round));
  }

  async isUnblockerWaiting(round: Round): Promise<boolean> {
    const unblockers = await this.listLandedUnblockers(round);
    return unblockers.length > 0;
  }

  private async bundleUntilNoneLeft(round: Round, listCandidates: () => Promise<LandedItem[]>): Promise<void> {
    const { board, summary } = round;
    const { dryRun } = board.options;
    for (;;) {
      const candidates = await listCandidates();
      const bundles = candidates.length > 0 ? await board.listBundles() : [];
      const items = chooseNextItems(candidates, bundles, summary, this.dueByMs);
      if (items.length === 0) return;

      const ids = items.map(({ item }) => item);
      const hasSucceeded = await round.tryStep(`bundling ${ids.join(', ')}`, () =>
        dryRun ? previewBundle(round, items, bundles) : createBundle(round, items),
      );
      // After a failure or a dry run the items are still landed, and would be chosen again without end.
      if (!hasSucceeded || dryRun) {
        for (const id of ids) this.skippedItems.add(id);
      }
    }
  }

  private async listLanded({ board }: Round, filter: { unblocker?: true } = {}): Promise<LandedItem[]> {
    const landed = (await board.listItems({ state: 'landed', ...filter })) as LandedItem[];
    return landed.filter(({ item }) => !this.skippedItems.has(item));
  }

  /** An unblocker in a half of a split bundle is left out, and keeps its place in that half. */
  private async listLandedUnblockers(round: Round): Promise<LandedItem[]> {
    const unblockers = await this.listLanded(round, { unblocker: true });
    return unblockers.filter(({ group }) => !group);
  }
}

/**
 * The items of the next bundle: an unblocker by itself, or else a half of a split bundle, or else the oldest due items.
 *
 * A bundle that fails its check is split in halves, to find the item at fault, and an item's `group` names its half.
 * Halves go one after another, so that the second is checked on top of the first: two items may each pass, and fail
 * together.
 */
function chooseNextItems(
  landed: readonly LandedItem[],
  bundles: readonly BoardBundle[],
  { createdAt, bundleEveryMs }: BoardSummary,
  dueByMs: number,
): LandedItem[] {
  const unblocker = landed.find((item) => item.unblocker && !item.group);
  if (unblocker) return [unblocker];

  const splitsWithOpenHalf = bundles.filter(({ state }) => state === 'open').map(splitBundleOf);
  const readyHalves = landed
    .filter((item) => item.group && !splitsWithOpenHalf.includes(splitBundleOf(item)))
    .map(({ group }) => group);
  const [firstHalf] = readyHalves.sort();
  if (firstHalf) return landed.filter(({ group }) => group === firstHalf);

  const dueItems = landed.filter((item) => !item.group && bundleTimeMs(item, createdAt, bundleEveryMs) <= dueByMs);
  const oldestFirst = dueItems.sort((a, b) => Date.parse(a.since) - Date.parse(b.since));
  return oldestFirst.slice(0, BOARD_LIMITS.bundleItems);
}

/** A group's name is the number of the bundle that was first split, a colon, and a letter for each split since. */
function splitBundleOf({ group }: { group: string | null }): string | undefined {
  return group?.split(':')[0];
}
