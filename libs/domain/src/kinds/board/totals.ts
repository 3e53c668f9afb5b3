/** What a board has done in all its history. The registry exports these totals as metrics. */
export interface BoardTotals {
  /** How many bundles have closed, by outcome. */
  bundles: Record<'merged' | 'split' | 'rejected' | 'dissolved', number>;
  /** A cumulative histogram: for each of `MERGE_BUCKETS_SECONDS`, how many items merged that soon after landing. */
  mergedWithin: number[];
  /** The sum of all merged items' times from landing to merge. */
  mergeSeconds: number;
}

/** The upper bounds of the histogram of the time from landing to merge: from ten seconds to a week. */
export const MERGE_BUCKETS_SECONDS = [10, 60, 300, 900, 1800, 3600, 14_400, 86_400, 604_800];

export const ZERO_TOTALS: BoardTotals = {
  bundles: { merged: 0, split: 0, rejected: 0, dissolved: 0 },
  mergedWithin: MERGE_BUCKETS_SECONDS.map(() => 0),
  mergeSeconds: 0,
};

/** Adds a closed bundle to the totals. `mergeSeconds` has a time for each item that the bundle merged. */
export function countClosedBundle(
  totals: BoardTotals,
  outcome: keyof BoardTotals['bundles'],
  mergeSeconds: readonly number[],
): BoardTotals {
  const mergedWithin = MERGE_BUCKETS_SECONDS.map((upperBound, bucket) => {
    const earlierCount = totals.mergedWithin[bucket] ?? 0;
    const newCount = mergeSeconds.filter((seconds) => seconds <= upperBound).length;
    return earlierCount + newCount;
  });

  return {
    bundles: { ...totals.bundles, [outcome]: totals.bundles[outcome] + 1 },
    mergedWithin,
    mergeSeconds: mergeSeconds.reduce((sum, seconds) => sum + seconds, totals.mergeSeconds),
  };
}
