// An agent's state, as the fold keeps it (`AgentRecord`) and as the API shows it (`AgentSummary`).
import { z } from 'zod';
import { Id, OrderVerb, Time, RequestChannel, type ErasureStatus, type KindRef } from '../../core/index.js';
import { HolderDetails, AgentProfile, Successor } from './events.js';
import { AgentState } from './states.js';

/** The event that opened an order or granted a lease, with its caller and its time. */
export const EventOrigin = z.object({
  id: z.string().describe('The id of the event that began it'),
  correlationId: z.string(),
  /** This is the caller that caused the event. */
  by: z.string(),
  at: Time,
});

/** A holder whose lease ended without its consent. It may be dead, or cut off and still at work. */
export const LostHolder = z.object({
  /** This is the id of the lease that the holder lost. */
  lease: z.string(),
  holder: z.string().optional(),
  host: z.string().optional(),
  lock: z.string().optional(),
  reason: z.string().nullable().describe("The agent's reason, without the explanation of why a successor waits"),
  frozenBy: Time.optional().describe(
    'For a holder that freezes when it is cut off: the time by which it has surely frozen',
  ),
  isReleased: z.boolean().describe('Whether an operator has declared that the holder is gone'),
  successor: Successor.optional().describe('A process that has had to wait for the holder to be gone'),
});
export type LostHolder = z.infer<typeof LostHolder>;

/** An agent, as queries and the replies to commands give it. */
export const AgentSummary = z.object({
  id: Id,
  ...AgentProfile.shape,
  conversation: z.string().optional().describe('The conversation that the agent belongs to'),
  owner: z.string().optional().describe("That conversation's owner, if the registration recorded it"),
  state: AgentState,
  reason: z.string().nullable().describe('Why the agent is in this state'),
  startedAt: Time.nullable().describe(
    'When the agent went from starting to running. Null before that, and once it has stopped',
  ),
  uptimeMs: z.int(),
  order: EventOrigin.extend({
    verb: OrderVerb,
    deadline: Time,
    reason: z.string().optional(),
    traceparent: z.string().optional(),
    lapsesTo: z
      .object({ state: AgentState, reason: z.string().nullable(), startedAt: Time.nullable() })
      .optional()
      .describe('While no process has held the agent since the order: how the agent is left if the order lapses'),
  })
    .nullable()
    .describe('The order that waits to be carried out'),
  standingOrder: z.enum(['stop', 'pause']).nullable().describe('An order that the next holder should honour'),
  lease: EventOrigin.extend({ ttlMs: z.int(), via: RequestChannel, ...HolderDetails.shape }).nullable(),
  fence: z.int().optional().describe('The fencing number of its latest lease'),
  lostHolder: LostHolder.optional().describe('The holder that lost the latest lease, while it may still be at work'),
  retired: z.boolean(),
  updatedAt: Time,
  revision: z.int(),
});
export type AgentSummary = z.infer<typeof AgentSummary>;

/** The uptime depends on the present time, so it is not part of the folded state. */
export type AgentRecord = Omit<AgentSummary, 'uptimeMs'> & {
  /** Set once the agent is deleted. Its profile is then blank. */
  erasure?: ErasureStatus;
};

/** An order that waits to be carried out. */
export type OpenOrder = NonNullable<AgentRecord['order']>;

export const AGENT: KindRef<AgentRecord> = { name: 'agent' };

export function uptimeMsOf({ state, startedAt }: Pick<AgentRecord, 'state' | 'startedAt'>, nowMs: number): number {
  return state === 'running' && startedAt ? Math.max(0, nowMs - Date.parse(startedAt)) : 0;
}

export function summarize({ erasure: _, ...agent }: AgentRecord, nowMs: number): AgentSummary {
  return { ...agent, uptimeMs: uptimeMsOf(agent, nowMs) };
}
