import { idOf, type CloudEvent } from '../../core/event.js';
import { causeOf, type Cause, type Via } from '../../core/kind.js';
import { callsAfter, isAsking } from './calls.js';
import { MAX_COUNT, type ConversationChange, type Ending, type Sender } from './events.js';
import { mailAfter, type Letter, type Receipt } from './letters.js';
import { endingOf, messagesOf, turnsOf } from './messages.js';
import { Imported, type ConversationState, type ConversationSummary } from './summary.js';
import { UNTITLED } from './title.js';

const RETRIABLE_TURNS = 16;
const MAX_AGENTS = 64;

export interface OpenTurn extends Cause {
  turn: number;
  attempt: number;
  /** How many of its workers fell silent. */
  lost: number;
  traceparent?: string | undefined;
  /** What it has used so far, once its model has asked for tools. */
  spent?: Spending & { steps: number };
  /** Its next claim goes on with the same attempt. */
  resumes?: boolean;
}

type Spending = Pick<Ending, 'inputTokens' | 'outputTokens' | 'durationMs'>;

/** A turn's ending counts all its steps. */
export function withSpent<Last extends Spending>({ spent }: OpenTurn, last: Last): Last {
  const sum = (field: keyof Spending): number => Math.min(last[field] + (spent?.[field] ?? 0), MAX_COUNT);
  return { ...last, inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens'), durationMs: sum('durationMs') };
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
  thisHour: { hour: string; tokens: number };
  /** Of the open and retriable turns that agents' messages opened. */
  senders: (Sender & { turn: number })[];
  outbox: Letter[];
  /** The turn that each letter opened, for as long as its sender may send it again. */
  inbox: Record<string, number>;
  receipts: Receipt[];
  erasure: 'owed' | 'done' | null;
}

export function dayOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 10);
}

export function hourOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 13);
}

function blank({ source, time, revision }: CloudEvent, owner: string): ConversationRecord {
  const id = idOf({ source });
  return {
    ...{ id, owner, mode: 'chat', pool: '', title: null, tags: [], archived: false, messageCount: 0, imported: null },
    ...{ queue: [], lease: null, freeSince: time, worker: null, agent: null, participatingAgents: [] },
    ...{ lastTurn: null, finished: null, retriable: [], tokens: 0, today: { day: '', tokens: 0 } },
    ...{ thisHour: { hour: '', tokens: 0 }, capabilities: [], permissions: [], persona: null, serves: null },
    ...{ mcpTools: {}, calls: [], senders: [], outbox: [], inbox: {}, receipts: [] },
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
  if (name === 'deleted') {
    const { owner, day, tokens, thisHour } = data;
    return { ...blank(event, owner), today: { day, tokens }, ...(thisHour && { thisHour }), erasure: 'owed' };
  }
  const known = name === 'created' ? blank(event, data.owner) : before;
  if (!known) throw new Error(`${event.source} has an event before its creation`);
  const state = {
    ...known,
    calls: callsAfter(known, change, String(event.revision)),
    ...ended(known, change, event),
    messageCount: known.messageCount + messagesOf(change, event).length,
    updatedAt: name === 'imported' ? known.updatedAt : event.time,
    revision: event.revision,
  };
  const after = { ...state, ...effect(state, change, event) };
  return Object.assign(after, mailAfter(after, change, event));
}

function effect(
  state: ConversationRecord,
  { name, data }: ConversationChange,
  event: CloudEvent,
): Partial<ConversationRecord> {
  const cause = causeOf(event);
  const joined = (agent: string | undefined): string[] =>
    agent ? [...new Set([...state.participatingAgents, agent])].slice(0, MAX_AGENTS) : state.participatingAgents;
  const open = (turn: number): Partial<ConversationRecord> => ({
    queue: [...state.queue, { ...cause, turn, attempt: 0, lost: 0, traceparent: event.traceparent }],
    freeSince: state.queue.length > 0 ? state.freeSince : event.time,
    archived: false,
  });
  const first = (more: (turn: OpenTurn) => Partial<OpenTurn>): OpenTurn[] =>
    state.queue.map((turn, at) => (at === 0 ? { ...turn, ...more(turn) } : turn));
  switch (name) {
    case 'created': {
      const {
        mode,
        pool,
        title = null,
        tags,
        origin,
        capabilities = [],
        permissions = [],
        persona = null,
        serves = null,
      } = data;
      if (!origin) return { mode, pool, title, tags, capabilities, permissions, persona, serves };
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
      return { ...open(data.index), title: data.title ?? state.title, participatingAgents: joined(data.from?.agent) };
    case 'delivered':
      return { participatingAgents: joined(data.agent) };
    case 'retried':
      return { ...open(data.turn), retriable: state.retriable.filter((turn) => turn !== data.turn) };
    case 'claimed': {
      const { worker, agent, attempt, ttlMs, via } = data;
      const lease = { ...cause, ttlMs, via, at: event.time };
      return {
        worker,
        agent,
        participatingAgents: joined(agent),
        lease,
        queue: first(() => ({ attempt, resumes: false })),
      };
    }
    case 'called': {
      const { inputTokens, outputTokens, durationMs } = data;
      const queue = first((open) => {
        const spent = withSpent(open, { inputTokens, outputTokens, durationMs, steps: (open.spent?.steps ?? 0) + 1 });
        return { ...cause, spent, resumes: true };
      });
      const used = charged(state, inputTokens + outputTokens, event);
      return { queue, lease: null, finished: data.lease ?? null, freeSince: event.time, ...used };
    }
    case 'decided':
      return { queue: first(() => cause), freeSince: event.time };
    case 'requeued': {
      const queue = first(({ lost }) => ({ lost: lost + (data.trigger === 'lease_expired' ? 1 : 0) }));
      return { queue, lease: null, worker: null, freeSince: event.time };
    }
    case 'discovered':
    case 'equipped':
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
  const { inputTokens = 0, outputTokens = 0 } = state.queue[0]?.spent ?? {};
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
    calls: [],
    ...charged(state, ending.inputTokens + ending.outputTokens - inputTokens - outputTokens, event),
  };
}

function charged(
  { today, thisHour, ...state }: ConversationRecord,
  tokens: number,
  { time }: CloudEvent,
): Partial<ConversationRecord> {
  const [day, hour] = [dayOf(time), hourOf(time)];
  return {
    tokens: state.tokens + tokens,
    today: { day, tokens: tokens + (today.day === day ? today.tokens : 0) },
    thisHour: { hour, tokens: tokens + (thisHour.hour === hour ? thisHour.tokens : 0) },
  };
}

export function stateOf({
  erasure,
  imported,
  messageCount,
  lease,
  queue,
  calls,
}: ConversationRecord): ConversationState {
  if (erasure) return 'deleted';
  if (imported && messageCount < imported.total) return 'importing';
  if (isAsking({ calls })) return 'asking';
  return lease ? 'replying' : queue.length > 0 ? 'waiting' : 'idle';
}

export function summarize(record: ConversationRecord): ConversationSummary {
  const { id, title, messageCount, owner, mode, pool, tags, archived, tokens, lastTurn, agent } = record;
  const {
    participatingAgents,
    capabilities,
    permissions,
    mcpTools,
    calls,
    persona,
    serves,
    imported,
    createdAt,
    updatedAt,
    revision,
  } = record;
  return {
    ...{ id, title: title ?? UNTITLED, messageCount, state: stateOf(record), owner, mode, pool, tags, archived },
    ...{ tokens, openTurns: record.queue.map(({ turn }) => turn), lastTurn, agent, participatingAgents, imported },
    ...{ capabilities, permissions, mcpTools, calls, persona, serves, createdAt, updatedAt, revision },
  };
}
