import { leaseOf, type Leased, type LeaseEnding } from '../../core/index.js';
import type { AgentChange } from './events.js';
import type { AgentRecord } from './state.js';
import { NEXT } from './states.js';

/** An agent that loses its holder fails, unless it is in a state from which it can't. */
function end({ state: from, lease }: Leased<AgentRecord>, trigger: LeaseEnding): AgentChange {
  if (trigger === 'report' || !NEXT[from].includes('failed')) return { name: 'detached', data: { trigger } };
  const reason =
    trigger === 'restored'
      ? 'lease voided: the log was restored from a backup'
      : `lease expired: no heartbeat from its holder for ${lease.ttlMs / 1000} s`;
  return { name: 'transitioned', data: { from, to: 'failed', trigger, reason, endsLease: true } };
}

function describeLoss({ id, retired, state }: AgentRecord): string {
  return `That lease does not hold ${id}, which is now ${retired ? 'retired' : state}`;
}

export const agentLease = leaseOf<AgentRecord, AgentChange>({ grantedBy: 'attached', end, describeLoss });
