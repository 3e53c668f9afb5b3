// A call's `close` charges its accounts at once. These timers end the holds that were missed: those of a call whose
// lease expired, and those that a crash of lifecycle left behind.
import { defineFact, emit, emitAll, loadAllExisting } from '../../core/index.js';
import type { Decision, DecisionContext, DomainReader, FactRequest, Timer } from '../../core/index.js';
import { CALL, postedChargeOf, type CallRecord } from '../call/state.js';
import type { AccountChange, AccountRecord } from './state.js';

const CHECK_EVERY_MS = 10_000;
/** A decision may give no more events than this. The timer stays due while holds are left to end. */
const MAX_CHARGES_AT_ONCE = 16;
const CALLS_READ_AT_ONCE = 64;

type TimerFacts = { endedCalls: CallRecord[] };

export const timerFacts = { endedCalls: defineFact(readEndedCalls) };

/** It stops at as many calls as one decision can charge, so a thousand lost calls are not all read in each round. */
async function readEndedCalls(
  { state }: FactRequest<AccountRecord, unknown>,
  reader: DomainReader,
): Promise<CallRecord[]> {
  const heldIds = state.holds.map(({ call }) => call);
  const endedCalls: CallRecord[] = [];
  for (let from = 0; from < heldIds.length && endedCalls.length < MAX_CHARGES_AT_ONCE; from += CALLS_READ_AT_ONCE) {
    const calls = await loadAllExisting(reader, CALL, heldIds.slice(from, from + CALLS_READ_AT_ONCE));
    endedCalls.push(...calls.filter(({ ending }) => ending !== null));
  }
  return endedCalls.slice(0, MAX_CHARGES_AT_ONCE);
}

export function timers(account: AccountRecord): Timer<AccountChange, TimerFacts>[] {
  const [oldest] = account.holds;
  if (!oldest) return [];
  const dueMs = Math.max(oldest.sinceMs, account.checkedMs) + CHECK_EVERY_MS;
  return [{ dueMs, decide: (context) => chargeEndedCalls(account, context) }];
}

function chargeEndedCalls({ id }: AccountRecord, { facts }: DecisionContext<TimerFacts>): Decision<AccountChange> {
  const [first, ...rest] = facts.endedCalls.map((call): AccountChange => {
    const isHard = call.holds.some(({ cap }) => cap.account === id && cap.isHard);
    return { name: 'charged', data: { call: call.id, amount: postedChargeOf(call, isHard) } };
  });
  return first ? emitAll([first, ...rest]) : emit({ name: 'checked', data: {} });
}
