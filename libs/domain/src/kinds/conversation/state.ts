import { Content, ErrorCode, type Cause, type ErasureStatus, type KindRef, type Lease } from '../../core/index.js';
import { MAX_COUNT, type ConversationChange, type Ending, type Sender } from './events.js';
import type { ConversationState, ConversationSummary } from './summary.js';
import { UNTITLED } from './title.js';
import type { Permission } from './tools.js';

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

/** A message to another conversation's agent, from when it is in the sender's history until that says what became of it. */
export interface OutgoingMessage {
  /** The key is unique among its sender's messages. Events and replies call it `letter`. */
  key: string;
  to: string;
  text: Content;
  capability?: string | undefined;
  hops: number;
  permissions: Permission[];
  /** It answers a message, and so gets no answer itself. */
  answers: boolean;
  cause: Cause;
  at: string;
}

export type Receipt = { letter: string } & (
  { turn: number; agent: string } | { code: ErrorCode; reason: string; message: string }
);

/** No worker has a turn. Any open turn waits for a worker or for a person. */
interface Unleased {
  lease: null;
  queue: OpenTurn[];
}

/** A worker answers the first turn of the queue. */
interface Replying {
  lease: Lease & { at: string };
  queue: [OpenTurn, ...OpenTurn[]];
}

/** A test of `lease` tells the compiler whether there is a turn under way. */
export type TurnQueue = (Unleased | Replying) & {
  /** When the first turn of the queue became free to claim. */
  freeSince: string;
};

/** What a conversation has whether or not a turn is under way. */
export interface ConversationDetails extends Omit<ConversationSummary, 'state' | 'openTurns' | 'title'> {
  title: string | null;
  /** The worker that may still have its agent. */
  worker: string | null;
  /** The lease of the last turn that a worker ended. */
  finished: string | null;
  retriable: number[];
  today: { day: string; tokens: number };
  thisHour: { hour: string; tokens: number };
  /** The senders of the open and retriable turns that agents' messages opened. */
  senders: (Sender & { turn: number })[];
  outbox: OutgoingMessage[];
  /** The turn that each agent's message opened, for as long as its sender may send it again. */
  inbox: Record<string, number>;
  receipts: Receipt[];
  erasure: ErasureStatus | null;
}

export type ConversationRecord = ConversationDetails & TurnQueue;
export type ReplyingConversation = ConversationRecord & Replying;

export const CONVERSATION: KindRef<ConversationRecord, ConversationChange> = { name: 'conversation' };

/** A turn that another agent's message opened has only those that its sender had too. */
export function permissionsIn({ permissions, senders }: ConversationRecord, turn: number | undefined): Permission[] {
  const sender = senders.find((known) => known.turn === turn);
  return permissions.filter((permission) => sender?.permissions.includes(permission) ?? true);
}

export function isAsking({ calls }: Pick<ConversationRecord, 'calls'>): boolean {
  return calls.some(({ state }) => state === 'asked');
}

/** How long the present lease has lasted, or 0 if there is none. */
export function leaseAgeMs({ lease }: ConversationRecord, nowMs: number): number {
  return lease ? Math.max(0, nowMs - Date.parse(lease.at)) : 0;
}

export function dayOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 10);
}

export function hourOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 13);
}

export function stateOf(conversation: ConversationRecord): ConversationState {
  const { erasure, imported, messageCount, lease, queue } = conversation;
  if (erasure) return 'deleted';
  if (imported && messageCount < imported.total) return 'importing';
  if (isAsking(conversation)) return 'asking';
  if (lease) return 'replying';
  return queue.length > 0 ? 'waiting' : 'idle';
}

export function summarize(record: ConversationRecord): ConversationSummary {
  return {
    id: record.id,
    title: record.title ?? UNTITLED,
    messageCount: record.messageCount,
    state: stateOf(record),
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
