import { z } from 'zod';
import type { CloudEvent } from './event.js';
import type { ErrorCode } from './problem.js';
import type { Role } from './roles.js';

/**
 * The result of checking a command against an entity's state: events to append, no change, or a refusal.
 * Each kind's pure decision functions return one, and lifecycle carries it out.
 */
export type Decision<C extends Change = Change> = Emission<C> | typeof unchanged | Refusal;

/** A decision to append events. The events are stored in order, all or none. */
export interface Emission<C extends Change = Change> {
  outcome: 'emit';
  changes: readonly [C, ...C[]];
  cause?: Cause | undefined;
}

/** The decision that a command succeeds with no event, as when its effect is there already. */
export const unchanged = { outcome: 'unchanged' } as const;

/** A decision not to carry out a command. The caller gets it as a `WakelineError`. */
export interface Refusal {
  outcome: 'refuse';
  code: ErrorCode;
  /** A finer cause than the code, for programs to match on. */
  reason: string;
  /** The message for people. */
  detail: string;
}

/** An event without its envelope. */
export interface Change {
  name: string;
  data: Record<string, unknown>;
}

/** The changes that a kind's table of event schemas describes, as a union by name. */
export type ChangeOf<Events extends Record<string, z.ZodType>> = {
  [Name in keyof Events]: { name: Name; data: z.output<Events[Name]> };
}[keyof Events];

/** An earlier event that a new event follows from. */
export interface Cause {
  id: string;
  correlationId: string;
}

/** How a request reached Wakeline. A lease records this, so that a gateway's outage is not blamed on the holder. */
export const Via = z.enum(['http', 'nats']);
export type Via = z.infer<typeof Via>;

/** All that a decision may know, besides its entity's state and its command's input. */
export interface Context<Facts = unknown> {
  /** The entity's id. */
  id: string;
  nowMs: number;
  via: Via;
  /** The owner of the caller's token. */
  caller: string;
  role?: Role | null | undefined;
  /** For the role `agent`: the one agent that the caller acts as. */
  agent?: string | undefined;
  /** The values of the facts that the command lists. They come from outside the entity, and can be slightly stale. */
  facts: Facts;
}

export function emit<const C extends Change>(change: C, cause?: Cause | null): Emission<C> {
  return emitAll([change], cause);
}

export function emitAll<const C extends Change>(changes: readonly [C, ...C[]], cause?: Cause | null): Emission<C> {
  // A cause is often a larger record, such as a lease, of which only these two fields belong in the event.
  return { outcome: 'emit', changes, cause: cause ? { id: cause.id, correlationId: cause.correlationId } : undefined };
}

export function refuse(reason: string, detail: string, code: ErrorCode = 'conflict'): Refusal {
  return { outcome: 'refuse', code, reason, detail };
}

/**
 * Names an event as the cause of later events. An event with no correlation id starts a correlation under its own id.
 */
export function causeOf({ id, correlationid }: CloudEvent): Cause {
  return { id, correlationId: correlationid ?? id };
}
