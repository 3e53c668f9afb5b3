import { z } from 'zod';
import { idOf, type CloudEvent } from '../event.js';
import { Via } from '../kind.js';
import { Id, Time } from '../limits.js';
import { Profile, type AgentChange } from './events.js';
import { AgentState, OrderVerb } from './states.js';

const Origin = z.object({
  id: z.string().describe('The id of the event that began it'),
  correlationId: z.string(),
  by: z.string(),
  at: Time,
});

export const AgentSummary = z.object({
  id: Id,
  ...Profile.shape,
  state: AgentState,
  reason: z.string().nullable().describe('Why it came to this state'),
  startedAt: Time.nullable(),
  uptimeMs: z.int(),
  order: Origin.extend({
    verb: OrderVerb,
    deadline: Time,
    reason: z.string().optional(),
    traceparent: z.string().optional(),
  })
    .nullable()
    .describe('The order that waits to be carried out'),
  standingOrder: z.enum(['stop', 'pause']).nullable().describe('An order that the next holder should honour'),
  lease: Origin.extend({ ttlMs: z.int(), via: Via, holder: z.string().optional() }).nullable(),
  retired: z.boolean(),
  updatedAt: Time,
  revision: z.int(),
});
export type AgentSummary = z.infer<typeof AgentSummary>;
export type AgentRecord = Omit<AgentSummary, 'uptimeMs'>;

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
    return { id: idOf(event), ...change.data, ...UNTOUCHED, ...stamp };
  }
  if (!before) throw new Error(`${event.source} has an event before its registration`);
  return { ...before, ...effect(before, change, event), ...stamp };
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
      return { ...moved(agent, data, event), ...(order && deadline && ordered({ order, deadline, reason }, event)) };
    }
    case 'ordered':
      return ordered(data, event);
    case 'attached':
      return { lease: { ...origin(event), ...data } };
    case 'detached':
      return { lease: null };
    case 'retired':
      return { retired: true, lease: null, order: null, standingOrder: null };
  }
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

function ordered({ order: verb, deadline, reason }: Data<'ordered'>, event: CloudEvent): Partial<AgentRecord> {
  return {
    order: { ...origin(event), verb, deadline, reason, traceparent: event.traceparent },
    standingOrder: verb === 'stop' || verb === 'pause' ? verb : null,
  };
}

function origin({ id, correlationid, authid, time }: CloudEvent): z.infer<typeof Origin> {
  return { id, correlationId: correlationid ?? id, by: authid ?? 'unknown', at: time };
}

export function uptimeMs({ state, startedAt }: Pick<AgentRecord, 'state' | 'startedAt'>, nowMs: number): number {
  return state === 'running' && startedAt ? Math.max(0, nowMs - Date.parse(startedAt)) : 0;
}

export function summarize(agent: AgentRecord, nowMs: number): AgentSummary {
  return { ...agent, uptimeMs: uptimeMs(agent, nowMs) };
}
