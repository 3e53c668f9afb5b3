// The commands that lifecycle sends to an account on a call's behalf. Each is harmless to repeat, however late.
import { addAmounts, defineFact, emit, loadAllExisting, refuse, unchanged } from '../../core/index.js';
import type { Amount, Decision, DecisionContext, FactRequest, InternalCommand } from '../../core/index.js';
import { CALL, type CallRecord } from '../call/state.js';
import { fitsInto, limitOf, type Cap } from './cap.js';
import { balanceOf, isSameCorrection, type AccountChange, type AccountRecord } from './state.js';

/** The reason with which an account turns a call away. The caller withdraws the call, and may open another. */
export const HOLD_REFUSED = 'hold_refused';

interface HoldRequest {
  call: string;
  cap: Cap;
  amount: Amount;
}

type HoldFacts = { isCallOpen: boolean };

/**
 * A call is read after its account, and the append is conditional on the account. So a late repeat finds either the
 * hold, or a call that has ended, and no call is ever held twice.
 */
const isCallOpen = defineFact(async ({ input }: FactRequest<unknown, HoldRequest>, reader) => {
  const call = await reader.load(CALL, input.call);
  return call?.ending === null;
}, 'state-optional');

function decideHold(
  account: AccountRecord | undefined,
  { call, cap, amount }: HoldRequest,
  { facts }: DecisionContext<HoldFacts>,
): Decision<AccountChange> {
  const { name, period, opening } = cap;
  if (!facts.isCallOpen) return refuse(HOLD_REFUSED, `The call ${call} has ended`);
  if (account && account.period > period) return refuse(HOLD_REFUSED, `A new period of ${name} has begun`);
  if (account?.holds.some((hold) => hold.call === call)) return unchanged;

  const { spent, held } = balanceOf(account, cap);
  if (!fitsInto(addAmounts([spent, held, amount]), limitOf(cap))) {
    return refuse(HOLD_REFUSED, `Other calls hold what is left of ${name}`);
  }
  const beginsPeriod = account?.period !== period;
  return emit({ name: 'held', data: { call, amount, name, period, opening: beginsPeriod ? opening : undefined } });
}

/**
 * Sets an amount aside for a call. This decision alone keeps a cap, since all that a call's `open` reads may be stale.
 */
export const hold: InternalCommand<AccountRecord, HoldRequest, HoldFacts> = {
  verb: 'hold',
  facts: { isCallOpen },
  create: decideHold.bind(null, undefined),
  decide: decideHold,
};

/** Replaces a call's hold with its cost. With no `amount`, the hold becomes an unconfirmed charge. */
export const charge: InternalCommand<AccountRecord, { call: string; amount: Amount | undefined }> = {
  verb: 'charge',
  decide({ holds, unconfirmed }, { call, amount }) {
    const replaceable = amount ? [...holds, ...unconfirmed] : holds;
    return replaceable.some((hold) => hold.call === call)
      ? emit({ name: 'charged', data: { call, amount } })
      : unchanged;
  },
};

interface Adjustment {
  call: string;
  /** The call's revision that has the correction. */
  revision: number;
  cap: Cap;
  difference: Amount;
}

type AdjustFacts = { correctedCalls: CallRecord[] };

const correctedCalls = defineFact(({ state, input }: FactRequest<AccountRecord | undefined, Adjustment>, reader) => {
  const remembered = state?.corrections.map(({ call }) => call) ?? [];
  return loadAllExisting(reader, CALL, [input.call, ...remembered]);
});

function decideAdjustment(
  account: AccountRecord | undefined,
  { cap, ...adjustment }: Adjustment,
  { facts }: DecisionContext<AdjustFacts>,
): Decision<AccountChange> {
  const isPending = ({ call, revision }: AccountRecord['corrections'][number]): boolean =>
    facts.correctedCalls.some(({ id, unposted }) => id === call && unposted?.revision === revision);
  if (!isPending(adjustment)) return unchanged;

  const { name, period, opening } = cap;
  if (!account) {
    return emit({ name: 'adjusted', data: { ...adjustment, posted: [], begins: { name, period, opening } } });
  }

  const isKnown = account.corrections.some((correction) => isSameCorrection(correction, adjustment));
  if (account.period !== period || isKnown) return unchanged;
  const posted = account.corrections.filter((correction) => !isPending(correction));
  return emit({ name: 'adjusted', data: { ...adjustment, posted } });
}

/**
 * Changes what a call was charged. The account remembers the correction for as long as the call's outbox has it, and
 * ignores a correction that has left the outbox.
 */
export const adjust: InternalCommand<AccountRecord, Adjustment, AdjustFacts> = {
  verb: 'adjust',
  facts: { correctedCalls },
  create: decideAdjustment.bind(null, undefined),
  decide: decideAdjustment,
};
