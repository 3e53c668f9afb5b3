import { readAll, type BudgetStatus } from 'wakeline/browser';
import { client } from '../../api/client.js';
import type { Freshness } from '../../api/freshness.js';

/** A budget's count starts again with each day or month, and no event says so. */
export const NEW_PERIOD_POLL_MS = 60_000;

const STATES_BY_URGENCY: BudgetStatus['state'][] = ['reached', 'near', 'ok'];

/** All budgets with their present sums. Those that are reached come first, and then those that are near. */
export async function readBudgets(freshness: Freshness): Promise<BudgetStatus[]> {
  const { items } = await readAll<BudgetStatus>(client, 'budget', 'list', freshness);
  return items.sort((a, b) => STATES_BY_URGENCY.indexOf(a.state) - STATES_BY_URGENCY.indexOf(b.state));
}
