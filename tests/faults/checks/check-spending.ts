import { toNanoUsd, toUsd } from '@wakeline/domain';
import type { BillEntry, ObservedSpender, StoredEvent, Violation } from '../history.js';
import { groupBy, reporterFor, type ReportViolation } from './stored-events.js';

type Call = ObservedSpender['calls'][number];
/** Whether a budget's account has ever held a call. */
type WasHeld = (call: Call, budget: { id: string }) => boolean;

/**
 * Compares what Wakeline says that each agent has spent through the proxies with the provider's own bill, and the bill
 * with the agent's budgets. Sums are in whole billionths of a dollar, so that they are exact.
 */
export function checkSpending(spenders: readonly ObservedSpender[], log: readonly StoredEvent[]): Violation[] {
  const holds = log.filter(({ event }) => event.type === 'wakeline.account.held.v1');
  const holdNames = new Set(holds.map(({ event: { data } }) => `${String(data.call)} in ${String(data.name)}`));
  const wasHeld: WasHeld = (call, budget) => holdNames.has(`${call.id} in the budget ${budget.id}`);

  const violations: Violation[] = [];
  for (const spender of spenders) {
    const report = reporterFor(spender.id, violations);
    // A call may go out only once each of its budgets holds it, so no other call can explain a part of the bill.
    const admittedCalls = spender.calls.filter((call) => spender.budgets.every((budget) => wasHeld(call, budget)));
    checkCaps(spender, report);
    const uncountedEntries = checkCountedCalls(spender, report);
    checkEstimatedCalls(admittedCalls, uncountedEntries, report);
    checkSums(spender, wasHeld, report);
  }
  return violations;
}

/** The proxies' line in the suite's report. */
export function summarizeSpending(spenders: readonly ObservedSpender[]): string {
  const calls = spenders.flatMap((spender) => spender.calls);
  const outcomes = [...groupBy(calls, ({ outcome }) => outcome ?? 'open')];
  return (
    `${calls.length} proxied calls: ${outcomes.map(([outcome, { length }]) => `${length} ${outcome}`).join(', ')}; ` +
    `${calls.filter(({ estimated }) => estimated).length} with no count. ` +
    `${spenders.filter(({ wasRefused }) => wasRefused).length} of ${spenders.length} agents used a budget up`
  );
}

function checkCaps({ bill, budgets }: ObservedSpender, report: ReportViolation): void {
  const billed = sumOf(bill, costOf);
  const billedTokens = sumOf(bill, ({ inputTokens, outputTokens }) => inputTokens + outputTokens);
  for (const { id, usd = Infinity, tokens = Infinity } of budgets) {
    if (billed > toNanoUsd(usd)) report('cap passed', `the bill is $${toUsd(billed)}, and ${id} allows $${usd}`);
    if (billedTokens > tokens) report('cap passed', `the bill has ${billedTokens} tokens, and ${id} allows ${tokens}`);
  }
}

/** Each call that has a count and a cost must equal one entry of the bill. Returns the entries that are left. */
function checkCountedCalls({ calls, bill }: ObservedSpender, report: ReportViolation): BillEntry[] {
  const entries = new Set(bill);
  for (const call of calls.filter((each) => !each.estimated && costOf(each) > 0)) {
    // An entry names no call if its client never saw the reply.
    const name = bill.some((entry) => entry.call === call.id) ? call.id : undefined;
    const entry = [...entries].find((each) => each.call === name && isSameCharge(each, call));
    if (entry) entries.delete(entry);
    else {
      report('call differs from the bill', `no billed request has the tokens and the $${call.costUsd} of ${call.id}`);
    }
  }
  return [...entries];
}

/** Each entry needs an estimated call of its own that covers it. It takes the call that it names, or the least that do. */
function checkEstimatedCalls(calls: Call[], entries: BillEntry[], report: ReportViolation): void {
  const estimatedCalls = new Set(calls.filter(({ estimated }) => estimated).sort((a, b) => chargeOf(a) - chargeOf(b)));
  const namedFirst = [...entries.filter(({ call }) => call), ...entries.filter(({ call }) => !call)];

  for (const entry of namedFirst) {
    const call = [...estimatedCalls].find(
      (each) => (entry.call ?? each.id) === each.id && chargeOf(each) >= costOf(entry),
    );
    if (call) estimatedCalls.delete(call);
    else report('billed and not recorded', `no call covers the $${entry.costUsd} of ${entry.call ?? 'a request'}`);
  }
}

function checkSums({ calls, spend, budgets }: ObservedSpender, wasHeld: WasHeld, report: ReportViolation): void {
  const cost = sumOf(calls, costOf);
  const charge = sumOf(calls, chargeOf);
  if (costOf(spend) !== cost || chargeOf(spend) !== charge) {
    const expected = `$${toUsd(cost)} and $${toUsd(charge - cost)} unconfirmed`;
    report('spend differs from its calls', `it has $${spend.costUsd} and $${spend.unconfirmedUsd}, for ${expected}`);
  }

  for (const budget of budgets) {
    const { id, spentUsd = NaN, heldUsd } = budget;
    // If a proxy dies before a call has all its holds, the call is lost, and only the budgets that held it count it.
    const countedCalls = calls.filter((call) => call.outcome !== 'lost' || wasHeld(call, budget));
    const expected = sumOf(countedCalls, chargeOf);
    if (toNanoUsd(spentUsd) !== expected) {
      report('budget differs from its calls', `${id} has spent $${spentUsd}, and its calls $${toUsd(expected)}`);
    }
    if (heldUsd !== 0) report('stuck hold', `${id} still holds $${heldUsd}`);
  }
}

function isSameCharge(entry: BillEntry, call: Call): boolean {
  const hasSameTokens = entry.inputTokens === call.inputTokens && entry.outputTokens === call.outputTokens;
  return hasSameTokens && costOf(entry) === costOf(call);
}

function costOf({ costUsd }: { costUsd: number | null }): number {
  return toNanoUsd(costUsd ?? 0);
}

/** What a budget counts: the cost, and for an estimate the rest of the hold too. */
function chargeOf(charged: Pick<Call, 'costUsd' | 'unconfirmedUsd'>): number {
  return costOf(charged) + toNanoUsd(charged.unconfirmedUsd);
}

function sumOf<T>(items: readonly T[], valueOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}
