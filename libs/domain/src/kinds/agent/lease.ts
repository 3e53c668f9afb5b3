import { leaseOf, type Leased, type LeaseEnding } from '../../core/index.js';
import type { AgentChange } from './events.js';
import type { AgentRecord } from './state.js';
import { NEXT } from './states.js';

/** The rules of the lease that a process takes with `attach`, and that makes the process the agent's holder. */
export const agentLease = leaseOf<AgentRecord, AgentChange>({ grantedBy: 'attached', end: endLease, describeLoss });

/**
 * A holder that releases its lease leaves the agent's state as it is. An expiry or a restore also fails the agent,
 * unless the agent is stopped or has failed already.
 */
function endLease({ state: from, lease }: Leased<AgentRecord>, trigger: LeaseEnding): AgentChange {
  const isReleasedByHolder = trigger === 'report';
  const mayFail = NEXT[from].includes('failed');
  if (isReleasedByHolder || !mayFail) return { name: 'detached', data: { trigger } };

  const reason =
    trigger === 'restored'
      ? 'lease voided: the log was restored from a backup'
      : `lease expired: no heartbeat from its holder for ${lease.ttlMs / 1000} s`;
  return { name: 'transitioned', data: { from, to: 'failed', trigger, reason, endsLease: true } };
}

function describeLoss({ id, retired, state }: AgentRecord): string {
  return `That lease does not hold ${id}, which is now ${retired ? 'retired' : state}`;
}
