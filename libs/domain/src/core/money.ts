// Money is stored as whole billionths of a dollar, so that sums are exact. The API takes and shows dollars.
import { z } from 'zod';

const NANOS_PER_USD = 1e9;

/** @limit money A budget, in dollars. */
const MAX_BUDGET_USD = 1_000_000;

/** A limit on spending, in an input. */
export const BudgetUsd = z.number().min(0).max(MAX_BUDGET_USD);

/** What something costs, in both of the units that a budget can limit. */
export const Amount = z.object({ nanoUsd: z.number().describe('Billionths of a dollar'), tokens: z.number() });
export type Amount = z.infer<typeof Amount>;

export const NOTHING: Amount = { nanoUsd: 0, tokens: 0 };

export function toNanoUsd(usd: number): number {
  return Math.round(usd * NANOS_PER_USD);
}

export function toUsd(nanoUsd: number): number {
  return nanoUsd / NANOS_PER_USD;
}

export function addAmounts(amounts: readonly Amount[]): Amount {
  let nanoUsd = 0;
  let tokens = 0;
  for (const amount of amounts) {
    nanoUsd += amount.nanoUsd;
    tokens += amount.tokens;
  }
  return { nanoUsd, tokens };
}

export function subtractAmount(from: Amount, amount: Amount): Amount {
  return { nanoUsd: from.nanoUsd - amount.nanoUsd, tokens: from.tokens - amount.tokens };
}

const CENTS_FORMAT = { style: 'currency', currency: 'USD' } as const;

/** Shows whole cents from one dollar on, as in `$12.50`, and three significant digits below, as in `$0.000135`. */
export function formatUsd(usd: number): string {
  if (Math.abs(usd) >= 1) return usd.toLocaleString('en-US', CENTS_FORMAT);
  const rounded = Number(usd.toPrecision(3));
  return rounded.toLocaleString('en-US', { ...CENTS_FORMAT, maximumFractionDigits: 9 });
}
