// A budget as the API shows it, with the sums of its account.
import { z } from 'zod';
import { Id, loadOrThrow, Time, toUsd, type DomainReader, type Page } from '../../core/index.js';
import { fitsInto } from '../account/cap.js';
import { ACCOUNT, balanceOf } from '../account/state.js';
import { BUDGET, BudgetFields, capOfBudget, periodOf, usedFractionOf, type BudgetRecord } from './state.js';

const Sums = z.object({
  spentUsd: z.number().describe('What the present period has used, with `unconfirmedUsd`'),
  spentTokens: z.number(),
  unconfirmedUsd: z.number().describe('The holds of calls that have ended with no count from their provider'),
  heldUsd: z.number().describe('What is set aside for the calls that are under way'),
  usedPercent: z.number(),
});

/** Only `get` and `list` give the sums, and only for the present. */
export const BudgetSummary = z.object({
  id: Id,
  state: z.enum(['ok', 'near', 'reached', 'removed']),
  ...BudgetFields.shape,
  ...Sums.partial().shape,
  updatedAt: Time,
  revision: z.int(),
});
export type BudgetSummary = z.output<typeof BudgetSummary>;

/** A budget with the sums of its present period. */
export type BudgetStatus = BudgetSummary & z.infer<typeof Sums>;

export function summarize(budget: BudgetRecord, nowMs: number): BudgetSummary {
  const { id, terms, updatedAt, revision } = budget;
  return { id, state: stateOf(budget, nowMs), ...terms, updatedAt, revision };
}

function stateOf({ isRemoved, notice, terms }: BudgetRecord, nowMs: number): BudgetSummary['state'] {
  if (isRemoved) return 'removed';
  if (notice?.period !== periodOf(terms.per, nowMs)) return 'ok';
  return notice.name === 'reached' ? 'reached' : 'near';
}

export async function answerGet({ id }: { id: string }, reader: DomainReader, nowMs: number): Promise<BudgetStatus> {
  return readStatus(await loadOrThrow(reader, BUDGET, id), reader, nowMs);
}

export async function answerList(
  { limit, cursor = '' }: { limit: number; cursor?: string | undefined },
  reader: DomainReader,
  nowMs: number,
): Promise<Page<BudgetStatus>> {
  const budgets = await reader.loadAll(BUDGET);
  const remaining = budgets.filter(({ id, isRemoved }) => !isRemoved && id > cursor);
  const shown = remaining.sort((a, b) => (a.id < b.id ? -1 : 1)).slice(0, limit);
  const items = await Promise.all(shown.map((budget) => readStatus(budget, reader, nowMs)));
  return { items, next: remaining.length > shown.length ? (shown.at(-1)?.id ?? null) : null };
}

async function readStatus(budget: BudgetRecord, reader: DomainReader, nowMs: number): Promise<BudgetStatus> {
  const cap = capOfBudget(budget, nowMs);
  const { spent, unconfirmed, held } = balanceOf(await reader.load(ACCOUNT, cap.account), cap);
  const usedPercent = Math.floor(100 * usedFractionOf(spent, cap.limit));

  // The events come with calls. So a correction may have lowered the spending since the last event, and a budget that was
  // just set below its spending has had no event yet.
  const summary = summarize(budget, nowMs);
  const isLowered = budget.notice && !fitsInto(budget.notice.spent, spent);
  if (isLowered && !budget.isRemoved) summary.state = 'ok';
  if (summary.state === 'ok' && usedPercent >= budget.terms.warnAt) summary.state = 'near';
  if (summary.state === 'near' && usedPercent >= 100) summary.state = 'reached';
  return {
    ...summary,
    spentUsd: toUsd(spent.nanoUsd),
    spentTokens: spent.tokens,
    unconfirmedUsd: toUsd(unconfirmed.nanoUsd),
    heldUsd: toUsd(held.nanoUsd),
    usedPercent,
  };
}
