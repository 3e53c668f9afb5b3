import { z } from 'zod';
import type { CloudEvent } from './event.js';
import type { ErrorCode } from './problem.js';
import type { Role } from './roles.js';

/** The way that a request came in. An outage of one way must not count as a caller's silence. */
export const Via = z.enum(['http', 'nats']);
export type Via = z.infer<typeof Via>;

/** All that a decision may know of the world. */
export interface Context<Facts = unknown> {
  id: string;
  nowMs: number;
  via: Via;
  /** The owner of the caller's token. */
  caller: string;
  role?: Role | null | undefined;
  /** The one agent that the role `agent` acts as. */
  agent?: string | undefined;
  /** What the command asked to know beyond its own entity. Facts can be slightly stale. */
  facts: Facts;
}

/** An event without its envelope. */
export interface Change {
  name: string;
  data: Record<string, unknown>;
}

/** The changes that a table of event schemas describes, as a union by name. */
export type ChangeOf<Events extends Record<string, z.ZodType>> = {
  [Name in keyof Events]: { name: Name; data: z.output<Events[Name]> };
}[keyof Events];

/** An earlier event that a new event follows from. */
export interface Cause {
  id: string;
  correlationId: string;
}

export function causeOf({ id, correlationid }: CloudEvent): Cause {
  return { id, correlationId: correlationid ?? id };
}

/** A decision to store events. They are stored in order, all or none. */
export interface Emission<C extends Change = Change> {
  outcome: 'emit';
  changes: readonly [C, ...C[]];
  cause?: Cause | undefined;
}

export interface Refusal {
  outcome: 'refuse';
  code: ErrorCode;
  reason: string;
  detail: string;
}

export const unchanged = { outcome: 'unchanged' } as const;

export type Decision<C extends Change = Change> = Emission<C> | typeof unchanged | Refusal;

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
