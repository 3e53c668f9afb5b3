import { causeOf, CloudEvent, grantedLease, idOf } from '../../core/index.js';
import { callsAfter } from './calls.js';
import type { ConversationChange } from './events.js';
import { mailAfter } from './letters.js';
import { endingOf, messagesOf, turnsOf } from './messages.js';
import { dayOf, hourOf, withSpent, type ConversationRecord, type OpenTurn } from './state.js';
import { Imported } from './summary.js';

const RETRIABLE_TURNS = 16;
const MAX_AGENTS = 64;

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
      const { worker, agent, attempt } = data;
      const lease = { ...grantedLease(event, data), at: event.time };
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
