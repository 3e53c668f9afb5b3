// The decisions for the bundler's commands. The bundler is the process that holds a board's lease, and that checks and
// merges landed items in bundles. Except for `claimBoard`, each decision here runs after that lease has been checked.
import { emit, refuse, unchanged, type Context, type Refusal } from '../../../core/index.js';
import { WORKERS_HELD } from '../../system/facts.js';
import { isApproved, stuckAfterMs } from '../bundles.js';
import type { BoardDecision } from '../events.js';
import type {
  ClaimBoardInput,
  CloseBundleInput,
  CreateBundleInput,
  RecallItemInput,
  ReviseBundleInput,
  TidyBoardInput,
} from '../bundler-inputs.js';
import { findOpenItem, isAssignmentOutdated } from '../items.js';
import { isClosed, isHeld, type BoardRecord, type Bundle, type ItemRecord } from '../state.js';

export function claimBoard(
  { id, lease }: BoardRecord,
  input: ClaimBoardInput,
  { via, facts }: Context<{ workersHeld: boolean }>,
): BoardDecision {
  if (facts.workersHeld) return WORKERS_HELD;
  if (lease) {
    const detail = `${lease.worker} bundles ${id}, until it stops or is silent for ${lease.ttlMs / 1000} s`;
    return refuse('lease_held', detail);
  }
  return emit({ name: 'claimed', data: { ...input, via } });
}

/** Records a bundle that the bundler has built, provided that each item is still landed at the commit that was used. */
export function createBundle(board: BoardRecord, { items, ...build }: CreateBundleInput): BoardDecision {
  const staleItem = items.find(({ item, commit }) => {
    const record = findOpenItem(board, item);
    return record?.state !== 'landed' || record.commit !== commit;
  });
  if (staleItem) return refuse('not_landed', `${staleItem.item} is not landed at ${staleItem.commit}`);

  const isBranchTaken = board.bundles.some(({ branch }) => branch === build.branch);
  if (isBranchTaken) return refuse('branch_taken', `Another bundle has ${build.branch}`);

  const itemIds = [...new Set(items.map(({ item }) => item))];
  return emit({ name: 'bundled', data: { bundle: board.lastBundle + 1, ...build, items: itemIds } });
}

/** Records an open bundle's new head, its pull request, or what it waits for. */
export function reviseBundle(board: BoardRecord, revision: ReviseBundleInput): BoardDecision {
  const bundle = findOpenBundle(board, revision.bundle);
  if (!bundle) return refuseNoOpenBundle(board, revision.bundle);

  const isMergingOnPlainGit = revision.waitsFor === 'merge' && board.terms.forge === 'git';
  if (isMergingOnPlainGit && !isApproved(board.terms, bundle)) {
    return refuse('not_approved', `Bundle ${bundle.bundle} is not approved at ${bundle.head}`);
  }

  if (isRevisionApplied(bundle, revision)) return unchanged;
  return emit({ name: 'revised', data: revision }, bundle.origin);
}

function isRevisionApplied(bundle: Bundle, revision: ReviseBundleInput): boolean {
  // The state lacks these four fields, so they can't be compared.
  const { commits, sameAs, contents, waitOutput, ...stateFields } = revision;
  // A wait that is reported with no reason clears the reason of the earlier wait.
  const expected = revision.waitsFor ? { waitReason: null, ...stateFields } : stateFields;
  return Object.entries(expected).every(([field, value]) => bundle[field as keyof Bundle] === value);
}

export function closeBundle(board: BoardRecord, input: CloseBundleInput): BoardDecision {
  const { bundle, outcome, commit, failure = '' } = input;
  const openBundle = findOpenBundle(board, bundle);
  if (!openBundle) return unchanged;

  const { items, head, origin } = openBundle;
  switch (outcome) {
    case 'merged':
      return emit({ name: 'merged', data: { bundle, commit: commit ?? head } }, origin);
    case 'split':
      if (items.length < 2) return refuse('one_item', `Bundle ${bundle} has one item, and can't be split`);
      return emit({ name: 'split', data: { bundle, failure } }, origin);
    case 'rejected':
      return emit({ name: 'rejected', data: { bundle, failure } }, origin);
    case 'dissolved':
      return emit({ name: 'dissolved', data: { bundle } }, origin);
  }
}

/** Makes an item ready again. The bundler reads a view, which may be behind, so the recall is checked again here. */
export function recallItem(board: BoardRecord, input: RecallItemInput, { nowMs }: Context): BoardDecision {
  const { assignment, ...data } = input;
  const item = findOpenItem(board, input.item);
  if (!item || isAssignmentOutdated(assignment, item)) return unchanged;
  return mayRecall(board, item, input.trigger, nowMs) ? emit({ name: 'returned', data }) : unchanged;
}

function mayRecall(board: BoardRecord, item: ItemRecord, trigger: RecallItemInput['trigger'], nowMs: number): boolean {
  const idleMs = nowMs - Date.parse(item.since);
  switch (trigger) {
    case 'abandoned':
      return isHeld(item) && idleMs >= board.terms.abandonAfterMs;
    case 'stuck':
      return isHeld(item) && idleMs >= stuckAfterMs(board.terms);
    case 'conflict':
    case 'missing':
      return item.state === 'landed';
  }
}

/** Drops a closed item or bundle from the state, once the bundler has closed its issue and deleted its branches. */
export function tidyBoard(board: BoardRecord, input: TidyBoardInput): BoardDecision {
  const closedItem = board.items.find((record) => record.item === input.item && isClosed(record));
  const closedBundle = board.bundles.find(({ bundle, state }) => bundle === input.bundle && state !== 'open');
  if (!closedItem && !closedBundle) return unchanged;
  return emit({ name: 'tidied', data: { item: closedItem?.item, bundle: closedBundle?.bundle } });
}

function findOpenBundle(board: BoardRecord, bundleNumber: number): Bundle | undefined {
  return board.bundles.find(({ bundle, state }) => bundle === bundleNumber && state === 'open');
}

export function refuseNoOpenBundle(board: BoardRecord, bundleNumber: number | undefined): Refusal {
  const what = bundleNumber ? `open bundle ${bundleNumber}` : 'open bundle';
  return refuse('not_open', `${board.id} has no ${what}`);
}
