// The part of a board's fold that opens, revises and closes bundles. A bundle is a set of landed items that are checked
// and merged together.
import { causeOf, type CloudEvent } from '../../core/index.js';
import type { BoardData } from './events.js';
import { itemAfterBundleClosed, itemAfterBundling, updateItems, type BundleClosing } from './fold-items.js';
import type { BoardRecord, BoardUpdate, Bundle, ItemRecord } from './state.js';
import { countClosedBundle } from './totals.js';

const MAX_EARLIER_HEADS = 4;

/** These fields describe one head commit, so they are reset when a bundle gets a new head. */
const FIELDS_OF_NEW_HEAD = { waitsFor: null, waitReason: null, queued: false, replaces: null };

export function foldBundled(board: BoardRecord, data: BoardData<'bundled'>, event: CloudEvent): BoardUpdate {
  // Only the view keeps a bundle's lists of commits and files.
  const { commits, contents, ...stateFields } = data;
  const firstItem = board.items.find(({ item }) => item === data.items[0]);
  const bundle: Bundle = {
    ...stateFields,
    built: data.head,
    state: 'open',
    ...FIELDS_OF_NEW_HEAD,
    pull: null,
    approved: null,
    earlierHeads: [],
    mergeCommit: null,
    group: firstItem?.group ?? null,
    origin: causeOf(event),
    since: event.time,
  };

  return {
    items: updateItems(board.items, data.items, (item) => itemAfterBundling(item, data.bundle, event.time)),
    bundles: [...board.bundles, bundle],
    lastBundle: data.bundle,
  };
}

export function foldRevised(board: BoardRecord, data: BoardData<'revised'>): BoardUpdate {
  return { bundles: updateBundle(board, data.bundle, (bundle) => revisedBundle(bundle, data)) };
}

/** A bundle after the event `revised`. An approval passes to a new head that makes the same changes as the old head. */
export function revisedBundle<AnyBundle extends Bundle>(bundle: AnyBundle, revision: BoardData<'revised'>): AnyBundle {
  const { commits, contents, waitOutput, sameAs, ...stateFields } = revision;
  const { head: newHead, waitsFor, conflicted } = revision;
  if (!newHead) {
    // A wait that is reported with no reason clears the reason of the earlier wait.
    const clearedReason = waitsFor ? { waitReason: null } : {};
    return { ...bundle, ...clearedReason, ...stateFields };
  }

  const oldHeads = [...bundle.earlierHeads, bundle.head];
  const hasSameChanges = newHead === bundle.head || (sameAs !== undefined && oldHeads.includes(sameAs));
  const wasApproved = bundle.approved === bundle.head;
  // The bundler reports `conflicted` only for a head that it built from the items alone.
  const isBuiltFromItems = conflicted !== undefined;
  return {
    ...bundle,
    ...FIELDS_OF_NEW_HEAD,
    ...stateFields,
    built: isBuiltFromItems ? newHead : bundle.built,
    earlierHeads: hasSameChanges ? oldHeads.slice(-MAX_EARLIER_HEADS) : [],
    approved: hasSameChanges && wasApproved ? newHead : bundle.approved,
  };
}

export function foldApproved(board: BoardRecord, data: BoardData<'approved'>): BoardUpdate {
  return { bundles: updateBundle(board, data.bundle, (bundle) => ({ ...bundle, approved: data.commit })) };
}

/** Closes a bundle, passes the outcome on to its items, and counts the outcome for the board's metrics. */
export function foldBundleClosed(board: BoardRecord, closing: BundleClosing, closedAt: string): BoardUpdate {
  const { name, data } = closing;
  const bundle = board.bundles.find((candidate) => candidate.bundle === data.bundle);
  if (!bundle) return {};

  const mergeCommit = name === 'merged' ? data.commit : null;
  const closedFields = { state: name, waitsFor: null, waitReason: null, since: closedAt, mergeCommit };
  const mergedItems = name === 'merged' ? board.items.filter(({ item }) => bundle.items.includes(item)) : [];
  const mergeSeconds = mergedItems.map((item) => secondsSinceLanding(item, closedAt));

  return {
    bundles: updateBundle(board, data.bundle, (openBundle) => ({ ...openBundle, ...closedFields })),
    items: updateItems(board.items, bundle.items, (item) => itemAfterBundleClosed(item, bundle, closing, closedAt)),
    closed: { ...board.closed, merged: board.closed.merged + mergedItems.length },
    totals: countClosedBundle(board.totals, name, mergeSeconds),
  };
}

function secondsSinceLanding({ landedAt }: ItemRecord, now: string): number {
  const elapsedMs = Date.parse(now) - Date.parse(landedAt ?? now);
  return Math.max(0, elapsedMs) / 1000;
}

function updateBundle(board: BoardRecord, bundleNumber: number, update: (bundle: Bundle) => Bundle): Bundle[] {
  return board.bundles.map((bundle) => (bundle.bundle === bundleNumber ? update(bundle) : bundle));
}
