// Takes a call's cost to its accounts: the first cost at once, and each correction through the call's outbox.
import { addAmounts, emit, ignoreError, subtractAmount, unchanged } from '../../core/index.js';
import type { Amount, Effects, Outbox, OutboxItem } from '../../core/index.js';
import type { Cap } from '../account/cap.js';
import { adjust, charge } from '../account/commands.js';
import { ACCOUNT, balanceOf } from '../account/state.js';
import { notify, type BudgetReport } from '../budget/decisions.js';
import { BUDGET, capOfBudget, usedFractionOf } from '../budget/state.js';
import type { Charge } from './events.js';
import { selects } from './scope.js';
import { accountChargeOf, postedChargeOf, unconfirmedOf, type CallRecord } from './state.js';

/** If a crash interrupts this, each account's own timer makes the charge. */
export async function chargeAccounts(call: CallRecord, effects: Effects): Promise<void> {
  await Promise.all(call.holds.map(({ cap }) => chargeAccount(call, cap, postedChargeOf(call, cap.isHard), effects)));
}

/** An account does not exist if its first call was withdrawn before its hold. */
async function chargeAccount(
  { id }: CallRecord,
  cap: Cap,
  amount: Amount | undefined,
  effects: Effects,
): Promise<void> {
  const result = await effects.send(ACCOUNT, cap.account, charge, { call: id, amount }).catch(ignoreError('not_found'));
  if (result) await notifyBudget({ cap, spent: balanceOf(result.state, cap).spent, hasRefusedCall: false }, effects);
}

/** Sends a budget the report, unless the cached budget shows that no notice can be due. */
export async function notifyBudget({ cap, spent, hasRefusedCall }: BudgetReport, effects: Effects): Promise<void> {
  if (cap.budget === undefined) return;
  const budget = effects.cachedState(BUDGET, cap.budget);
  const usedPercent = hasRefusedCall ? 100 : 100 * usedFractionOf(spent, cap.limit);
  const lastNotice = budget?.notice?.period === cap.period ? budget.notice.name : undefined;
  const duePercent = lastNotice === 'neared' ? 100 : (budget?.terms.warnAt ?? 0);
  if (lastNotice === 'reached' || usedPercent < duePercent) return;
  await effects.send(BUDGET, cap.budget, notify, { cap, spent, hasRefusedCall });
}

type Posting = OutboxItem & { revision: number };

export const correctionOutbox: Outbox<CallRecord, Posting, Pick<Posting, 'revision'>> = {
  pendingItems({ unposted, updatedAt }) {
    if (!unposted) return [];
    return [{ key: String(unposted.revision), revision: unposted.revision, dueMs: Date.parse(updatedAt) }];
  },
  async deliver({ revision }, call, effects) {
    await Promise.all(call.holds.map(({ cap }) => postCorrection(call, cap, revision, effects)));
    await postToLaterBudgets(call, revision, effects);
    return { revision };
  },
  settle: ({ unposted }, { revision }) =>
    unposted?.revision === revision ? emit({ name: 'posted', data: {} }) : unchanged,
};

async function postCorrection(call: CallRecord, cap: Cap, revision: number, effects: Effects): Promise<void> {
  const before = postedChargeOf(call, cap.isHard);
  const after = call.ending ? accountChargeOf(call.ending, cap.isHard) : undefined;
  // An account that has only the call's hold can take the new cost directly.
  await chargeAccount(call, cap, before ?? after, effects);
  if (!before) return;

  const difference = subtractAmount(after ?? before, before);
  await effects.send(ACCOUNT, cap.account, adjust, { call: call.id, revision, cap, difference });
}

/** A budget that was set between a call's end and its correction has begun with the call's old cost. */
async function postToLaterBudgets(call: CallRecord, revision: number, effects: Effects): Promise<void> {
  const { id, holds, ending, unposted, startedAt, updatedAt } = call;
  if (!ending || !unposted) return;
  const countedFor = (charge: Charge): Amount => addAmounts([charge.cost, unconfirmedOf({ holds, ending: charge })]);
  const difference = subtractAmount(countedFor(ending), countedFor(unposted.before));

  for (const budget of await effects.loadAll(BUDGET)) {
    const cap = capOfBudget(budget, Date.parse(startedAt));
    const isInOpening = cap.opening !== undefined && ending.at <= budget.countedAt && budget.countedAt <= updatedAt;
    const hasHeldCall = holds.some((hold) => hold.cap.account === cap.account);
    if (budget.isRemoved || hasHeldCall || !isInOpening || !selects(budget.terms, call)) continue;
    await effects.send(ACCOUNT, cap.account, adjust, { call: id, revision, cap, difference });
  }
}
