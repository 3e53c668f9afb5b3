import { canonicalJson, defineFact, emit, refuse, unchanged } from '../../core/index.js';
import type { Amount, Decision, DecisionContext, FactRequest, InternalCommand } from '../../core/index.js';
import { INTERNAL_SUBJECT_PREFIX } from '../../protocol/subjects.js';
import type { Cap } from '../account/cap.js';
import { selectorOf } from '../call/scope.js';
import { BUDGET, capOfBudget, periodOf, usedFractionOf } from './state.js';
import type { BudgetChange, BudgetRecord, BudgetTerms, PeriodSpending } from './state.js';

/** @limit money The budgets that are in force. */
const MAX_BUDGETS = 1000;

/** The NATS subject on which lifecycle asks the registry what some calls have spent in a period. */
export const PERIOD_SPENDING_SUBJECT = `${INTERNAL_SUBJECT_PREFIX}period-spending`;

type SetRequest = FactRequest<BudgetRecord | undefined, BudgetTerms>;
type SetFacts = { opening: PeriodSpending | undefined; budgetCount: number };

export const setFacts = {
  /** A budget that keeps its calls and its period keeps its account too. So a limit can be raised with no view. */
  opening: defineFact(async ({ state, input, nowMs }: SetRequest, reader): Promise<SetFacts['opening']> => {
    if (state && !state.isRemoved && coverageOf(state.terms) === coverageOf(input)) return undefined;
    const period = periodOf(input.per, nowMs);
    const spent = await reader.queryView<Amount>('registry', PERIOD_SPENDING_SUBJECT, { ...selectorOf(input), period });
    return { period, spent };
  }),
  budgetCount: defineFact(async ({ id }: SetRequest, reader) => {
    const budgets = await reader.loadAll(BUDGET);
    return budgets.filter((other) => !other.isRemoved && other.id !== id).length;
  }),
};

function coverageOf(terms: BudgetTerms): string {
  return canonicalJson([terms.per, selectorOf(terms)]);
}

export function set(
  budget: BudgetRecord | undefined,
  terms: BudgetTerms,
  { facts }: DecisionContext<SetFacts>,
): Decision<BudgetChange> {
  if (budget && !budget.isRemoved && canonicalJson(budget.terms) === canonicalJson(terms)) return unchanged;
  if (facts.budgetCount >= MAX_BUDGETS) {
    return refuse('too_many_budgets', `There are ${MAX_BUDGETS} budgets, which is the limit; delete one first`);
  }
  return emit({ name: 'set', data: { ...terms, opening: facts.opening } });
}

export function remove({ isRemoved }: BudgetRecord): Decision<BudgetChange> {
  return isRemoved ? unchanged : emit({ name: 'removed', data: {} });
}

/** What a call has found out about one of its budgets. */
export interface BudgetReport {
  cap: Cap;
  spent: Amount;
  hasRefusedCall: boolean;
}

/** The event that a report calls for, unless the budget has had that event, or has changed since the call began. */
function noticeFor(budget: BudgetRecord, report: BudgetReport, nowMs: number): BudgetChange | undefined {
  const { cap, spent, hasRefusedCall } = report;
  const { account, period, limit } = capOfBudget(budget, nowMs);
  const isCurrent = canonicalJson([account, period, limit]) === canonicalJson([cap.account, cap.period, cap.limit]);
  const lastNotice = budget.notice?.period === period ? budget.notice.name : undefined;
  if (budget.isRemoved || !isCurrent || lastNotice === 'reached') return undefined;

  const usedFraction = usedFractionOf(spent, limit);
  if (hasRefusedCall || usedFraction >= 1) return { name: 'reached', data: { period, spent } };
  const isNear = 100 * usedFraction >= budget.terms.warnAt;
  return isNear && !lastNotice ? { name: 'neared', data: { period, spent } } : undefined;
}

/** Every call sends this if it finds a notice to be due, so a notice that a crash has lost comes with the next call. */
export const notify: InternalCommand<BudgetRecord, BudgetReport> = {
  verb: 'notify',
  decide(budget, report, { nowMs }) {
    const notice = noticeFor(budget, report, nowMs);
    return notice ? emit(notice) : unchanged;
  },
};
