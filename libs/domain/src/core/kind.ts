import { z } from 'zod';
import type { CloudEvent } from './event.js';
import type { Jobs } from './job.js';
import type { ErrorCode } from './problem.js';
import type { Query } from './query.js';
import type { Need, Role } from './roles.js';

/** The way that a request came in. An outage of one way must not count as a caller's silence. */
export const Via = z.enum(['http', 'nats']);
export type Via = z.infer<typeof Via>;

/** All that a decision may know of the world. */
export interface Context {
  id: string;
  nowMs: number;
  via: Via;
  /** The owner of the caller's token. */
  caller: string;
  role?: Role | null | undefined;
  /** The one agent that the role `agent` acts as. */
  agent?: string | undefined;
  /** What lifecycle read for this command beyond its own entity. It can be slightly stale. */
  facts?: unknown;
}

export interface Change {
  name: string;
  data: Record<string, unknown>;
}

/** The changes that a table of event schemas describes, as a union by name. */
export type ChangeOf<Events extends Record<string, z.ZodType>> = {
  [Name in keyof Events]: { name: Name; data: z.output<Events[Name]> };
}[keyof Events];

/** An earlier event that a new one follows from. */
export interface Cause {
  id: string;
  correlationId: string;
}

export function causeOf({ id, correlationid }: CloudEvent): Cause {
  return { id, correlationId: correlationid ?? id };
}

export interface Refusal {
  outcome: 'refuse';
  code: ErrorCode;
  reason: string;
  detail: string;
}

export type Decision<C extends Change = Change> =
  { outcome: 'emit'; change: C; cause?: Cause | undefined } | { outcome: 'unchanged' } | Refusal;

export const unchanged = { outcome: 'unchanged' } as const;

export function emit<const C extends Change>(change: C, cause?: Cause | null): Decision<C> {
  return { outcome: 'emit', change, cause: cause ? { id: cause.id, correlationId: cause.correlationId } : undefined };
}

export function refuse(reason: string, detail: string, code: ErrorCode = 'conflict'): Refusal {
  return { outcome: 'refuse', code, reason, detail };
}

export interface Command<State = unknown> {
  help: string;
  role: Need;
  input: z.ZodType;
  /** Whether its input has texts that may be too long for a message, and so be blobs. */
  blobs?: true;
  /** The facts that it needs, by name. */
  reads?(input: unknown): string[];
  /** Decides for an entity with no events. Without it the answer is `not_found`. */
  create?(input: unknown, context: Context): Decision;
  decide(state: State, input: unknown, context: Context): Decision;
  /** Fields that the reply has besides the usual four. */
  adds?: { schema: z.ZodObject; of(state: State, event: CloudEvent | null, facts: unknown, input: unknown): object };
}

/** What the sweeper must watch on an entity's behalf. */
export const Watch = z.object({
  dueMs: z.number().nullable(),
  lease: z.object({ id: z.string(), ttlMs: z.number(), via: Via }).nullable(),
});
export type Watch = z.infer<typeof Watch>;

export type WatchedLease = NonNullable<Watch['lease']>;

export const unwatched = (): Watch => ({ dueMs: null, lease: null });

/** A kind of entity, whole: its events, fold, commands and queries. */
export interface Kind<State = unknown> {
  name: string;
  plural: string;
  help: string;
  events: Record<string, z.ZodType<Change['data']>>;
  /** The event that begins each history, and that comes nowhere else in it. */
  opensWith?: string;
  /** The event that erases an entity. The events before it may be missing from the log, and only `erased` follows it. */
  tombstone?: string;
  isDeleted?(state: State): boolean;
  /** For a kind that only its owner, admins and workers may see. Its first event names the owner too, as `owner`. */
  ownerOf?(state: State): string;
  /** For a kind whose entities exist before their first event. */
  blank?(id: string): State | undefined;
  /** Raise this when the state's shape or the fold changes: snapshots and read models are then made again. */
  foldVersion: number;
  fold(state: State | undefined, change: Change, event: CloudEvent): State;
  summary: z.ZodType;
  summarize(state: State, nowMs: number): object;
  /** The summary's fields that a table shows. */
  columns: readonly string[];
  /** The events that decide its state. `wakeline why` starts from the last of them. */
  decisive: readonly string[];
  /** The events in which a person let its work go on, or didn't. `wakeline why` shows them among the causes. */
  approvals?: readonly string[];
  narrate(change: Change): string;
  commands: Record<string, Command<State>>;
  queries: Record<string, Query>;
  watch(state: State): Watch;
  /** For a kind that has leases: the event that grants one. */
  leasedBy?: string;
  /** Whether an event stops or revokes something, and so may use the reserve of a full store. An erasure always may. */
  isUrgent?(change: Change): boolean;
  /** The sweeper's command, for a kind that has anything to watch. */
  expire?(state: State, input: Expiry, context: Context): Decision;
  /** For a kind that has agents write for it. */
  jobs?: Jobs<State>;
}

/** With no lease, a deadline seems due. With one, it has been silent for its whole term, or a restore has voided it. */
export interface Expiry {
  lease?: string;
  restore?: Cause;
  /** All that was behind its tombstone is gone. */
  erased?: true;
}
