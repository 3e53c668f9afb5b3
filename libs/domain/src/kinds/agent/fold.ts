import type { z } from 'zod';
import { CloudEvent, idOf } from '../../core/index.js';
import type { AgentChange } from './events.js';
import { conversationOf } from './ownership.js';
import type { AgentRecord, LostHolder, Origin } from './state.js';
import { atRest, type AgentState } from './states.js';
import { lostHolderOf, ownReason, withLostHolder } from './succession.js';

type Data<Name> = Extract<AgentChange, { name: Name }>['data'];

const UNTOUCHED = {
  state: 'unknown',
  reason: null,
  startedAt: null,
  order: null,
  standingOrder: null,
  lease: null,
  retired: false,
} as const;

export function fold(before: AgentRecord | undefined, change: AgentChange, event: CloudEvent): AgentRecord {
  const stamp = { updatedAt: event.time, revision: event.revision };
  if (change.name === 'registered') {
    const id = idOf(event);
    const conversation = conversationOf(id, change.data);
    return { id, ...change.data, ...(conversation && { conversation }), ...UNTOUCHED, ...stamp };
  }
  if (!before) throw new Error(`${event.source} has an event before its registration`);
  const after = { ...before, ...effect(before, change, event), ...stamp };
  if (change.name === 'transitioned' && after.lostHolder) {
    // A move replaces the agent's reason, which must go on saying why a successor waits.
    const lostHolder = { ...after.lostHolder, reason: after.reason };
    return { ...after, ...withLostHolder(after, lostHolder) };
  }
  const isGivenUp = change.name === 'detached' && change.data.trigger === 'report';
  if (!before.lease || after.lease || isGivenUp) return after;
  return { ...after, lostHolder: lostHolderOf(before.lease, after.reason, event.time) };
}

function effect(agent: AgentRecord, { name, data }: AgentChange, event: CloudEvent): Partial<AgentRecord> {
  switch (name) {
    case 'registered':
    case 'reregistered': {
      const { capabilitiesChanged: _, ...profile } = data as Data<'reregistered'>;
      return { retireAfterMs: undefined, ...profile, retired: false };
    }
    case 'transitioned': {
      const { order, deadline, reason } = data;
      const move = moved(agent, data, event);
      if (order && deadline) return { ...move, ...ordered(agent, { order, deadline, reason }, event) };
      if (data.trigger !== 'order_lapsed') return move;
      return { ...move, ...lapsed(agent, data.to), startedAt: agent.order?.lapsesTo?.startedAt ?? null };
    }
    case 'ordered':
      return ordered(agent, data, event);
    case 'lapsed':
      return lapsed(agent, agent.state);
    case 'attached':
      return attached(agent, data, event);
    case 'detached':
      return { lease: null, ...withLostHolder(agent, undefined) };
    case 'waited':
      return withLostHolder(agent, agent.lostHolder && { ...agent.lostHolder, successor: data });
    case 'released':
      return withLostHolder(agent, agent.lostHolder && released(agent.lostHolder));
    case 'retired':
      return { retired: true, lease: null, order: null, standingOrder: null };
  }
}

function attached(agent: AgentRecord, data: Data<'attached'>, event: CloudEvent): Partial<AgentRecord> {
  const { takeOver: _, ...terms } = data;
  return {
    lease: { ...origin(event), ...terms },
    // A count alone would go back when a backup is restored, and a time alone when a clock is set back.
    fence: Math.max((agent.fence ?? 0) + 1, Date.parse(event.time)),
    order: agent.order && taken(agent.order),
    ...withLostHolder(agent, undefined),
  };
}

/** A successor that sees the lock held goes on waiting, whatever an operator believes. */
function released(lost: LostHolder): LostHolder {
  return { ...lost, isReleased: true, successor: lost.successor?.seesLock ? lost.successor : undefined };
}

function moved(agent: AgentRecord, move: Data<'transitioned'>, event: CloudEvent): Partial<AgentRecord> {
  const { from, to } = move;
  const started = from === 'starting' && to === 'running';
  // A new holder passes through starting and running on its way back to paused, so those leave a pause standing.
  const overruled = agent.standingOrder === 'stop' ? to === 'starting' : from === 'paused' && to === 'running';
  // The operator was told that this pause failed, so it must not come true at some later start.
  const dropped = agent.order?.verb === 'pause' && to !== 'paused';
  return {
    state: to,
    reason: move.reason ?? null,
    startedAt: started ? event.time : to === 'stopped' || to === 'starting' ? null : agent.startedAt,
    order: null,
    standingOrder: overruled || dropped ? null : agent.standingOrder,
    lease: move.endsLease ? null : agent.lease,
  };
}

function ordered(agent: AgentRecord, data: Data<'ordered'>, event: CloudEvent): Partial<AgentRecord> {
  const { order: verb, deadline, reason } = data;
  const order = { ...origin(event), verb, deadline, reason, traceparent: event.traceparent };
  const standingOrder = verb === 'stop' || verb === 'pause' ? verb : null;
  if (agent.lease) return { order, standingOrder };
  // An order that overtakes another that nobody took goes back to how the agent was before both.
  const lapsesTo = agent.order?.lapsesTo ?? {
    state: agent.state,
    reason: ownReason(agent),
    startedAt: agent.startedAt,
  };
  const failure = lapsesTo.state === 'failed' && { reason: lapsesTo.reason };
  return { order: { ...order, lapsesTo }, standingOrder, ...failure };
}

/** Once a process holds the agent, the open order is that process's to carry out. */
function taken({ lapsesTo: _, ...order }: NonNullable<AgentRecord['order']>): AgentRecord['order'] {
  return order;
}

/** A stop or a pause that lapsed must not come true later on an agent that is still at work. */
function lapsed(agent: AgentRecord, state: AgentState): Partial<AgentRecord> {
  if (atRest(state)) return { order: null, standingOrder: agent.standingOrder };
  const staysPaused = state === 'paused' && agent.order?.verb === 'stop';
  return { order: null, standingOrder: staysPaused ? 'pause' : null };
}

function origin({ id, correlationid, authid, time }: CloudEvent): z.infer<typeof Origin> {
  return { id, correlationId: correlationid ?? id, by: authid ?? 'unknown', at: time };
}
