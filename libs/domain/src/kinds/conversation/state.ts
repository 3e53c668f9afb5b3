import type { Cause, TextOrBlob, ErasureStatus, ErrorCode, KindRef, Lease } from '../../core/index.js';
import { MAX_USAGE, type AgentMessageSender, type ConversationChange, type TurnEnding } from './events.js';
import type { ConversationState, ConversationSummary } from './summary.js';
import { UNTITLED } from './title.js';
import type { Permission } from './tools.js';

/** The folded state of a conversation: all that its decisions need. The messages themselves are only in the events. */
export type ConversationRecord = ConversationDetails & TurnQueue;

/** A conversation whose first open turn a worker is answering. */
export type ReplyingConversation = ConversationRecord & LeasedQueue;

/** Names this kind for code that loads a conversation, without importing the whole kind. */
export const CONVERSATION: KindRef<ConversationRecord, ConversationChange> = { name: 'conversation' };

/** The fields that a conversation has whether or not a worker is answering a turn. */
export interface ConversationDetails extends Omit<ConversationSummary, 'state' | 'openTurns' | 'title'> {
  /** Null until the conversation is given a title, or gets one from its first message. */
  title: string | null;
  /** The worker that may still have the conversation's agent, and so is offered the next turn first. */
  worker: string | null;
  /** The last lease that a worker ended with `finish`, by which a duplicate of that command is recognised. */
  finished: string | null;
  /** The latest turns that did not complete, oldest first. */
  retriable: number[];
  /** The model tokens that the conversation used on its last active day, for its owner's daily budget. */
  today: { day: string; tokens: number };
  /** The model tokens that the conversation used in its last active hour, for its owner's rate limit. */
  thisHour: { hour: string; tokens: number };
  /** For each open or retriable turn that another agent's message opened, the sender of that message. */
  senders: TurnSender[];
  /** The messages to other agents that have no receipt yet, oldest first. */
  outbox: OutgoingMessage[];
  /** The turn that each received agent message opened, by `inboxKeyOf`, while its sender may still send it again. */
  inbox: Record<string, number>;
  /** What became of the latest messages to other agents. */
  receipts: DeliveryReceipt[];
  /** It differs from `updatedAt` only after an import. A retention rule counts from this time. */
  lastEventAt: string;
  /** This is null until the conversation is deleted. `owed` means that the erasure is still pending. */
  erasure: ErasureStatus | null;
}

/** The open turns, in order. Testing `lease` tells the compiler whether the queue is sure to have a first turn. */
export type TurnQueue = (UnleasedQueue | LeasedQueue) & {
  /** When the first turn of the queue became free to claim. */
  freeSince: string;
};

/** No worker has a turn. Any open turn waits for a worker or for a person. */
interface UnleasedQueue {
  lease: null;
  queue: OpenTurn[];
}

/** A worker is answering the first turn of the queue. */
interface LeasedQueue {
  /** `at` is when the lease was granted. */
  lease: Lease & { at: string };
  queue: [OpenTurn, ...OpenTurn[]];
}

/** A turn that has not ended. Its `Cause` fields name the event that the turn's next event will follow from. */
export interface OpenTurn extends Cause {
  /** The index of the user's message that opened the turn. */
  turn: number;
  /** This is the number of the turn's latest attempt. It is 0 until a worker claims the turn. */
  attempt: number;
  /** How many of the turn's leases have expired. */
  lost: number;
  /** The turn continues this OpenTelemetry trace, if the request that opened the turn had one. */
  traceparent?: string | undefined;
  /** What the turn's replies with tool calls have used so far. `steps` counts those replies. */
  spent?: TurnUsage & { steps: number };
  /**
   * This is true from a reply with tool calls until the next claim. Such a reply ends the lease though nothing has
   * failed, so the next claim continues the same attempt.
   */
  resumes?: boolean;
}

type TurnUsage = Pick<TurnEnding, 'inputTokens' | 'outputTokens' | 'durationMs'>;
type TurnSender = AgentMessageSender & { turn: number };

/** A message to another conversation's agent. It stays in the sender's outbox until the sender records its receipt. */
export interface OutgoingMessage {
  /** The key is unique among the sender's messages. Events and replies call it `letter`. */
  key: string;
  /** This is the id of the receiving conversation. */
  to: string;
  text: TextOrBlob;
  /** If this is present, a receiver that lacks this capability or tool refuses the message. */
  capability?: string | undefined;
  /** The message's place in a chain of messages between agents, from 1. */
  hops: number;
  /** The turn that the message opens at the receiver has at most these permissions. */
  permissions: Permission[];
  /** Whether the message answers another message. An answer gets no answer itself. */
  answers: boolean;
  /** This event put the message in the outbox, at the time `at`. */
  cause: Cause;
  at: string;
}

/** What became of the agent message whose key is `letter`: the turn that it opened, or why it was refused. */
export type DeliveryReceipt = { letter: string } & (
  { turn: number; agent: string } | { code: ErrorCode; reason: string; message: string }
);

/**
 * Adds what a turn's earlier replies used to the usage of its latest reply, so that an ending counts the whole turn.
 */
export function addEarlierUsage<Latest extends TurnUsage>({ spent: earlier }: OpenTurn, latest: Latest): Latest {
  const sum = (field: keyof TurnUsage): number => Math.min(latest[field] + (earlier?.[field] ?? 0), MAX_USAGE);
  return {
    ...latest,
    inputTokens: sum('inputTokens'),
    outputTokens: sum('outputTokens'),
    durationMs: sum('durationMs'),
  };
}

/** The sender of the message that opened a turn, if another agent sent that message. */
export function senderOfTurn({ senders }: ConversationRecord, turn: number | undefined): TurnSender | undefined {
  return senders.find((sender) => sender.turn === turn);
}

/** A turn that another agent's message opened has only the permissions that both conversations have. */
export function permissionsOfTurn(conversation: ConversationRecord, turn: number | undefined): Permission[] {
  const sender = senderOfTurn(conversation, turn);
  return conversation.permissions.filter((permission) => !sender || sender.permissions.includes(permission));
}

/** The key of an agent message in its receiver's inbox. An id has no dot, so `senderIdOf` can split the key again. */
export function inboxKeyOf(senderId: string, messageKey: string): string {
  return `${senderId}.${messageKey}`;
}

export function senderIdOf(inboxKey: string): string {
  return inboxKey.slice(0, inboxKey.indexOf('.'));
}

export function isAwaitingApproval({ calls }: ConversationRecord): boolean {
  return calls.some(({ state }) => state === 'asked');
}

/** How long the current lease has lasted, or 0 if there is no lease. */
export function leaseAgeMs({ lease }: ConversationRecord, nowMs: number): number {
  return lease ? Math.max(0, nowMs - Date.parse(lease.at)) : 0;
}

/** The day of a time in UTC, such as `2026-01-31`. */
export function dayOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** The hour of a time in UTC, such as `2026-01-31T09`. */
export function hourOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 13);
}

/** The conversation's status, which its summary shows as `state`. */
export function conversationStateOf(conversation: ConversationRecord): ConversationState {
  const { erasure, imported, messageCount, lease, queue } = conversation;
  if (erasure) return 'deleted';
  if (imported && messageCount < imported.total) return 'importing';
  if (isAwaitingApproval(conversation)) return 'asking';
  if (lease) return 'replying';
  return queue.length > 0 ? 'waiting' : 'idle';
}

export function summarize(record: ConversationRecord): ConversationSummary {
  return {
    id: record.id,
    title: record.title ?? UNTITLED,
    messageCount: record.messageCount,
    state: conversationStateOf(record),
    owner: record.owner,
    mode: record.mode,
    pool: record.pool,
    tags: record.tags,
    archived: record.archived,
    tokens: record.tokens,
    openTurns: record.queue.map(({ turn }) => turn),
    lastTurn: record.lastTurn,
    agent: record.agent,
    participatingAgents: record.participatingAgents,
    imported: record.imported,
    capabilities: record.capabilities,
    permissions: record.permissions,
    mcpTools: record.mcpTools,
    calls: record.calls,
    persona: record.persona,
    serves: record.serves,
    createdAt: record.createdAt,
    updatedAt: record.updatedAt,
    revision: record.revision,
  };
}
