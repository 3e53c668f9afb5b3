import { z } from 'zod';
import type { CloudEvent } from '../event.js';
import type { Cause, Via } from '../kind.js';
import { Id, Time } from '../limits.js';
import { Mode, Origin, type ConversationChange } from './events.js';
import { endingOf, messagesOf, Turn, turnsOf } from './messages.js';
import { UNTITLED } from './title.js';

const RETRIABLE_TURNS = 16;
const MAX_AGENTS = 64;

export const ConversationState = z.enum(['idle', 'waiting', 'replying', 'importing', 'deleted']);
export type ConversationState = z.infer<typeof ConversationState>;

const Imported = Origin.pick({ fingerprint: true, total: true, originalId: true });

export const ConversationSummary = z.object({
  id: Id,
  title: z.string(),
  messageCount: z.int(),
  state: ConversationState,
  owner: z.string(),
  mode: Mode,
  pool: z.string(),
  tags: z.array(z.string()),
  archived: z.boolean(),
  tokens: z.int().describe('All that its turns have used'),
  openTurns: z.array(z.int()).describe('The turns that are under way or wait, in order'),
  lastTurn: Turn.nullable(),
  agent: z.string().nullable().describe('The id of its agent, once it has had one'),
  participatingAgents: z.array(z.string()),
  imported: Imported.nullable(),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type ConversationSummary = z.infer<typeof ConversationSummary>;

export interface OpenTurn extends Cause {
  turn: number;
  attempt: number;
  /** How many of its workers fell silent. */
  lost: number;
  traceparent?: string | undefined;
}

export interface ConversationRecord extends Omit<ConversationSummary, 'state' | 'openTurns' | 'title'> {
  title: string | null;
  queue: OpenTurn[];
  /** On the first of the queue. */
  lease: (Cause & { ttlMs: number; via: Via; at: string }) | null;
  /** When the first of the queue became free to claim. */
  freeSince: string;
  /** The worker that may still have its agent. */
  worker: string | null;
  /** The lease of the last turn that a worker ended. */
  finished: string | null;
  retriable: number[];
  today: { day: string; tokens: number };
  erasure: 'owed' | 'done' | null;
}

export function dayOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 10);
}

function blank({ source, time, revision }: CloudEvent, owner: string): ConversationRecord {
  const id = source.slice('/conversations/'.length);
  return {
    ...{ id, owner, mode: 'chat', pool: '', title: null, tags: [], archived: false, messageCount: 0, imported: null },
    ...{ queue: [], lease: null, freeSince: time, worker: null, agent: null, participatingAgents: [] },
    ...{ lastTurn: null, finished: null, retriable: [], tokens: 0, today: { day: '', tokens: 0 } },
    ...{ erasure: null, createdAt: time, updatedAt: time, revision },
  };
}

export function fold(
  before: ConversationRecord | undefined,
  change: ConversationChange,
  event: CloudEvent,
): ConversationRecord {
  const { name, data } = change;
  // From the tombstone alone, since the events before it may be gone.
  if (name === 'deleted')
    return { ...blank(event, data.owner), today: { day: data.day, tokens: data.tokens }, erasure: 'owed' };
  const known = name === 'created' ? blank(event, data.owner) : before;
  if (!known) throw new Error(`${event.source} has an event before its creation`);
  const state = {
    ...known,
    ...ended(known, change, event),
    messageCount: known.messageCount + messagesOf(change, event).length,
    updatedAt: name === 'imported' ? known.updatedAt : event.time,
    revision: event.revision,
  };
  return { ...state, ...effect(state, change, event) };
}

function effect(
  state: ConversationRecord,
  { name, data }: ConversationChange,
  event: CloudEvent,
): Partial<ConversationRecord> {
  const cause = { id: event.id, correlationId: event.correlationid ?? event.id };
  const open = (turn: number): Partial<ConversationRecord> => ({
    queue: [...state.queue, { ...cause, turn, attempt: 0, lost: 0, traceparent: event.traceparent }],
    freeSince: state.queue.length > 0 ? state.freeSince : event.time,
    archived: false,
  });
  const first = (more: (turn: OpenTurn) => Partial<OpenTurn>): OpenTurn[] =>
    state.queue.map((turn, at) => (at === 0 ? { ...turn, ...more(turn) } : turn));
  switch (name) {
    case 'created': {
      const { mode, pool, title = null, tags, origin } = data;
      if (!origin) return { mode, pool, title, tags };
      const { createdAt, updatedAt, archived, participatingAgents } = origin;
      return {
        mode,
        pool,
        title,
        tags,
        createdAt,
        updatedAt,
        archived,
        participatingAgents,
        imported: Imported.parse(origin),
      };
    }
    case 'sent':
      return { ...open(data.index), title: data.title ?? state.title };
    case 'retried':
      return { ...open(data.turn), retriable: state.retriable.filter((turn) => turn !== data.turn) };
    case 'claimed': {
      const { worker, agent, attempt, ttlMs, via } = data;
      const participatingAgents = [...new Set([...state.participatingAgents, agent])].slice(0, MAX_AGENTS);
      const lease = { ...cause, ttlMs, via, at: event.time };
      return { worker, agent, participatingAgents, lease, queue: first(() => ({ attempt })) };
    }
    case 'requeued': {
      const queue = first(({ lost }) => ({ lost: lost + (data.trigger === 'lease_expired' ? 1 : 0) }));
      return { queue, lease: null, worker: null, freeSince: event.time };
    }
    case 'renamed':
    case 'tagged':
    case 'archived':
      return data;
    case 'erased':
      return { erasure: 'done' };
    default:
      return {};
  }
}

function ended(state: ConversationRecord, change: ConversationChange, event: CloudEvent): Partial<ConversationRecord> {
  const [ending, turns] = [endingOf(change), turnsOf(change, event)];
  if (!ending) return {};
  const [tokens, day] = [ending.inputTokens + ending.outputTokens, dayOf(event.time)];
  const unanswered = turns.filter(({ outcome }) => outcome !== 'completed').map(({ turn }) => turn);
  return {
    queue: state.queue.slice(turns.length),
    lease: null,
    freeSince: event.time,
    // A worker that did not end its own turn may be hung, so the next one goes to any worker, and a fresh agent.
    worker: state.lease && !ending.lease ? null : state.worker,
    finished: ending.lease ?? state.finished,
    lastTurn: turns[0] ?? null,
    retriable: [...state.retriable, ...unanswered].slice(-RETRIABLE_TURNS),
    tokens: state.tokens + tokens,
    today: { day, tokens: tokens + (state.today.day === day ? state.today.tokens : 0) },
  };
}

export function stateOf({ erasure, imported, messageCount, lease, queue }: ConversationRecord): ConversationState {
  if (erasure) return 'deleted';
  if (imported && messageCount < imported.total) return 'importing';
  return lease ? 'replying' : queue.length > 0 ? 'waiting' : 'idle';
}

export function summarize(record: ConversationRecord): ConversationSummary {
  const { id, title, messageCount, owner, mode, pool, tags, archived, tokens, lastTurn, agent } = record;
  const { participatingAgents, imported, createdAt, updatedAt, revision } = record;
  return {
    ...{ id, title: title ?? UNTITLED, messageCount, state: stateOf(record), owner, mode, pool, tags, archived },
    ...{ tokens, openTurns: record.queue.map(({ turn }) => turn), lastTurn, agent, participatingAgents, imported },
    ...{ createdAt, updatedAt, revision },
  };
}
