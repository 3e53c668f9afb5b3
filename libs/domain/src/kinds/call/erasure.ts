import { defineFact, emit, loadAllExisting, refuse } from '../../core/index.js';
import type { DecisionContext, Erasure, FactRequest } from '../../core/index.js';
import { ACCOUNT } from '../account/state.js';
import { awaitsReport } from './close.js';
import type { CallDecision } from './events.js';
import { CallScope } from './scope.js';
import { caveatsOf, type CallRecord } from './state.js';

export const callErasure: Erasure<CallRecord> = {
  tombstone: 'deleted',
  statusOf: ({ erasure }) => erasure?.status ?? null,
  isHiddenByView: true,
  // A lost call's true cost may still come, and an erased call could not take it.
  retention: { verb: 'delete', finishedAt: (call) => (awaitsReport(call) ? null : call.updatedAt) },
};

/** An account that still holds a call needs the call's own holds to charge it, and a tombstone has none. */
export const isStillHeld = defineFact(async ({ id, state }: FactRequest<CallRecord, unknown>, reader) => {
  const accountIds = state.holds.map(({ cap }) => cap.account);
  const accounts = await loadAllExisting(reader, ACCOUNT, accountIds);
  return accounts.some(({ holds }) => holds.some(({ call }) => call === id));
});

export function deleteCall(
  call: CallRecord,
  _input: unknown,
  { facts }: DecisionContext<{ isStillHeld: boolean }>,
): CallDecision {
  const { id, model, startedAt, ending } = call;
  if (!ending) return refuse('not_finished', `${id} is under way; delete it once it has ended`);
  if (call.unposted || facts.isStillHeld) {
    return refuse('not_finished', `The cost of ${id} is on its way to its budgets; try again shortly`);
  }

  const { outcome, usage, cost, estimated } = ending;
  // Parsing leaves out every field that is not a part of the scope.
  const scope = CallScope.parse(call);
  const spending = { usage, cost, estimated, ...caveatsOf(call) };
  return emit({ name: 'deleted', data: { ...scope, model, startedAt, outcome, ...spending } });
}
