import type { ReactNode } from 'react';
import type { BoardBundle } from 'wakeline/browser';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatNumber } from '../ui/format.js';
import { ShowMore } from '../ui/paging.js';
import { BundleRow } from './bundle-row.js';
import type { LoadedBoard } from './use-board.js';

/** Bundles are numbered from 1, so this stands for no bundle. */
const NO_PARENT = 0;

/** The halves of each bundle that was split, by that bundle's number. */
type HalvesByParent = Map<number, BoardBundle[]>;

interface BundlesCardProps extends Pick<LoadedBoard, 'board' | 'bundles'> {
  /** How many of the latest bundles are listed. Open bundles are listed however old they are. */
  limit: number;
  onShowMore: () => void;
}

/** A board's bundles, as a tree: a bundle that failed and was split has its halves nested under it. */
export function BundlesCard({ board, bundles, limit, onShowMore }: BundlesCardProps): ReactNode {
  // The last bundle's number is also the count of all bundles that the board has had.
  const totalCount = bundles.at(-1)?.bundle ?? 0;
  const listed = bundles.filter(({ bundle: number, state }) => state === 'open' || number > totalCount - limit);
  const halvesByParent = groupByParent(listed);

  const openCount = board.openBundles > 0 && <span className="muted">{formatNumber(board.openBundles)} open</span>;
  return (
    <Card title="Bundles" actions={openCount}>
      {totalCount === 0 ? (
        <EmptyState cliCommand={`wakeline bundle --board ${board.id} --check "npm test"`}>
          Nothing is bundled yet.
        </EmptyState>
      ) : (
        <BundleTree
          className="rows"
          board={board}
          bundles={sortedRootsOf(halvesByParent)}
          halvesByParent={halvesByParent}
        />
      )}
      {listed.length < totalCount && (
        <ShowMore shownCount={listed.length} totalCount={totalCount} onClick={onShowMore} />
      )}
    </Card>
  );
}

interface BundleTreeProps extends Pick<LoadedBoard, 'board' | 'bundles'> {
  className: string;
  halvesByParent: HalvesByParent;
}

function BundleTree({ className, board, bundles, halvesByParent }: BundleTreeProps): ReactNode {
  return (
    <ul className={className}>
      {bundles.map((bundle) => {
        const halves = halvesByParent.get(bundle.bundle);
        return (
          <li key={bundle.bundle}>
            <BundleRow board={board} bundle={bundle} />
            {halves && <BundleTree className="halves" board={board} bundles={halves} halvesByParent={halvesByParent} />}
          </li>
        );
      })}
    </ul>
  );
}

/**
 * Groups bundles, which must be oldest first, by the bundle that they were split from. A bundle whose parent is not in
 * the list goes under `NO_PARENT`.
 *
 * A half's `group` is the number of the bundle that was first split, a colon, and a letter for each split.
 * So dropping the last letter gives the parent's group.
 */
function groupByParent(bundles: BoardBundle[]): HalvesByParent {
  const splitBundleByGroup = new Map<string | undefined, number>();
  const halvesByParent: HalvesByParent = new Map();
  for (const bundle of bundles) {
    const parentGroup = bundle.group?.slice(0, -1);
    const parent = splitBundleByGroup.get(parentGroup) ?? NO_PARENT;
    const siblings = halvesByParent.get(parent) ?? [];
    siblings.push(bundle);
    halvesByParent.set(parent, siblings);

    if (bundle.state === 'split') splitBundleByGroup.set(bundle.group ?? `${bundle.bundle}:`, bundle.bundle);
  }
  return halvesByParent;
}

/**
 * Trees with an open bundle come first, oldest first, so that a new bundle does not move the others' buttons.
 * The rest are newest first.
 */
function sortedRootsOf(halvesByParent: HalvesByParent): BoardBundle[] {
  const hasOpenBundle = (bundle: BoardBundle): boolean => {
    const halves = halvesByParent.get(bundle.bundle) ?? [];
    return bundle.state === 'open' || halves.some(hasOpenBundle);
  };

  const roots = halvesByParent.get(NO_PARENT) ?? [];
  const closedRoots = roots.filter((root) => !hasOpenBundle(root));
  return [...roots.filter(hasOpenBundle), ...closedRoots.reverse()];
}
