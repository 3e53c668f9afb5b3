import { noticesOf } from './notices.js';
import { bundleTimeMs, isUrgent, type BoardRecord, type BoardSummary, type ItemRecord } from './state.js';

export function summarize(board: BoardRecord, nowMs: number): BoardSummary {
  const { id, terms, items, bundles, closed, lease, createdAt, updatedAt, revision } = board;
  const counts = { ready: 0, assigned: 0, working: 0, landed: 0, bundled: 0, parked: 0, ...closed };
  for (const { state } of items) {
    if (state !== 'merged' && state !== 'removed') counts[state]++;
  }
  const nextMs = nextBundleMs(board);
  return {
    id,
    ...terms,
    ...counts,
    openBundles: bundles.filter(({ state }) => state === 'open').length,
    nextBundleAt: nextMs < Infinity ? new Date(nextMs).toISOString() : null,
    bundler: lease?.worker ?? null,
    notices: noticesOf(board, nextMs <= nowMs),
    createdAt,
    updatedAt,
    revision,
  };
}

/** Each command's reply has a summary, so only two times are parsed: the oldest urgent item's, and the oldest other's. */
function nextBundleMs({ items, createdAt, terms }: BoardRecord): number {
  const oldest = new Map<boolean, ItemRecord>();
  for (const item of items) {
    if (item.state !== 'landed') continue;
    const known = oldest.get(isUrgent(item));
    if (!known || item.since < known.since) oldest.set(isUrgent(item), item);
  }
  return Math.min(...[...oldest.values()].map((item) => bundleTimeMs(item, createdAt, terms.bundleEveryMs)));
}
