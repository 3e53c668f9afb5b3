import type { z } from 'zod';
import { emit, quote, refuse, unchanged, type Decision, type Refusal } from '../../core/index.js';
import type { AgentChange } from './events.js';
import type { Attach, Release, Wait } from './inputs.js';
import type { AgentRecord, LostHolder } from './state.js';

type Lease = NonNullable<AgentRecord['lease']>;

/** What to remember of a holder whose lease has ended. No successor waits for one that names no host and does not freeze. */
export function lostHolderOf(lease: Lease, reason: string | null, time: string): LostHolder | undefined {
  const { id, holder, host, lock, whenCutOff, ttlMs } = lease;
  const lost = { lease: id, holder, host, lock, reason, isReleased: false };
  // A heartbeat may have been answered just before the lease ended, and that answer is good for up to a term.
  if (whenCutOff === 'freeze') return { ...lost, frozenBy: new Date(Date.parse(time) + ttlMs).toISOString() };
  return host === undefined ? undefined : lost;
}

/** Refuses a lease that could start a second copy of the agent. */
export function ifLostHolderMayRun(agent: AgentRecord, input: z.output<typeof Attach>, nowMs: number): Refusal | null {
  const { id, lostHolder: lost } = agent;
  if (!lost || input.replaces === lost.lease) return null;
  if (lost.frozenBy) {
    // The wait is at most one term, so neither a release nor a takeover is worth the risk of cutting it short.
    if (nowMs >= Date.parse(lost.frozenBy)) return null;
    return refuse('holder_may_run', `${nameOf(lost)} has lost its lease on ${id}, and is frozen by ${lost.frozenBy}`);
  }
  // A successor that can look at the lock must do so, whatever anyone has said.
  const mayCheckLock = lost.lock !== undefined && input.lock !== undefined && input.host === lost.host;
  const isSaidToBeGone = lost.isReleased || input.takeOver === true;
  return isSaidToBeGone && !mayCheckLock ? null : refuse('holder_may_run', whySuccessorWaits(id, lost, false));
}

export function wait({ lostHolder: lost }: AgentRecord, input: z.output<typeof Wait>): Decision<AgentChange> {
  const { lease, ...successor } = input;
  if (lost?.lease !== lease || (lost.isReleased && !successor.seesLock)) return unchanged;
  // A successor that is restarted again and again must not fill the history. One that waits for another cause is
  // recorded, because its way out differs.
  if (lost.successor?.seesLock === successor.seesLock) return unchanged;
  return emit({ name: 'waited', data: successor });
}

export function release(agent: AgentRecord, { lease, reason }: z.output<typeof Release>): Decision<AgentChange> {
  const { id, lostHolder: lost } = agent;
  if (agent.lease) {
    return refuse('lease_held', `${id} still has a holder; a lease that ends by silence or by force can be released`);
  }
  if (!lost || lost.isReleased) return unchanged;
  if (lease !== undefined && lease !== lost.lease) {
    return refuse('state_mismatch', `${id} has lost another holder since that lease: ${nameOf(lost)}`);
  }
  return emit({ name: 'released', data: { reason } });
}

/** The agent once its lost holder has changed. While a successor waits, the agent's reason says why. */
export function withLostHolder(agent: AgentRecord, lostHolder: LostHolder | undefined): Partial<AgentRecord> {
  if (lostHolder?.successor) {
    const why = whySuccessorWaits(agent.id, lostHolder, lostHolder.successor.seesLock);
    return { lostHolder, reason: [lostHolder.reason, why].filter(Boolean).join('. ') };
  }
  return { lostHolder, reason: ownReason(agent) };
}

/** Why the agent came to its state, without why a successor waits. */
export function ownReason({ reason, lostHolder }: AgentRecord): string | null {
  return lostHolder?.successor ? lostHolder.reason : reason;
}

/** Why a successor can't start, and the way out. */
export function whySuccessorWaits(id: string, lost: LostHolder, seesLock: boolean): string {
  const where = `on the host ${quote(lost.host ?? '')}`;
  if (seesLock) {
    return `${nameOf(lost)} or its program still runs ${where}, and holds its lock. A successor starts once that has ended`;
  }
  return (
    `${nameOf(lost)} may be cut off and still running ${id} ${where}, so a successor waits. If it is gone, ` +
    `run \`wakeline agent release ${id}\`, or start the successor with --take-over`
  );
}

function nameOf({ holder }: LostHolder): string {
  return holder === undefined ? 'The last holder' : `The holder ${quote(holder)}`;
}
