// A call's state and its fold.
import { entityIdOf, leaseGrantedBy, NOTHING } from '../../core/index.js';
import type { Amount, CloudEvent, ErasureStatus, KindRef, Lease } from '../../core/index.js';
import { NO_USAGE } from '../price/tariff.js';
import type { CallChange, CallData, CallOutcome, CallRequest, Charge, CostCaveats } from './events.js';

export interface CallEnding extends Omit<CallData<'closed'>, 'outcome'> {
  outcome: CallOutcome;
  /** When the call first ended. A correction keeps this time. */
  at: string;
  refusal?: Pick<CallData<'refused'>, 'reason' | 'message'>;
}

type CallStatus = { lease: Lease; ending: null } | { lease: null; ending: CallEnding };

interface CallDetails
  extends CallRequest, Pick<CallData<'opened'>, 'tariff' | 'holds' | 'maxOutputTokens' | 'limitedBy'> {
  id: string;
  estimatedInputTokens: number;
  /** The caller that opened the call: the proxy or a worker. */
  openedBy: string;
  /** While the accounts lack a correction: the charge that they have, and the revision of the correction. */
  unposted: { before: Charge; revision: number } | null;
  /** Set once the call is deleted. It then has no holds and no tariff, from which the caveats would follow. */
  erasure?: CostCaveats & { status: ErasureStatus };
  startedAt: string;
  updatedAt: string;
  revision: number;
}

export type CallRecord = CallDetails & CallStatus;

export const CALL: KindRef<CallRecord, CallChange> = { name: 'call' };

export function fold(before: CallRecord | undefined, { name, data }: CallChange, event: CloudEvent): CallRecord {
  const lastUpdate = { updatedAt: event.time, revision: event.revision };
  const origin = { id: entityIdOf(event), openedBy: event.authid ?? '', startedAt: event.time, unposted: null };
  if (name === 'opened') {
    const { ttlMs, via, ...request } = data;
    return { ...request, ...origin, ...lastUpdate, lease: leaseGrantedBy(event, { ttlMs, via }), ending: null };
  }
  if (name === 'refused') {
    const { reason, message, ...request } = data;
    const ending = {
      outcome: 'refused',
      usage: NO_USAGE,
      cost: NOTHING,
      refusal: { reason, message },
      at: event.time,
    } as const;
    return { ...request, ...origin, ...lastUpdate, holds: [], estimatedInputTokens: 0, lease: null, ending };
  }

  if (name === 'deleted') return deletedState(data, event);

  if (!before) throw new Error(`${event.source} has an event before it was opened`);
  const call = { ...before, ...lastUpdate };
  if (name === 'erased') return { ...call, erasure: { ...caveatsOf(call), status: 'done' } };
  if (name === 'posted') return { ...call, unposted: null };
  if (name === 'closed') return withEnding(call, { ...data, at: call.ending?.at ?? event.time });

  if (!call.ending) throw new Error(`${event.source} was corrected while it was open`);
  const { tariff, usage, cost, estimated } = data;
  return withEnding({ ...call, tariff }, { ...call.ending, usage, cost, estimated });
}

/** The tombstone alone must give the state, since the events before it may have been erased. */
function deletedState(data: CallData<'deleted'>, event: CloudEvent): CallRecord {
  const { outcome, usage, cost, estimated, unconfirmed, isUnpriced, ...kept } = data;
  const blank = { provider: '', operation: '', openedBy: '', holds: [], estimatedInputTokens: 0, unposted: null };
  return {
    id: entityIdOf(event),
    ...kept,
    ...blank,
    lease: null,
    ending: { outcome, usage, cost, estimated, at: kept.startedAt },
    erasure: { status: 'owed', unconfirmed, isUnpriced },
    updatedAt: event.time,
    revision: event.revision,
  };
}

/** An ending that replaces an earlier ending must still be posted to the accounts. */
function withEnding(call: CallRecord, ending: CallEnding): CallRecord {
  const earlier = call.ending;
  const before = earlier && { usage: earlier.usage, cost: earlier.cost, estimated: earlier.estimated };
  return { ...call, lease: null, ending, unposted: before && { before, revision: call.revision } };
}

/** What an account charges. A hard cap can't rest on an estimate, so it gets no amount, and counts its whole hold. */
export function accountChargeOf({ cost, estimated }: Charge, isHard: boolean): Amount | undefined {
  return isHard && estimated ? undefined : cost;
}

/** What an account charges for a call that has ended, apart from a correction that is still on its way. */
export function postedChargeOf({ ending, unposted }: CallRecord, isHard: boolean): Amount | undefined {
  const charge = unposted?.before ?? ending;
  return charge ? accountChargeOf(charge, isHard) : undefined;
}

/** What hard caps count for a call beyond its cost, because that cost is only an estimate. */
export function unconfirmedOf({ ending, holds }: Pick<CallRecord, 'holds'> & { ending: Charge | null }): Amount {
  const hold = holds.find(({ cap }) => cap.isHard)?.amount;
  if (!hold || !ending?.estimated) return NOTHING;
  const { nanoUsd, tokens } = ending.cost;
  return { nanoUsd: Math.max(0, hold.nanoUsd - nanoUsd), tokens: Math.max(0, hold.tokens - tokens) };
}

export function caveatsOf(call: CallRecord): CostCaveats {
  const { erasure, tariff, ending } = call;
  if (erasure) return { unconfirmed: erasure.unconfirmed, isUnpriced: erasure.isUnpriced };
  return { unconfirmed: unconfirmedOf(call), isUnpriced: !tariff && Boolean(ending?.cost.tokens) };
}
