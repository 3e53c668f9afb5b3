import { emit, type Timer } from '../../core/index.js';
import type { AgentChange, AgentDecision } from './events.js';
import type { AgentRecord, OpenOrder } from './state.js';
import { atRest, ORDERS } from './states.js';

const DEFAULT_RETIRE_AFTER_MS = 600_000;

/**
 * The decisions that an agent schedules for later: the deadline of its open order, or an ephemeral agent's retirement.
 */
export function timers(agent: AgentRecord): Timer<AgentChange>[] {
  const { order } = agent;
  if (order) return [{ dueMs: Date.parse(order.deadline), decide: () => decideOverdueOrder(agent, order) }];

  if (!shouldRetireByItself(agent)) return [];
  const dueMs = Date.parse(agent.updatedAt) + (agent.retireAfterMs ?? DEFAULT_RETIRE_AFTER_MS);
  return [{ dueMs, decide: () => emit({ name: 'retired', data: { reason: 'ephemeral, and ended' } }) }];
}

function shouldRetireByItself({ ephemeral, retired, lease, state, lostHolder }: AgentRecord): boolean {
  // While a successor waits, retiring would hide that the agent needs attention.
  return Boolean(ephemeral) && !retired && !lease && atRest(state) && !lostHolder?.successor;
}

/** An agent fails only for an order that a holder had and did not carry out. Any other order lapses, and is undone. */
function decideOverdueOrder({ state: from, lease }: AgentRecord, order: OpenOrder): AgentDecision {
  const { verb, lapsesTo } = order;

  // A pause or a resume has not changed the agent's state, so there is no transition to undo.
  const hasChangedState = ORDERS[verb].during !== undefined;
  if (!lease && !hasChangedState) return emit({ name: 'lapsed', data: { order: verb } }, order);

  // `lapsesTo` is set only while no process has held the agent since the order was given.
  if (lapsesTo) {
    const data = { from, to: lapsesTo.state, trigger: 'order_lapsed', reason: lapsesTo.reason ?? undefined };
    return emit({ name: 'transitioned', data }, order);
  }

  const cause = lease ? 'its holder did not carry it out' : 'its holder left before it was carried out';
  const reason = `the order to ${verb} timed out: ${cause}`;
  return emit({ name: 'transitioned', data: { from, to: 'failed', trigger: 'order_timeout', reason } }, order);
}
