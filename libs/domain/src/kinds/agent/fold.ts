import type { z } from 'zod';
import { entityIdOf, type CloudEvent } from '../../core/index.js';
import type { AgentChange, AgentProfile } from './events.js';
import { conversationOfAgent } from './ownership.js';
import type { AgentRecord, EventOrigin, LostHolder, OpenOrder } from './state.js';
import { isAtRest, type AgentState } from './states.js';
import { lostHolderFields, lostHolderOf, reasonForState } from './succession.js';

type EventData<Name> = Extract<AgentChange, { name: Name }>['data'];
type ChangedFields = Partial<AgentRecord>;

const NEW_AGENT_FIELDS = {
  state: 'unknown',
  reason: null,
  startedAt: null,
  order: null,
  standingOrder: null,
  lease: null,
  retired: false,
} as const;

const BLANK_PROFILE: AgentProfile = { name: '', version: '', capabilities: [], labels: {}, ephemeral: false };

/** Gives an agent's next state from its state and one event. */
export function fold(before: AgentRecord | undefined, change: AgentChange, event: CloudEvent): AgentRecord {
  const lastUpdate = { updatedAt: event.time, revision: event.revision };
  if (change.name === 'registered') {
    const id = entityIdOf(event);
    const conversation = conversationOfAgent(id, change.data);
    return { id, ...change.data, ...(conversation && { conversation }), ...NEW_AGENT_FIELDS, ...lastUpdate };
  }
  if (change.name === 'deleted') {
    // The tombstone alone must give the state, since the events before it may have been erased.
    const blank = { id: entityIdOf(event), ...BLANK_PROFILE, ...NEW_AGENT_FIELDS };
    return { ...blank, ...change.data, retired: true, erasure: 'owed', ...lastUpdate };
  }
  if (!before) throw new Error(`${event.source} has an event before its registration`);

  const after = { ...before, ...fieldsChangedBy(before, change, event), ...lastUpdate };

  if (change.name === 'transitioned' && after.lostHolder) {
    // A transition replaces the agent's reason, but the reason must still explain why a successor waits.
    const lostHolder = { ...after.lostHolder, reason: after.reason };
    return { ...after, ...lostHolderFields(after, lostHolder) };
  }

  const isVoluntaryDetach = change.name === 'detached' && change.data.trigger === 'report';
  if (before.lease && !after.lease && !isVoluntaryDetach) {
    // The lease has ended without its holder's consent, so the holder's program may still be running.
    return { ...after, lostHolder: lostHolderOf(before.lease, after.reason, event.time) };
  }
  return after;
}

function fieldsChangedBy(
  agent: AgentRecord,
  { name, data }: Exclude<AgentChange, { name: 'deleted' }>,
  event: CloudEvent,
): ChangedFields {
  switch (name) {
    case 'registered':
    case 'reregistered': {
      const { capabilitiesChanged: _, ...profile } = data as EventData<'reregistered'>;
      // The new profile replaces the old one, so an optional field that the new profile lacks is cleared.
      return { retireAfterMs: undefined, ...profile, retired: false };
    }
    case 'transitioned':
      return applyTransitioned(agent, data, event);
    case 'ordered':
      return openOrder(agent, data, event);
    case 'lapsed':
      return dropLapsedOrder(agent, agent.state);
    case 'attached':
      return applyAttached(agent, data, event);
    case 'detached':
      return { lease: null, ...lostHolderFields(agent, undefined) };
    case 'waited':
      return lostHolderFields(agent, agent.lostHolder && { ...agent.lostHolder, successor: data });
    case 'released':
      return lostHolderFields(agent, agent.lostHolder && markReleased(agent.lostHolder));
    case 'retired':
      return { retired: true, lease: null, order: null, standingOrder: null };
    case 'erased':
      return { erasure: 'done' };
  }
}

/** A transition closes the open order. It may also open a start or a stop, or undo such an order that has lapsed. */
function applyTransitioned(agent: AgentRecord, data: EventData<'transitioned'>, event: CloudEvent): ChangedFields {
  const { to, order, deadline, reason, trigger, endsLease } = data;
  const fields = {
    state: to,
    reason: reason ?? null,
    startedAt: startedAtAfter(agent, data, event),
    order: null,
    standingOrder: standingOrderAfter(agent, data),
    lease: endsLease ? null : agent.lease,
  };

  if (order && deadline) return { ...fields, ...openOrder(agent, { order, deadline, reason }, event) };
  if (trigger === 'order_lapsed') {
    return { ...fields, ...dropLapsedOrder(agent, to), startedAt: agent.order?.lapsesTo?.startedAt ?? null };
  }
  return fields;
}

function startedAtAfter(agent: AgentRecord, { from, to }: EventData<'transitioned'>, event: CloudEvent): string | null {
  if (from === 'starting' && to === 'running') return event.time;
  if (to === 'stopped' || to === 'starting') return null;
  return agent.startedAt;
}

function standingOrderAfter(agent: AgentRecord, { from, to }: EventData<'transitioned'>): AgentRecord['standingOrder'] {
  // The operator is told that this pause has failed, so the pause must not take effect at some later start.
  const hasPauseFailed = agent.order?.verb === 'pause' && to !== 'paused';
  if (hasPauseFailed) return null;

  if (agent.standingOrder === 'stop') return to === 'starting' ? null : 'stop';

  // Only a resume lifts a standing pause, since a new holder passes through starting and running to get back to paused.
  const isResumed = from === 'paused' && to === 'running';
  return isResumed ? null : agent.standingOrder;
}

function openOrder(agent: AgentRecord, data: EventData<'ordered'>, event: CloudEvent): ChangedFields {
  const { order: verb, deadline, reason } = data;
  const order = { ...originOf(event), verb, deadline, reason, traceparent: event.traceparent };
  const standingOrder = verb === 'stop' || verb === 'pause' ? verb : null;
  if (agent.lease) return { order, standingOrder };

  // With no holder the order may lapse, so the order remembers what to go back to. If it replaces another order that no
  // process took, it goes back to how the agent was before both orders.
  const lapsesTo = agent.order?.lapsesTo ?? {
    state: agent.state,
    reason: reasonForState(agent),
    startedAt: agent.startedAt,
  };
  const fields: ChangedFields = { order: { ...order, lapsesTo }, standingOrder };
  // A failed agent keeps showing why it failed until a process takes the order.
  return lapsesTo.state === 'failed' ? { ...fields, reason: lapsesTo.reason } : fields;
}

/** A stop or a pause that has lapsed must not take effect later on an agent that is still at work. */
function dropLapsedOrder(agent: AgentRecord, stateAfterLapse: AgentState): ChangedFields {
  if (isAtRest(stateAfterLapse)) return { order: null, standingOrder: agent.standingOrder };
  // The stop had replaced the paused agent's standing pause, which now applies again.
  const staysPaused = stateAfterLapse === 'paused' && agent.order?.verb === 'stop';
  return { order: null, standingOrder: staysPaused ? 'pause' : null };
}

function applyAttached(agent: AgentRecord, data: EventData<'attached'>, event: CloudEvent): ChangedFields {
  const { takeOver: _, ...leaseFields } = data;
  return {
    lease: { ...originOf(event), ...leaseFields },
    // The fence must always rise. A count alone would go back when a backup is restored, and a time alone would go back
    // when a clock is set back.
    fence: Math.max((agent.fence ?? 0) + 1, Date.parse(event.time)),
    order: agent.order && withoutLapseTarget(agent.order),
    ...lostHolderFields(agent, undefined),
  };
}

/** Once a process holds the agent, that process must carry out the open order, so the order no longer lapses back. */
function withoutLapseTarget({ lapsesTo: _, ...order }: OpenOrder): OpenOrder {
  return order;
}

/** A successor that sees the lost holder's lock still held keeps waiting, even after an operator's release. */
function markReleased(lostHolder: LostHolder): LostHolder {
  const { successor } = lostHolder;
  return { ...lostHolder, isReleased: true, successor: successor?.seesLock ? successor : undefined };
}

function originOf({ id, correlationid, authid, time }: CloudEvent): z.infer<typeof EventOrigin> {
  return { id, correlationId: correlationid ?? id, by: authid ?? 'unknown', at: time };
}
