// The decisions of the commands that change an agent's state or its holder: transitions, orders, `attach`, `detach`
// and `retire`. The other commands' decisions are in `registration.ts` and `succession.ts`.
import type { z } from 'zod';
import { emit, quote, refuse, unchanged, type Context, type OrderVerb, type Refusal } from '../../core/index.js';
import type { AgentDecision } from './events.js';
import type { AttachAgentInput, DetachAgentInput, OrderAgentInput, RetireAgentInput, Transition } from './inputs.js';
import { agentLease } from './lease.js';
import type { AgentRecord } from './state.js';
import { atRest, ORDERS, whyNotMove, whyNotOrder } from './states.js';
import { refuseIfLostHolderMayRun } from './succession.js';

/**
 * Records an agent's change of state. While a process holds the agent, only that holder may report a transition.
 * The exception is a transition to `failed` without the lease, by which an operator forces the agent to fail.
 */
export function transition(agent: AgentRecord, input: z.output<typeof Transition>): AgentDecision {
  const { to, from, reason, trigger, lease } = input;
  const isForcedFailure = lease === undefined && agent.lease !== null && to === 'failed';

  const refusal = isForcedFailure ? refuseIfRetired(agent) : refuseIfMayNotReport(agent, lease);
  if (refusal) return refusal;
  const whyInvalid = whyNotMove(agent.id, agent.state, to);
  if (whyInvalid) return refuse('invalid_transition', whyInvalid);
  if (from && from !== agent.state) return refuse('state_mismatch', `${agent.id} is ${agent.state}, not ${from}`);

  const data = { from: agent.state, to, reason, trigger };
  if (isForcedFailure) {
    // Ending the lease tells the holder to stop, and frees an agent whose holder hangs.
    return emit({ name: 'transitioned', data: { ...data, trigger: 'operator', endsLease: true } });
  }
  // A plain report is the answer to the open order, if there is one.
  const cause = trigger === 'report' ? agent.order : null;
  return emit({ name: 'transitioned', data }, cause);
}

/**
 * A report with a lease needs the agent's present lease. A report without a lease needs an agent that has no holder.
 */
function refuseIfMayNotReport(agent: AgentRecord, lease: string | undefined): Refusal | null {
  if (lease === undefined) return refuseIfRetired(agent) ?? refuseIfHeld(agent);
  return agentLease.isHeldBy(agent, lease) ? null : agentLease.lost(agent);
}

/**
 * Records an operator's order for the holder to carry out. A start or a stop also changes the agent's state at once.
 */
export function giveOrder(
  verb: OrderVerb,
  agent: AgentRecord,
  { timeoutMs, reason }: z.output<typeof OrderAgentInput>,
  { nowMs }: Context,
): AgentDecision {
  const refusal = refuseIfRetired(agent);
  if (refusal) return refusal;
  const whyInvalid = whyNotOrder(agent.id, agent.state, verb);
  if (whyInvalid) return refuse('invalid_transition', whyInvalid);
  if (agent.order?.verb === verb) return unchanged;

  const order = { order: verb, deadline: new Date(nowMs + timeoutMs).toISOString(), reason };
  const interimState = ORDERS[verb].during;
  if (!interimState) return emit({ name: 'ordered', data: order });
  return emit({ name: 'transitioned', data: { from: agent.state, to: interimState, trigger: 'order', ...order } });
}

/** The warning in the reply to an order, if the agent has no holder to carry the order out. */
export function noHolderWarning({ id, lease, order }: AgentRecord): string | undefined {
  if (lease || !order) return undefined;
  return `No process holds ${id}. The order to ${order.verb} lapses at ${order.deadline} unless one takes it`;
}

/** Grants the lease on an agent, unless that could start a second copy of the agent's program. */
export function attach(
  agent: AgentRecord,
  input: z.output<typeof AttachAgentInput>,
  { via, nowMs }: Context,
): AgentDecision {
  const refusal = refuseIfRetired(agent) ?? refuseIfHeld(agent) ?? refuseIfLostHolderMayRun(agent, input, nowMs);
  if (refusal) return refusal;

  const { ttlMs, holder, host, lock, whenCutOff } = input;
  const takeOver = agent.lostHolder && input.takeOver ? true : undefined;
  return emit({ name: 'attached', data: { ttlMs, via, holder, host, lock, whenCutOff, takeOver } });
}

/** Releases the lease. A holder that has lost its lease may detach too, which tells a successor not to wait for it. */
export function detach(agent: AgentRecord, input: z.output<typeof DetachAgentInput>): AgentDecision {
  const isFromLostHolder = agent.lostHolder?.lease === input.lease;
  if (isFromLostHolder) return emit({ name: 'detached', data: { trigger: 'report' } });
  return agentLease.release(agent, input);
}

/** Takes an agent out of lists. This is refused while a holder is at work, so that no running work is hidden. */
export function retire(agent: AgentRecord, { reason }: z.output<typeof RetireAgentInput>): AgentDecision {
  if (agent.retired) return unchanged;
  if (agent.lease && !atRest(agent.state)) {
    return refuse('lease_held', `${agent.id} is ${agent.state} and has a holder; stop it before you retire it`);
  }
  return emit({ name: 'retired', data: { reason } });
}

function refuseIfRetired({ id, retired }: AgentRecord): Refusal | null {
  return retired ? refuse('retired', `${id} is retired; register it again to bring it back`) : null;
}

function refuseIfHeld({ id, lease }: AgentRecord): Refusal | null {
  if (!lease) return null;
  const holder = lease.holder === undefined ? 'a process' : quote(lease.holder);
  const until = `until it detaches or is silent for ${lease.ttlMs / 1000} s`;
  return refuse('lease_held', `${id} is held by ${holder}, whose lease lasts ${until}`);
}
