import type { BudgetStatus } from 'wakeline/browser';
import type { Freshness } from '../api/freshness.js';
import { hrefTo } from '../routing/navigation.js';
import { describeCoverage, describeLimit } from '../spend/budgets/describe.js';
import { readBudgets } from '../spend/budgets/read-budgets.js';
import { truncateConcerns, type Concern } from './concern.js';

/** The budgets that have reached their limit, and then those that are near it. */
export async function readBudgetConcerns(freshness: Freshness): Promise<Concern[]> {
  const budgets = await readBudgets(freshness);
  const concerns = budgets.filter(({ state }) => state !== 'ok').map(concernOfBudget);
  return truncateConcerns(concerns, { subject: 'More budgets', href: hrefTo('spend'), status: 'are near or reached' });
}

/** The row leaves out what is spent, because that changes with each call, and calls don't cause a read here. */
function concernOfBudget(budget: BudgetStatus): Concern {
  const common = {
    subject: `Budget ${budget.id}`,
    href: hrefTo('spend'),
    detail: `${describeLimit(budget)}, for ${describeCoverage(budget)}`,
  };
  if (budget.state === 'reached') return { ...common, tone: 'bad', status: 'has reached its limit' };
  return { ...common, tone: 'attention', status: 'is near its limit' };
}
