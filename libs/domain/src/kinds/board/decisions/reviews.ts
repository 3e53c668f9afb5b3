// The decisions by which a person steers a board's bundles: asking for a bundle now, and approving or rejecting one.
import { emit, refuse, unchanged, type Refusal } from '../../../core/index.js';
import type { BoardDecision } from '../events.js';
import type { ApproveBundleInput, RejectBundleInput } from '../inputs.js';
import { mayBeMerging, type BoardRecord, type Bundle } from '../state.js';
import { refuseNoOpenBundle } from './bundler.js';

const MAX_BUNDLES_IN_REFUSAL = 20;

/** Makes every landed item due, so that the bundler does not wait for the board's schedule. */
export function flushBoard({ items }: BoardRecord): BoardDecision {
  const hasWaitingItem = items.some(({ state, due }) => state === 'landed' && !due);
  return hasWaitingItem ? emit({ name: 'flushed', data: {} }) : unchanged;
}

export function approveBundle(board: BoardRecord, input: ApproveBundleInput): BoardDecision {
  const bundleOrRefusal = findReviewedBundle(board, input, 'approve');
  if ('outcome' in bundleOrRefusal) return bundleOrRefusal;

  const { bundle, approved, head, origin } = bundleOrRefusal;
  if (approved === head) return unchanged;
  return emit({ name: 'approved', data: { bundle, commit: head } }, origin);
}

/** The bundle's items go back to the agents, and each item has then used one of its attempts. */
export function rejectBundle(board: BoardRecord, input: RejectBundleInput): BoardDecision {
  const bundleOrRefusal = findReviewedBundle(board, input, 'close');
  if ('outcome' in bundleOrRefusal) return bundleOrRefusal;

  const { bundle, origin } = bundleOrRefusal;
  if (mayBeMerging(board, bundleOrRefusal)) return refuse('merging', `Bundle ${bundle} is being merged`);

  const note = input.note ? `: ${input.note}` : '';
  return emit({ name: 'rejected', data: { bundle, failure: `A person rejected bundle ${bundle}${note}` } }, origin);
}

/**
 * The open bundle that a person has reviewed. A board on a forge is reviewed in pull requests instead, so its refusal
 * tells the person to take the `pullRequestAction` there.
 */
function findReviewedBundle(
  board: BoardRecord,
  input: ApproveBundleInput,
  pullRequestAction: 'approve' | 'close',
): Bundle | Refusal {
  const { forge } = board.terms;
  if (forge !== 'git') {
    return refuse('on_forge', `${board.id} is on ${forge}; ${pullRequestAction} the pull request there`);
  }

  const openBundles = board.bundles.filter(({ state }) => state === 'open');
  const candidates = openBundles.filter(({ bundle }) => input.bundle === undefined || bundle === input.bundle);
  const [reviewed] = candidates;
  if (!reviewed) return refuseNoOpenBundle(board, input.bundle);
  if (candidates.length > 1) {
    const numbers = candidates.slice(0, MAX_BUNDLES_IN_REFUSAL).map(({ bundle }) => bundle);
    return refuse('which_bundle', `bundle must be one of ${numbers.join(', ')}`, 'validation');
  }

  const headsWithSameChanges = [reviewed.head, ...reviewed.earlierHeads];
  const isAsReviewed = headsWithSameChanges.some((head) => head.startsWith(input.commit ?? ''));
  if (!isAsReviewed) {
    return refuse('other_commit', `Bundle ${reviewed.bundle} has changed, and is at ${reviewed.head}`);
  }
  return reviewed;
}
