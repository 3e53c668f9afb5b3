import type { ReactNode } from 'react';
import type { BoardSummary } from 'wakeline/browser';
import { useShownTimeMs } from '../routing/moment.js';
import { formatDuration } from '../ui/format.js';
import type { LoadedBoard } from './use-board.js';

/**
 * The line beside a board's title. It says when the landed items will be bundled for merging, or what prevents that.
 */
export function BundlingStatus({ contents }: { contents: LoadedBoard }): ReactNode {
  const shownTimeMs = useShownTimeMs();
  const problem = bundlingProblemOf(contents.board);
  if (problem) return <p className="bad">{problem}</p>;
  return <span className="muted">{describeNextBundle(contents, shownTimeMs)}</span>;
}

/**
 * What keeps the board from bundling, if anything does. The board's notices have the details.
 * The two notices about the remote are of the kind `fault` too, so their keys are checked first.
 */
export function bundlingProblemOf({ bundler, notices }: BoardSummary): string | undefined {
  if (notices.some(({ key }) => key === 'remote')) return 'The bundler cannot reach the remote';
  if (notices.some(({ key }) => key === 'remote-slow')) return 'The bundler waits for the remote';
  if (!bundler && notices.some(({ kind }) => kind === 'bundler')) return 'The board waits for a bundler';
  if (notices.some(({ kind }) => kind === 'fault' || kind === 'permission')) return 'Bundling has failed';
  return undefined;
}

function describeNextBundle(contents: LoadedBoard, nowMs: number): string {
  const { nextBundleAt, bundler } = contents.board;
  if (isWaitingForOpenHalf(contents)) return 'The rest of a split bundle waits for its open half';
  if (!nextBundleAt) return 'Nothing waits to be bundled';

  const secondsLeft = Math.ceil((Date.parse(nextBundleAt) - nowMs) / 1000);
  if (secondsLeft > 0) return `Next bundle in ${formatDuration(secondsLeft * 1000)}`;
  return bundler ? 'Bundling now' : 'The next bundle is due, and waits for a bundler';
}

/**
 * A bundle that fails is split in halves, which are bundled one after another.
 * This says whether every landed item belongs to such a split, and waits because another half is still open.
 */
function isWaitingForOpenHalf({ items, bundles }: LoadedBoard): boolean {
  // A half's `group` starts with the number of the bundle that was first split, and a colon.
  const splitBundleOf = ({ group }: { group: string | null }): string | undefined => group?.split(':')[0];

  const splitsWithOpenHalf = bundles.filter(({ state }) => state === 'open').map(splitBundleOf);
  const landedItems = items.filter(({ state }) => state === 'landed');
  return (
    landedItems.length > 0 &&
    landedItems.every((item) => item.group && splitsWithOpenHalf.includes(splitBundleOf(item)))
  );
}
