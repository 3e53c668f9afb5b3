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
export interface Letter {
  /** It is unique among its sender's letters. */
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

export interface ConversationRecord extends Omit<ConversationSummary, 'state' | 'openTurns' | 'title'> {
  title: string | null;
  queue: OpenTurn[];
  /** On the first of the queue. */
  lease: (Lease & { at: string }) | null;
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
  erasure: ErasureStatus | null;
}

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
