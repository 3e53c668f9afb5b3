import { entityIdOf, type CloudEvent } from '../../core/index.js';
import { foldAgentMessages } from './agent-messages/fold.js';
import type { ConversationChange, ConversationData } from './events.js';
import { foldTurnQueue } from './fold-queue.js';
import { foldToolCalls } from './fold-tool-calls.js';
import { messagesAddedBy, turnEndingOf, turnsEndedBy } from './messages.js';
import { dayOf, hourOf, type ConversationDetails, type ConversationRecord } from './state.js';
import { ImportSummary } from './summary.js';

const MAX_RETRIABLE_TURNS = 16;
const MAX_PARTICIPATING_AGENTS = 64;

/** The fields of a conversation's state that one event changes. */
type ConversationUpdate = Partial<ConversationDetails>;

/** Gives a conversation's next state from its state and one event. The state counts messages, but has no history. */
export function fold(
  previous: ConversationRecord | undefined,
  change: ConversationChange,
  event: CloudEvent,
): ConversationRecord {
  const { name, data } = change;
  // The tombstone alone gives the state, because the events before it may have been erased.
  if (name === 'deleted') return createDeletedRecord(data, event);

  const before = name === 'created' ? createEmptyRecord(data.owner, event) : previous;
  if (!before) throw new Error(`${event.source} has an event before its creation`);

  const withTurns = {
    ...before,
    ...foldTurnQueue(before, change, event),
    calls: foldToolCalls(before.calls, change, event),
    ...foldTurnEnding(before, change, event),
    messageCount: before.messageCount + messagesAddedBy(change, event).length,
    // An imported conversation keeps the time at which its old record last changed.
    updatedAt: name === 'imported' ? before.updatedAt : event.time,
    lastEventAt: event.time,
    revision: event.revision,
  };
  const after = { ...withTurns, ...foldDetails(withTurns, change, event) };
  return Object.assign(after, foldAgentMessages(after, change, event));
}

function createEmptyRecord(owner: string, event: CloudEvent): ConversationRecord {
  return {
    id: entityIdOf(event),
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
    lastEventAt: event.time,
    revision: event.revision,
  };
}

/** A deleted conversation keeps only its owner, and the model tokens that still count against the owner's budgets. */
function createDeletedRecord(data: ConversationData<'deleted'>, event: CloudEvent): ConversationRecord {
  const { owner, day, tokens, thisHour } = data;
  const empty = createEmptyRecord(owner, event);
  return { ...empty, today: { day, tokens }, thisHour: thisHour ?? empty.thisHour, erasure: 'owed' };
}

/** The update for an event that ends a turn. Any other event gives an empty update. */
function foldTurnEnding(state: ConversationRecord, change: ConversationChange, event: CloudEvent): ConversationUpdate {
  const ending = turnEndingOf(change);
  if (!ending) return {};

  const endedTurns = turnsEndedBy(change, event);
  const uncompletedTurns = endedTurns.filter(({ outcome }) => outcome !== 'completed').map(({ turn }) => turn);

  // The ending counts the tokens of the whole turn, but the replies with tool calls were charged as they came.
  const charged = state.queue[0]?.spent ?? { inputTokens: 0, outputTokens: 0 };
  const unchargedTokens = ending.inputTokens + ending.outputTokens - charged.inputTokens - charged.outputTokens;

  // A worker that did not end its own turn may be hung, so the next turn goes to any worker, with a fresh agent.
  const mayWorkerBeHung = state.lease !== null && !ending.lease;
  return {
    worker: mayWorkerBeHung ? null : state.worker,
    finished: ending.lease ?? state.finished,
    lastTurn: endedTurns[0] ?? null,
    retriable: [...state.retriable, ...uncompletedTurns].slice(-MAX_RETRIABLE_TURNS),
    calls: [],
    ...chargeTokens(state, unchargedTokens, event),
  };
}

function foldDetails(
  state: ConversationDetails,
  { name, data }: ConversationChange,
  event: CloudEvent,
): ConversationUpdate {
  switch (name) {
    case 'created':
      return foldCreated(data);
    case 'sent':
      return {
        archived: false,
        title: data.title ?? state.title,
        participatingAgents: addParticipatingAgent(state, data.from?.agent),
      };
    case 'delivered':
      return { participatingAgents: addParticipatingAgent(state, data.agent) };
    case 'retried':
      return { archived: false, retriable: state.retriable.filter((turn) => turn !== data.turn) };
    case 'claimed':
      return { worker: data.worker, agent: data.agent, participatingAgents: addParticipatingAgent(state, data.agent) };
    case 'called':
      return { finished: data.lease ?? null, ...chargeTokens(state, data.inputTokens + data.outputTokens, event) };
    case 'requeued':
      return { worker: null };
    // Each of these events holds just the new values of the fields that it changes.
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

function foldCreated(data: ConversationData<'created'>): ConversationUpdate {
  const { mode, pool, title = null, tags, origin } = data;
  if (origin) {
    const { createdAt, updatedAt, archived, participatingAgents } = origin;
    const imported = ImportSummary.parse(origin);
    return { mode, pool, title, tags, createdAt, updatedAt, archived, participatingAgents, imported };
  }

  const { capabilities = [], permissions = [], persona = null, serves = null } = data;
  return { mode, pool, title, tags, capabilities, permissions, persona, serves };
}

function addParticipatingAgent({ participatingAgents }: ConversationDetails, agent: string | undefined): string[] {
  if (!agent) return participatingAgents;
  return [...new Set([...participatingAgents, agent])].slice(0, MAX_PARTICIPATING_AGENTS);
}

/**
 * Adds model tokens to the three counts that budgets limit. The day's and the hour's count restart with their period.
 */
function chargeTokens(state: ConversationDetails, tokens: number, event: CloudEvent): ConversationUpdate {
  const day = dayOf(event.time);
  const hour = hourOf(event.time);
  const earlierToday = state.today.day === day ? state.today.tokens : 0;
  const earlierThisHour = state.thisHour.hour === hour ? state.thisHour.tokens : 0;
  return {
    tokens: state.tokens + tokens,
    today: { day, tokens: earlierToday + tokens },
    thisHour: { hour, tokens: earlierThisHour + tokens },
  };
}
