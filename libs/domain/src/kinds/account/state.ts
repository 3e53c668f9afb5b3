// An account's events, its state and its fold.
import { z } from 'zod';
import { addAmounts, Amount, entityIdOf, NOTHING } from '../../core/index.js';
import type { ChangeOf, CloudEvent, KindRef } from '../../core/index.js';
import type { Cap } from './cap.js';

/** Older unconfirmed charges become final, so that the state stays small. */
const MAX_UNCONFIRMED = 1000;

const Correction = z.object({ call: z.string(), revision: z.int() });

const PeriodStart = z.object({ name: z.string(), period: z.string(), opening: Amount.optional() });

export const events = {
  /** A call may go out, and this amount is set aside for it. The first hold of a period begins that period. */
  held: z.object({ call: z.string(), amount: Amount, ...PeriodStart.shape }),
  /** A call's cost took the place of its hold. With no `amount` the cost is unknown, and the whole hold counts. */
  charged: z.object({ call: z.string(), amount: Amount.optional() }),
  /**
   * A call's cost was corrected by this difference. `posted` are earlier corrections that can't be sent again. It has
   * `begins` if the account has had no call yet.
   */
  adjusted: Correction.extend({ difference: Amount, posted: z.array(Correction), begins: PeriodStart.optional() }),
  /** The calls of all holds were found to be under way. */
  checked: z.object({}),
};
export type AccountChange = ChangeOf<typeof events>;

export interface Hold extends Amount {
  call: string;
}

export interface AccountRecord {
  id: string;
  name: string;
  period: string;
  /** The final charges of the period. */
  spent: Amount;
  holds: (Hold & { sinceMs: number })[];
  /** The holds of calls that have ended with no count from their provider. A later count replaces such a hold. */
  unconfirmed: Hold[];
  /** The corrections that a call's outbox may still send again. */
  corrections: z.infer<typeof Correction>[];
  checkedMs: number;
  createdAt: string;
  revision: number;
}

export const ACCOUNT: KindRef<AccountRecord, AccountChange> = { name: 'account' };

/** An account's sums for one period. `spent` includes `unconfirmed`. */
export interface Balance {
  spent: Amount;
  unconfirmed: Amount;
  held: Amount;
  holdCount: number;
}

export function balanceOf(account: AccountRecord | undefined, cap: Pick<Cap, 'period' | 'opening'>): Balance {
  if (account?.period !== cap.period) {
    return { spent: cap.opening ?? NOTHING, unconfirmed: NOTHING, held: NOTHING, holdCount: 0 };
  }
  const unconfirmed = addAmounts(account.unconfirmed);
  const spent = addAmounts([account.spent, unconfirmed]);
  return { spent, unconfirmed, held: addAmounts(account.holds), holdCount: account.holds.length };
}

export function fold(before: AccountRecord | undefined, change: AccountChange, event: CloudEvent): AccountRecord {
  const { name, data } = change;
  const { revision } = event;
  const timeMs = Date.parse(event.time);
  if (name === 'held') {
    const account = before?.period === data.period ? before : beginPeriod(before, data, event);
    return { ...account, revision, holds: [...account.holds, { call: data.call, ...data.amount, sinceMs: timeMs }] };
  }

  const account = name === 'adjusted' && data.begins ? beginPeriod(before, data.begins, event) : before;
  if (!account) throw new Error(`${event.source} has an event before its first period`);
  if (name === 'checked') return { ...account, revision, checkedMs: timeMs };
  if (name === 'charged') return { ...applyCharge(account, data), revision };

  const unposted = account.corrections.filter((kept) => !data.posted.some((posted) => isSameCorrection(posted, kept)));
  const corrections = [...unposted, { call: data.call, revision: data.revision }];
  return { ...account, revision, corrections, spent: addAmounts([account.spent, data.difference]) };
}

export function isSameCorrection(a: z.infer<typeof Correction>, b: z.infer<typeof Correction>): boolean {
  return a.call === b.call && a.revision === b.revision;
}

/** A call counts in the period in which it began, so the holds of the earlier period end with that period. */
function beginPeriod(
  before: AccountRecord | undefined,
  { name, period, opening = NOTHING }: z.infer<typeof PeriodStart>,
  event: CloudEvent,
): AccountRecord {
  const empty = { holds: [], unconfirmed: [], corrections: [], checkedMs: 0, revision: 0 };
  return { id: entityIdOf(event), name, period, spent: opening, createdAt: before?.createdAt ?? event.time, ...empty };
}

function applyCharge(account: AccountRecord, { call, amount }: z.infer<typeof events.charged>): AccountRecord {
  const isOfOtherCall = (hold: Hold): boolean => hold.call !== call;
  const holds = account.holds.filter(isOfOtherCall);
  if (amount) {
    const unconfirmed = account.unconfirmed.filter(isOfOtherCall);
    return { ...account, holds, unconfirmed, spent: addAmounts([account.spent, amount]) };
  }

  const { nanoUsd, tokens } = account.holds.find((hold) => hold.call === call) ?? NOTHING;
  const unconfirmed = [...account.unconfirmed, { call, nanoUsd, tokens }];
  const oldest = unconfirmed.splice(0, Math.max(0, unconfirmed.length - MAX_UNCONFIRMED));
  return { ...account, holds, unconfirmed, spent: addAmounts([account.spent, ...oldest]) };
}
