// How a call ends: by its caller's report, or by the expiry of its lease. An admin can correct its cost afterwards.
import { canonicalJson, defineFact, defineLeaseRules, emit, refuse, unchanged } from '../../core/index.js';
import type { DecisionContext, FactRequest } from '../../core/index.js';
import { readTariff } from '../price/facts.js';
import { costOf, NO_USAGE, type Tariff } from '../price/tariff.js';
import type { CallChange, CallDecision } from './events.js';
import type { CloseCallInput, CorrectCallInput } from './inputs.js';
import type { CallRecord } from './state.js';

/** Nobody knows how much a lost call has written, so its estimate has only its input. */
export const callLease = defineLeaseRules<CallRecord, CallChange>({
  grantedBy: 'opened',
  end({ estimatedInputTokens: inputTokens, tariff }, trigger) {
    const usage = { inputTokens, outputTokens: 0 };
    return { name: 'closed', data: { outcome: 'lost', trigger, usage, cost: costOf(usage, tariff), estimated: true } };
  },
});

/**
 * Ends a call with its caller's report. The command takes no lease, because a caller that got no answer to `open` has
 * none. A report also replaces the estimate for a lost call, whose caller may only have been cut off.
 */
export function close(call: CallRecord, report: CloseCallInput, { role, caller }: DecisionContext): CallDecision {
  if (role === 'operator' && call.openedBy !== caller) {
    return refuse('not_allowed', `Only a worker may close ${call.id}, unless you opened it`, 'forbidden');
  }
  if (!awaitsReport(call)) return unchanged;
  if (call.unposted) return refuseUnposted(call);

  const { usage = NO_USAGE } = report;
  return emit({ name: 'closed', data: { ...report, usage, cost: costOf(usage, call.tariff) } }, call.lease);
}

/** Whether the call is under way, or was lost and still has only its estimate. */
export function awaitsReport({ ending }: CallRecord): boolean {
  return !ending || (ending.outcome === 'lost' && ending.estimated === true);
}

export const presentTariff = defineFact(({ state }: FactRequest<CallRecord, unknown>, reader) =>
  readTariff(reader, state.model, state.tariff),
);

export function correct(
  call: CallRecord,
  { inputTokens, outputTokens }: CorrectCallInput,
  { facts: { tariff } }: DecisionContext<{ tariff: Tariff | undefined }>,
): CallDecision {
  const { id, ending } = call;
  if (!ending) return refuse('call_open', `${id} is under way; correct it once it has ended`);
  if (!hasGoneOut(call)) return refuse('not_sent', `${id} was ${ending.outcome}, so it has no cost`);
  if (call.unposted) return refuseUnposted(call);

  const hasCounts = inputTokens !== undefined && outputTokens !== undefined;
  const usage = hasCounts ? { ...ending.usage, inputTokens, outputTokens } : ending.usage;
  const estimated = hasCounts ? undefined : ending.estimated;
  const isSame =
    canonicalJson([usage, estimated, tariff]) === canonicalJson([ending.usage, ending.estimated, call.tariff]);
  return isSame
    ? unchanged
    : emit({ name: 'corrected', data: { usage, cost: costOf(usage, tariff), estimated, tariff } });
}

export function hasGoneOut({ ending }: CallRecord): boolean {
  return ending?.outcome !== 'refused' && ending?.outcome !== 'withdrawn';
}

function refuseUnposted({ id }: CallRecord): CallDecision {
  return refuse('correction_pending', `An earlier correction of ${id} is on its way; try again shortly`, 'unavailable');
}
