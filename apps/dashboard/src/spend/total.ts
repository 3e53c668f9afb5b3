import type { SpendRow } from 'wakeline/browser';

/** Some calls, added up. */
export type Total = Omit<SpendRow, 'key'>;

/** Adds up the rows of a report. Rows by label have no total, since a call counts under each of its labels. */
export function totalOf(rows: SpendRow[]): Total {
  const sumOf = (field: keyof Total): number => rows.reduce((sum, row) => sum + row[field], 0);
  return {
    costUsd: sumOf('costUsd'),
    calls: sumOf('calls'),
    inputTokens: sumOf('inputTokens'),
    outputTokens: sumOf('outputTokens'),
    unconfirmedUsd: sumOf('unconfirmedUsd'),
    unpricedCalls: sumOf('unpricedCalls'),
  };
}
