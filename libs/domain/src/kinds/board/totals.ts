/** The upper bounds of the histogram of the time from landing to merge: from ten seconds to a week. */
export const MERGE_BUCKETS_SECONDS = [10, 60, 300, 900, 1800, 3600, 14_400, 86_400, 604_800];

/** What a board has done in all its history, for its metrics. */
export interface BoardTotals {
  /** Closed bundles, by how they ended. */
  bundles: Record<'merged' | 'split' | 'rejected' | 'dissolved', number>;
  /** For each of the bounds, how many items merged within that time of their landing. */
  mergedWithin: number[];
  /** The sum of all merged items' times from landing to merge. */
  mergeSeconds: number;
}

export const NO_TOTALS: BoardTotals = {
  bundles: { merged: 0, split: 0, rejected: 0, dissolved: 0 },
  mergedWithin: MERGE_BUCKETS_SECONDS.map(() => 0),
  mergeSeconds: 0,
};

/** Counts a bundle that has closed. `mergeSeconds` has a time for each item that it merged. */
export function countBundle(
  totals: BoardTotals,
  outcome: keyof BoardTotals['bundles'],
  mergeSeconds: readonly number[],
): BoardTotals {
  return {
    bundles: { ...totals.bundles, [outcome]: totals.bundles[outcome] + 1 },
    mergedWithin: MERGE_BUCKETS_SECONDS.map(
      (bound, index) => (totals.mergedWithin[index] ?? 0) + mergeSeconds.filter((seconds) => seconds <= bound).length,
    ),
    mergeSeconds: mergeSeconds.reduce((sum, seconds) => sum + seconds, totals.mergeSeconds),
  };
}
