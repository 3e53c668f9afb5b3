import { emit, unchanged, type Context, type Decision, type Expiry, type Watch } from '../../core/kind.js';
import type { AgentChange } from './events.js';
import type { AgentRecord } from './state.js';
import { atRest, NEXT, ORDERS } from './states.js';

const DEFAULT_RETIRE_AFTER_MS = 600_000;

export function watch(agent: AgentRecord): Watch {
  const { lease } = agent;
  return { dueMs: dueMs(agent), lease: lease && { id: lease.id, ttlMs: lease.ttlMs, via: lease.via } };
}

function dueMs(agent: AgentRecord): number | null {
  if (agent.order) return Date.parse(agent.order.deadline);
  if (!agent.ephemeral || agent.retired || agent.lease || !atRest(agent.state)) return null;
  // Retiring would hide that the agent needs attention.
  if (agent.lostHolder?.successor) return null;
  return Date.parse(agent.updatedAt) + (agent.retireAfterMs ?? DEFAULT_RETIRE_AFTER_MS);
}

/** The sweeper reads views, which may be behind, so everything that it claims is checked again here. */
export function expire(agent: AgentRecord, silent: Expiry, { nowMs }: Context): Decision<AgentChange> {
  const { state: from, lease, order } = agent;
  if (silent.lease !== undefined) {
    if (lease?.id !== silent.lease) return unchanged;
    const { restore } = silent;
    const [trigger, cause] = restore ? ['restored', restore] : ['lease_expired', lease];
    if (!NEXT[from].includes('failed')) return emit({ name: 'detached', data: { trigger } }, cause);
    const reason = restore
      ? 'lease voided: the log was restored from a backup'
      : `lease expired: no heartbeat from its holder for ${lease.ttlMs / 1000} s`;
    return emit({ name: 'transitioned', data: { from, to: 'failed', trigger, reason, endsLease: true } }, cause);
  }
  if ((dueMs(agent) ?? Infinity) > nowMs) return unchanged;
  if (!order) return emit({ name: 'retired', data: { reason: 'ephemeral, and ended' } });
  return overdue(agent, order);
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
