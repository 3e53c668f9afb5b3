import type { z } from 'zod';
import { canonical, emit, OrderVerb, quote, refuse, servesAllOwners, unchanged } from '../../core/index.js';
import type { Context, Decision, Refusal } from '../../core/index.js';
import { Profile, type AgentChange } from './events.js';
import type { ServedConversation } from './facts.js';
import type { Attach, Detach, GiveOrder, Retire, Transition } from './inputs.js';
import { agentLease } from './lease.js';
import { conversationNamedBy, RUNNER } from './ownership.js';
import type { AgentRecord } from './state.js';
import { atRest, ORDERS, whyNotMove, whyNotOrder } from './states.js';
import { ifLostHolderMayRun } from './succession.js';

type Outcome = Decision<AgentChange>;

export function register(
  profile: Profile,
  { id, role, facts }: Context<{ servedConversation: ServedConversation }>,
): Outcome {
  const served = facts.servedConversation;
  const isForConversation = served !== undefined || conversationNamedBy(id, profile) !== undefined;
  // A worker registers whichever agent a run names, and any operator may start a run.
  if (isForConversation && (!servesAllOwners(role) || profile.name === RUNNER)) {
    const detail = `${id} would be a conversation's agent, which only that conversation's worker registers; use another id`;
    return refuse('id_reserved', detail, 'forbidden');
  }
  const ownership = served && { conversation: served.id, owner: served.owner };
  return emit({ name: 'registered', data: { ...profile, ...ownership } });
}

export function reregister(agent: AgentRecord, profile: Profile, { caller, role }: Context): Outcome {
  // The caller may have been admitted while there was no such agent, and so no owner to check.
  if (!servesAllOwners(role) && (agent.owner ?? caller) !== caller) {
    return refuse('UNAUTHORIZED', `The agent ${agent.id} has another owner than ${quote(caller)}`, 'forbidden');
  }
  if (profile.name !== agent.name) {
    return refuse('name_fixed', `${agent.id} has the name ${quote(agent.name)}, which never changes; use another id`);
  }
  const conversation = conversationNamedBy(agent.id, profile);
  if (conversation !== undefined && conversation !== agent.conversation) {
    return refuse(
      'id_taken',
      `${agent.id} is not the agent of the conversation ${quote(conversation)}; use another id`,
    );
  }
  if (profile.version !== agent.version && !atRest(agent.state)) {
    const detail = `${agent.id} is ${agent.state}; its version changes only while it is unknown, stopped or failed`;
    return refuse('version_in_use', detail);
  }
  if (!agent.retired && canonical(Profile.parse(agent)) === canonical(profile)) return unchanged;
  const changed = agent.retired || canonical(agent.capabilities) !== canonical(profile.capabilities);
  return emit({ name: 'reregistered', data: { ...profile, ...(changed && { capabilitiesChanged: true }) } });
}

export function transition(agent: AgentRecord, input: z.output<typeof Transition>): Outcome {
  const { to, from, reason, trigger, lease } = input;
  const forced = lease === undefined && agent.lease !== null && to === 'failed';
  const barred = ifMayNotMove(agent, lease, forced);
  if (barred) return barred;
  const illegal = whyNotMove(agent.id, agent.state, to);
  if (illegal) return refuse('invalid_transition', illegal);
  if (from && from !== agent.state) return refuse('state_mismatch', `${agent.id} is ${agent.state}, not ${from}`);
  // A forced failure ends the lease: that tells the holder to stop, and frees an agent whose holder hangs.
  const data = { from: agent.state, to, reason, trigger, ...(forced && { trigger: 'operator', endsLease: true }) };
  return emit({ name: 'transitioned', data }, !forced && trigger === 'report' ? agent.order : null);
}

/** While a process holds the agent, only that holder may move it, unless an operator forces it to fail. */
function ifMayNotMove(agent: AgentRecord, lease: string | undefined, forced: boolean): Refusal | null {
  if (lease !== undefined) return agentLease.isHeldBy(agent, lease) ? null : agentLease.lost(agent);
  return ifRetired(agent) ?? (forced ? null : ifHeld(agent));
}

export function order(verb: OrderVerb, agent: AgentRecord, input: z.output<typeof GiveOrder>, now: Context): Outcome {
  const retired = ifRetired(agent);
  if (retired) return retired;
  const illegal = whyNotOrder(agent.id, agent.state, verb);
  if (illegal) return refuse('invalid_transition', illegal);
  if (agent.order?.verb === verb) return unchanged;
  const data = { order: verb, deadline: new Date(now.nowMs + input.timeoutMs).toISOString(), reason: input.reason };
  const to = ORDERS[verb].during;
  if (!to) return emit({ name: 'ordered', data });
  return emit({ name: 'transitioned', data: { from: agent.state, to, trigger: 'order', ...data } });
}

/** What the reply to an order says when nobody is there to carry it out. */
export function noHolderWarning({ id, lease, order }: AgentRecord): string | undefined {
  if (lease || !order) return undefined;
  return `No process holds ${id}. The order to ${order.verb} lapses at ${order.deadline} unless one takes it`;
}

export function attach(agent: AgentRecord, input: z.output<typeof Attach>, { via, nowMs }: Context): Outcome {
  const barred = ifRetired(agent) ?? ifHeld(agent) ?? ifLostHolderMayRun(agent, input, nowMs);
  if (barred) return barred;
  const { ttlMs, holder, host, lock, whenCutOff } = input;
  const takeOver = agent.lostHolder && input.takeOver ? true : undefined;
  return emit({ name: 'attached', data: { ttlMs, via, holder, host, lock, whenCutOff, takeOver } });
}

/** A holder that has lost its lease may still say that it is gone, so that its successor need not wait. */
export function detach(agent: AgentRecord, input: z.output<typeof Detach>): Outcome {
  if (agent.lostHolder?.lease !== input.lease) return agentLease.release(agent, input);
  return emit({ name: 'detached', data: { trigger: 'report' } });
}

export function retire(agent: AgentRecord, { reason }: z.output<typeof Retire>): Outcome {
  if (agent.retired) return unchanged;
  if (agent.lease && !atRest(agent.state)) {
    return refuse('lease_held', `${agent.id} is ${agent.state} and has a holder; stop it before you retire it`);
  }
  return emit({ name: 'retired', data: { reason } });
}

function ifRetired({ id, retired }: AgentRecord): Refusal | null {
  return retired ? refuse('retired', `${id} is retired; register it again to bring it back`) : null;
}

function ifHeld({ id, lease }: AgentRecord): Refusal | null {
  if (!lease) return null;
  const holder = lease.holder === undefined ? 'a process' : quote(lease.holder);
  const until = `until it detaches or is silent for ${lease.ttlMs / 1000} s`;
  return refuse('lease_held', `${id} is held by ${holder}, whose lease lasts ${until}`);
}
