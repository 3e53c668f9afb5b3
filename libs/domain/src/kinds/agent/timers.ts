import { emit, type Decision, type Timer } from '../../core/index.js';
import type { AgentChange } from './events.js';
import type { AgentRecord } from './state.js';
import { atRest, ORDERS } from './states.js';

const DEFAULT_RETIRE_AFTER_MS = 600_000;

export function timers(agent: AgentRecord): Timer<AgentChange>[] {
  const { order } = agent;
  if (order) return [{ dueMs: Date.parse(order.deadline), decide: () => overdue(agent, order) }];
  if (!retiresByItself(agent)) return [];
  const dueMs = Date.parse(agent.updatedAt) + (agent.retireAfterMs ?? DEFAULT_RETIRE_AFTER_MS);
  return [{ dueMs, decide: () => emit({ name: 'retired', data: { reason: 'ephemeral, and ended' } }) }];
}

function retiresByItself({ ephemeral, retired, lease, state, lostHolder }: AgentRecord): boolean {
  // While a successor waits, retiring would hide that the agent needs attention.
  return Boolean(ephemeral) && !retired && !lease && atRest(state) && !lostHolder?.successor;
}

/** An agent fails only for an order that a holder had and did not carry out. Any other order lapses. */
function overdue(agent: AgentRecord, order: NonNullable<AgentRecord['order']>): Decision<AgentChange> {
  const { state: from, lease } = agent;
  const { verb, lapsesTo } = order;
  if (!lease && !ORDERS[verb].during) return emit({ name: 'lapsed', data: { order: verb } }, order);
  if (lapsesTo) {
    const data = { from, to: lapsesTo.state, trigger: 'order_lapsed', reason: lapsesTo.reason ?? undefined };
    return emit({ name: 'transitioned', data }, order);
  }
  const why = lease ? 'its holder did not carry it out' : 'its holder left before it was carried out';
  const reason = `the order to ${verb} timed out: ${why}`;
  return emit({ name: 'transitioned', data: { from, to: 'failed', trigger: 'order_timeout', reason } }, order);
}
