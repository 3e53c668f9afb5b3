// A budget's terms, its events, its state and its fold. Its sums are in an account, which changes with every call.
import { z } from 'zod';
import { Amount, BudgetUsd, entityIdOf, fieldReporterOf, intBetween, toNanoUsd } from '../../core/index.js';
import type { ChangeOf, CloudEvent, KindRef } from '../../core/index.js';
import type { Cap } from '../account/cap.js';
import { CallSelector } from '../call/scope.js';

/** A period is named by this many characters of any UTC time within it, as in `2026-03` for a month. */
const PERIOD_CHARS = { day: 'YYYY-MM-DD'.length, month: 'YYYY-MM'.length, total: 0 };

export const BudgetFields = z.object({
  usd: BudgetUsd.optional().describe('The limit in dollars'),
  tokens: intBetween(0, 1e15).optional().describe('The limit on input and output tokens together'),
  per: z.enum(['day', 'month', 'total']).describe('When the count starts again. Days and months are in UTC'),
  ...CallSelector.shape,
  warnAt: intBetween(1, 100).default(80).describe('The percentage of the limit at which the budget is near'),
});
export type BudgetTerms = z.output<typeof BudgetFields>;

export const SetBudgetInput = z.strictObject(BudgetFields.shape).superRefine(({ usd, tokens }, context) => {
  if (usd === undefined && tokens === undefined) fieldReporterOf(context)('usd', 'or tokens is required');
});

/** What was spent in a period. */
const PeriodSpending = z.object({ period: z.string(), spent: Amount });
export type PeriodSpending = z.infer<typeof PeriodSpending>;

export const events = {
  /** The budget was set. With `opening` it counts afresh, from what its calls had spent in the period by then. */
  set: BudgetFields.extend({ opening: PeriodSpending.optional() }),
  /** Spending has passed the percentage `warnAt` of the limit. This comes once for each period and limit. */
  neared: PeriodSpending,
  /** The budget is used up, or has refused a call. This comes once for each period and limit. */
  reached: PeriodSpending,
  /** The budget was removed, and limits nothing. */
  removed: z.object({}),
};
export type BudgetChange = ChangeOf<typeof events>;

export interface BudgetRecord {
  id: string;
  isRemoved: boolean;
  terms: BudgetTerms;
  account: string;
  opening: PeriodSpending;
  /** When `opening` was added up. */
  countedAt: string;
  /** The latest of the events `neared` and `reached` since the budget was set. */
  notice: (PeriodSpending & { name: 'neared' | 'reached' }) | null;
  updatedAt: string;
  revision: number;
}

export const BUDGET: KindRef<BudgetRecord, BudgetChange> = { name: 'budget' };

export function fold(before: BudgetRecord | undefined, { name, data }: BudgetChange, event: CloudEvent): BudgetRecord {
  const lastUpdate = { id: entityIdOf(event), updatedAt: event.time, revision: event.revision };
  if (name === 'set') {
    const { opening, ...terms } = data;
    const counting = opening ? { account: `budget-${event.id}`, opening, countedAt: event.time } : before;
    if (!counting) throw new Error(`${event.source} was first set with no opening`);
    return { ...counting, ...lastUpdate, isRemoved: false, terms, notice: null };
  }

  if (!before) throw new Error(`${event.source} has an event before it was set`);
  if (name === 'removed') return { ...before, ...lastUpdate, isRemoved: true };
  return { ...before, ...lastUpdate, notice: { name, ...data } };
}

export function periodOf(per: BudgetTerms['per'], nowMs: number): string {
  return new Date(nowMs).toISOString().slice(0, PERIOD_CHARS[per]);
}

export function capOfBudget({ id, terms, account, opening }: BudgetRecord, nowMs: number): Cap {
  const period = periodOf(terms.per, nowMs);
  return {
    account,
    name: `the budget ${id}`,
    budget: id,
    period,
    limit: { nanoUsd: terms.usd && toNanoUsd(terms.usd), tokens: terms.tokens },
    opening: opening.period === period ? opening.spent : undefined,
    isHard: true,
  };
}

/** How much of a limit is used, as a fraction. If dollars and tokens are both limited, it is the larger fraction. */
export function usedFractionOf(spent: Amount, { nanoUsd = Infinity, tokens = Infinity }: Cap['limit']): number {
  if (nanoUsd === 0 || tokens === 0) return 1;
  return Math.max(spent.nanoUsd / nanoUsd, spent.tokens / tokens);
}
