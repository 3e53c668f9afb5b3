import { idOf, type CloudEvent } from '../../core/index.js';
import { callsAfter } from './calls.js';
import type { ConversationChange } from './events.js';
import { agentMessagesAfter } from './fold-agent-messages.js';
import { queueAfter } from './fold-queue.js';
import { endingOf, messagesOf, turnsOf } from './messages.js';
import { dayOf, hourOf, type ConversationDetails, type ConversationRecord } from './state.js';
import { Imported } from './summary.js';

const RETRIABLE_TURNS = 16;
const MAX_AGENTS = 64;

type Effect = Partial<ConversationDetails>;
type Creation = Extract<ConversationChange, { name: 'created' }>['data'];

function blank(event: CloudEvent, owner: string): ConversationRecord {
  return {
    id: idOf(event),
    owner,
    mode: 'chat',
    pool: '',
    title: null,
    tags: [],
    archived: false,
    messageCount: 0,
    imported: null,
    queue: [],
    lease: null,
    freeSince: event.time,
    worker: null,
    agent: null,
    participatingAgents: [],
    lastTurn: null,
    finished: null,
    retriable: [],
    tokens: 0,
    today: { day: '', tokens: 0 },
    thisHour: { hour: '', tokens: 0 },
    capabilities: [],
    permissions: [],
    persona: null,
    serves: null,
    mcpTools: {},
    calls: [],
    senders: [],
    outbox: [],
    inbox: {},
    receipts: [],
    erasure: null,
    createdAt: event.time,
    updatedAt: event.time,
    revision: event.revision,
  };
}

export function fold(
  before: ConversationRecord | undefined,
  change: ConversationChange,
  event: CloudEvent,
): ConversationRecord {
  const { name, data } = change;
  // The tombstone alone gives the state, since the events before it may be gone.
  if (name === 'deleted') {
    const { owner, day, tokens, thisHour } = data;
    return { ...blank(event, owner), today: { day, tokens }, ...(thisHour && { thisHour }), erasure: 'owed' };
  }
  const known = name === 'created' ? blank(event, data.owner) : before;
  if (!known) throw new Error(`${event.source} has an event before its creation`);
  const state = {
    ...known,
    ...queueAfter(known, change, event),
    calls: callsAfter(known, change, String(event.revision)),
    ...ended(known, change, event),
    messageCount: known.messageCount + messagesOf(change, event).length,
    updatedAt: name === 'imported' ? known.updatedAt : event.time,
    revision: event.revision,
  };
  const after = { ...state, ...effect(state, change, event) };
  return Object.assign(after, agentMessagesAfter(after, change, event));
}

function effect(state: ConversationDetails, { name, data }: ConversationChange, event: CloudEvent): Effect {
  switch (name) {
    case 'created':
      return created(data);
    case 'sent':
      return {
        archived: false,
        title: data.title ?? state.title,
        participatingAgents: joined(state, data.from?.agent),
      };
    case 'delivered':
      return { participatingAgents: joined(state, data.agent) };
    case 'retried':
      return { archived: false, retriable: state.retriable.filter((turn) => turn !== data.turn) };
    case 'claimed':
      return { worker: data.worker, agent: data.agent, participatingAgents: joined(state, data.agent) };
    case 'called':
      return { finished: data.lease ?? null, ...charged(state, data.inputTokens + data.outputTokens, event) };
    case 'requeued':
      return { worker: null };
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

function created(data: Creation): Effect {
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
  const given = { mode, pool, title, tags };
  if (!origin) return { ...given, capabilities, permissions, persona, serves };
  const { createdAt, updatedAt, archived, participatingAgents } = origin;
  return { ...given, createdAt, updatedAt, archived, participatingAgents, imported: Imported.parse(origin) };
}

function joined({ participatingAgents }: ConversationDetails, agent: string | undefined): string[] {
  if (!agent) return participatingAgents;
  return [...new Set([...participatingAgents, agent])].slice(0, MAX_AGENTS);
}

function ended(state: ConversationRecord, change: ConversationChange, event: CloudEvent): Effect {
  const ending = endingOf(change);
  if (!ending) return {};
  const turns = turnsOf(change, event);
  // The turn's earlier steps were charged as they came.
  const { inputTokens = 0, outputTokens = 0 } = state.queue[0]?.spent ?? {};
  const unanswered = turns.filter(({ outcome }) => outcome !== 'completed').map(({ turn }) => turn);
  return {
    // A worker that did not end its own turn may be hung, so the next one goes to any worker, and a fresh agent.
    worker: state.lease && !ending.lease ? null : state.worker,
    finished: ending.lease ?? state.finished,
    lastTurn: turns[0] ?? null,
    retriable: [...state.retriable, ...unanswered].slice(-RETRIABLE_TURNS),
    calls: [],
    ...charged(state, ending.inputTokens + ending.outputTokens - inputTokens - outputTokens, event),
  };
}

function charged(state: ConversationDetails, tokens: number, { time }: CloudEvent): Effect {
  const { today, thisHour } = state;
  const day = dayOf(time);
  const hour = hourOf(time);
  return {
    tokens: state.tokens + tokens,
    today: { day, tokens: tokens + (today.day === day ? today.tokens : 0) },
    thisHour: { hour, tokens: tokens + (thisHour.hour === hour ? thisHour.tokens : 0) },
  };
}
