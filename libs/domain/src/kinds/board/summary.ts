import { noticesOf } from './notices.js';
import { bundleTimeMs, isBundledAtOnce, type BoardRecord, type BoardSummary, type ItemRecord } from './state.js';

/** Turns a board's state into the summary that queries and commands' replies show. */
export function summarize(board: BoardRecord, nowMs: number): BoardSummary {
  const { id, terms, items, bundles, closed, lease, createdAt, updatedAt, revision } = board;

  // Closed items leave the state once they are tidied, so their counts come from `closed`.
  const itemCounts = { ready: 0, assigned: 0, working: 0, landed: 0, bundled: 0, parked: 0, ...closed };
  for (const { state } of items) {
    if (state !== 'merged' && state !== 'removed') itemCounts[state]++;
  }

  const nextBundleMs = nextBundleTimeMs(board);
  const isBundleDue = nextBundleMs <= nowMs;
  return {
    id,
    ...terms,
    ...itemCounts,
    openBundles: bundles.filter(({ state }) => state === 'open').length,
    nextBundleAt: nextBundleMs < Infinity ? new Date(nextBundleMs).toISOString() : null,
    bundler: lease?.worker ?? null,
    notices: noticesOf(board, isBundleDue),
    createdAt,
    updatedAt,
    revision,
  };
}

/**
 * When the first landed item is to be bundled, or `Infinity` if no item is landed. Every command's reply has a summary,
 * so this must be cheap: it parses the times of only two items, the oldest urgent and the oldest scheduled item.
 */
function nextBundleTimeMs({ items, createdAt, terms }: BoardRecord): number {
  const oldestByUrgency = new Map<boolean, ItemRecord>();
  for (const item of items) {
    if (item.state !== 'landed') continue;
    const isUrgent = isBundledAtOnce(item);
    const oldest = oldestByUrgency.get(isUrgent);
    if (!oldest || item.since < oldest.since) oldestByUrgency.set(isUrgent, item);
  }

  const timesMs = [...oldestByUrgency.values()].map((item) => bundleTimeMs(item, createdAt, terms.bundleEveryMs));
  return Math.min(...timesMs);
}
