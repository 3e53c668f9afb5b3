// Keeps two copies of one agent from running at once. When a lease ends without its holder's consent, the holder's
// program may still be running, so the agent remembers a "lost holder". The next process that wants the agent,
// the "successor", must wait until the lost holder is known to be gone.
import type { z } from 'zod';
import { emit, quote, refuse, unchanged, type Refusal } from '../../core/index.js';
import type { AgentDecision } from './events.js';
import type { AttachAgentInput, ReleaseAgentInput, WaitForLostHolderInput } from './inputs.js';
import type { AgentRecord, LostHolder } from './state.js';

type AgentLease = NonNullable<AgentRecord['lease']>;

/**
 * What to remember about a holder whose lease has ended without its consent.
 * Returns undefined for a holder that named no host and did not promise to freeze:
 * no successor waits for such a holder.
 */
export function lostHolderOf(lease: AgentLease, reason: string | null, leaseEndedAt: string): LostHolder | undefined {
  const { id, holder, host, lock, whenCutOff, ttlMs } = lease;
  const lostHolder = { lease: id, holder, host, lock, reason, isReleased: false };
  if (whenCutOff === 'freeze') {
    // A heartbeat may have been answered just before the lease ended, and the holder trusts that answer for one TTL.
    const frozenBy = new Date(Date.parse(leaseEndedAt) + ttlMs).toISOString();
    return { ...lostHolder, frozenBy };
  }
  return host === undefined ? undefined : lostHolder;
}

/** Refuses an `attach` that could start a second copy of the agent. */
export function refuseIfLostHolderMayRun(
  { id, lostHolder }: AgentRecord,
  input: z.output<typeof AttachAgentInput>,
  nowMs: number,
): Refusal | null {
  // With `replaces`, the successor reports that it has found the lost holder gone.
  if (!lostHolder || input.replaces === lostHolder.lease) return null;

  const { frozenBy } = lostHolder;
  if (frozenBy) {
    // This wait lasts at most one TTL, so neither a release nor a takeover is worth the risk of shortening it.
    if (nowMs >= Date.parse(frozenBy)) return null;
    const detail = `${describeHolder(lostHolder)} has lost its lease on ${id}, and is frozen by ${frozenBy}`;
    return refuse('holder_may_run', detail);
  }

  // A successor that can check the lost holder's lock must do so, even after a release or with `takeOver`.
  const mayCheckLock = lostHolder.lock !== undefined && input.lock !== undefined && input.host === lostHolder.host;
  const isDeclaredGone = lostHolder.isReleased || input.takeOver === true;
  if (isDeclaredGone && !mayCheckLock) return null;
  return refuse('holder_may_run', whySuccessorWaits(id, lostHolder, false));
}

/** Decides `wait`: records that a successor is waiting, so that operators can see that the agent needs attention. */
export function recordWaitingSuccessor(
  { lostHolder }: AgentRecord,
  { lease, ...successor }: z.output<typeof WaitForLostHolderInput>,
): AgentDecision {
  if (lostHolder?.lease !== lease) return unchanged;
  // After a release, only a lock that is still held keeps a successor waiting.
  if (lostHolder.isReleased && !successor.seesLock) return unchanged;
  // A successor that is restarted again and again must not fill the history. A successor that waits for a different
  // cause is recorded, though, because the operator's remedy differs.
  if (lostHolder.successor?.seesLock === successor.seesLock) return unchanged;
  return emit({ name: 'waited', data: successor });
}

/** Decides `release`: records an operator's word that the lost holder is gone. */
export function releaseLostHolder(
  agent: AgentRecord,
  { lease, reason }: z.output<typeof ReleaseAgentInput>,
): AgentDecision {
  const { id, lostHolder } = agent;
  if (agent.lease) {
    return refuse(
      'lease_held',
      `${id} still has a holder; only a lease that has expired or was ended by force can be released`,
    );
  }
  if (!lostHolder || lostHolder.isReleased) return unchanged;
  if (lease !== undefined && lease !== lostHolder.lease) {
    return refuse('state_mismatch', `${id} has lost another holder since that lease: ${describeHolder(lostHolder)}`);
  }
  return emit({ name: 'released', data: { reason } });
}

/**
 * For the fold: the fields that change when an agent's lost holder is set or cleared.
 * While a successor waits, the agent's `reason` also explains the wait, and `lostHolder.reason` keeps the plain reason.
 */
export function lostHolderFields(agent: AgentRecord, lostHolder: LostHolder | undefined): Partial<AgentRecord> {
  if (!lostHolder?.successor) return { lostHolder, reason: reasonForState(agent) };

  const waitReason = whySuccessorWaits(agent.id, lostHolder, lostHolder.successor.seesLock);
  return { lostHolder, reason: lostHolder.reason ? `${lostHolder.reason}. ${waitReason}` : waitReason };
}

/** Why the agent is in its state, without the explanation of why a successor waits. */
export function reasonForState({ reason, lostHolder }: AgentRecord): string | null {
  return lostHolder?.successor ? lostHolder.reason : reason;
}

/** Explains why a successor can't start, and what to do. `seesLock` means that the lost holder's lock is still held. */
export function whySuccessorWaits(id: string, lostHolder: LostHolder, seesLock: boolean): string {
  const holder = describeHolder(lostHolder);
  const onHost = `on the host ${quote(lostHolder.host ?? '')}`;
  if (seesLock) {
    return `${holder} or its program still runs ${onHost}, and holds its lock. A successor starts once that has ended`;
  }
  return (
    `${holder} may be cut off and still running ${id} ${onHost}, so a successor waits. If it is gone, ` +
    `run \`wakeline agent release ${id}\`, or start the successor with --take-over`
  );
}

function describeHolder({ holder }: LostHolder): string {
  return holder === undefined ? 'The last holder' : `The holder ${quote(holder)}`;
}
