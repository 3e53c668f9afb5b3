// The command `open`: it finds a call's caps, plans the reservation, and has each cap's account set its amount aside.
import { defineFact, emit, refuse, refuseErasedId, unchanged, WakelineError } from '../../core/index.js';
import type { CommandResult, DecisionContext, DomainReader, Effects, FactRequest, Refusal } from '../../core/index.js';
import type { Cap } from '../account/cap.js';
import { hold, HOLD_REFUSED } from '../account/commands.js';
import { ACCOUNT, balanceOf, type AccountRecord } from '../account/state.js';
import { BUDGET, capOfBudget } from '../budget/state.js';
import { mayHaveOwner } from '../agent/ownership.js';
import { readTariff } from '../price/facts.js';
import type { Tariff } from '../price/tariff.js';
import { ownPool } from '../run/own-pool.js';
import { RUN } from '../run/state.js';
import type { CallDecision } from './events.js';
import type { OpenCallInput } from './inputs.js';
import { notifyBudget } from './posting.js';
import { readCallRights } from './principal.js';
import {
  BUDGET_BUSY,
  hasFullOutput,
  planReservation,
  type CapRefusal,
  type PricedDemand,
  type Reservation,
} from './reservation.js';
import { selects, type CallScope } from './scope.js';
import type { CallRecord } from './state.js';

export interface Admission {
  scope: CallScope;
  tariff: Tariff | undefined;
  verdict: Reservation | CapRefusal | Refusal;
}

const FORBIDDING_REASONS = ['agent_halted', 'lease_lost'];

export type OpenFacts = { admission: Admission; runsOwnWorker: string | undefined };
type OpenRequest = FactRequest<unknown, OpenCallInput>;

export const openFacts = {
  admission: defineFact(readAdmission, 'on-arrival'),
  /** For a run that `wakeline run FILE` executes: the operator who started it, and who acts as its worker. */
  runsOwnWorker: defineFact(async ({ input }: OpenRequest, reader) => {
    if (!('run' in input.for)) return undefined;
    const run = reader.cachedState(RUN, input.for.run) ?? (await reader.load(RUN, input.for.run));
    return run && run.pool === ownPool(run.id) ? run.startedBy : undefined;
  }, 'on-arrival'),
};

async function readAdmission({ input, nowMs }: OpenRequest, reader: DomainReader): Promise<Admission> {
  const [{ scope, ownCaps, refusal }, budgets, tariff] = await Promise.all([
    readCallRights(input.for, reader, nowMs),
    reader.loadAll(BUDGET),
    readTariff(reader, input.model, input.tariff),
  ]);
  if (refusal) return { scope, tariff, verdict: refusal };

  const covering = budgets.filter(({ isRemoved, terms }) => !isRemoved && selects(terms, scope));
  const caps = [...ownCaps, ...covering.map((budget) => capOfBudget(budget, nowMs))];
  return { scope, tariff, verdict: await readPlan({ ...input.demand, model: input.model, tariff }, caps, reader) };
}

/**
 * A busy account changes with every call, and its hold is decided again in any case. So the cached accounts are enough
 * for a call that they leave plenty of room for. Any other plan is made from the accounts as the log has them.
 */
async function readPlan(demand: PricedDemand, caps: Cap[], reader: DomainReader): Promise<Reservation | CapRefusal> {
  const planWith = (accounts: (AccountRecord | undefined)[]): Reservation | CapRefusal =>
    planReservation(
      demand,
      caps.map((cap, index) => ({ cap, ...balanceOf(accounts[index], cap) })),
    );

  const cached = caps.map(({ account }) => reader.cachedState(ACCOUNT, account));
  const plan = planWith(cached);
  if ('holds' in plan && hasFullOutput(plan) && !cached.includes(undefined)) return plan;
  return planWith(await Promise.all(caps.map(({ account }) => reader.load(ACCOUNT, account))));
}

export function open(input: OpenCallInput, context: DecisionContext<OpenFacts>): CallDecision {
  const { id, role, caller, via, facts } = context;
  const { scope, tariff, verdict } = facts.admission;
  if (role === 'operator' && facts.runsOwnWorker !== caller) {
    return refuse(
      'not_allowed',
      'Only a worker may open a call, unless it is for your own `wakeline run`',
      'forbidden',
    );
  }
  // Access control knows a private call by its id.
  if (mayHaveOwner(id) !== (scope.source === 'conversation')) {
    return refuse(
      'bad_id',
      `The id of a conversation's call must begin with "conversation-", and no other call's id may`,
      'validation',
    );
  }

  const { provider, model, operation, demand, ttlMs } = input;
  const request = { ...scope, provider, model, operation };
  if ('holds' in verdict) {
    const { estimatedInputTokens } = demand;
    return emit({ name: 'opened', data: { ...request, ttlMs, via, tariff, estimatedInputTokens, ...verdict } });
  }

  // A caller that must wait asks many times, which would fill the log. A revoked token no longer acts for its owner.
  const isWorthRecording = verdict.reason !== BUDGET_BUSY && verdict.code !== 'unauthenticated';
  if (!isWorthRecording) return refuse(verdict.reason, verdict.detail, verdict.code);
  return emit({ name: 'refused', data: { ...request, reason: verdict.reason, message: verdict.detail } });
}

/** A retry changes nothing, and `takeHolds` then finishes whatever the first try has left undone. */
export function openAgain(call: CallRecord, _: OpenCallInput, { caller }: DecisionContext): CallDecision {
  const { id, openedBy, erasure } = call;
  if (erasure) return refuseErasedId(id);
  return openedBy === caller ? unchanged : refuse('exists', `The id ${id} is taken; use another`);
}

/** Runs before the reply to `open`. The caller may send its request only if this does not throw. */
export async function takeHolds(
  { id, state: call, facts }: CommandResult<CallRecord, unknown, OpenFacts>,
  effects: Effects,
): Promise<object> {
  if (call.ending?.refusal) {
    const { verdict } = facts.admission;
    const { reason, message } = call.ending.refusal;
    if ('balance' in verdict && verdict.reason === 'budget_spent') {
      await notifyBudget({ ...verdict.balance, hasRefusedCall: true }, effects);
    }
    throw new WakelineError(FORBIDDING_REASONS.includes(reason) ? 'forbidden' : 'conflict', message, { reason });
  }
  if (call.ending) throw new WakelineError('conflict', `The call ${id} has ended`, { reason: HOLD_REFUSED });

  await Promise.all(
    call.holds.map(({ cap, amount }) => effects.send(ACCOUNT, cap.account, hold, { call: id, cap, amount })),
  );
  return { lease: call.lease.id };
}
