import { isDeleted, type Kind } from './kind.js';
import type { Lease } from './lease.js';

/** The due time of a pending erasure, which is due at once. No timer has this time. */
export const ERASURE_DUE_MS = 0;

/**
 * What lifecycle's sweeper watches for one entity: the entity's lease, which may expire, and its pending work.
 * A view keeps this in each row, so that the sweeper can find such entities without loading every entity.
 */
export interface SweeperWatch {
  /** When the entity's earliest timer, outbox item or erasure is due. Null if the entity has no pending work. */
  dueMs: number | null;
  lease: WatchedLease | null;
}

export type WatchedLease = Pick<Lease, 'id' | 'ttlMs' | 'via'>;

/** An entity that a retention rule can erase once it is old enough. */
export interface FinishedEntity {
  id: string;
  finishedMs: number;
}

/** Asks a kind's view for the entities that finished at or before a time, in the order of that time and then of id. */
export interface FinishedQuery {
  untilMs: number;
  /** The last entity of the previous page. */
  after?: FinishedEntity | undefined;
  limit: number;
}

export function sweeperWatchOf<State>(kind: Kind<State>, state: State): SweeperWatch {
  const lease = kind.lease?.of(state);
  return {
    dueMs: earliestDueMs(kind, state),
    lease: lease ? { id: lease.id, ttlMs: lease.ttlMs, via: lease.via } : null,
  };
}

function earliestDueMs<State>(kind: Kind<State>, state: State): number | null {
  if (kind.erasure?.statusOf(state) === 'owed') return ERASURE_DUE_MS;

  const timers = kind.timers?.(state) ?? [];
  const outboxItems = kind.outbox?.pendingItems(state) ?? [];
  const dueTimesMs = [...timers, ...outboxItems].map(({ dueMs }) => dueMs);
  return dueTimesMs.length > 0 ? Math.min(...dueTimesMs) : null;
}

/**
 * The time from which a retention rule counts an entity's age, or null if no rule may erase the entity now. An entity
 * that has a lease or pending work has not finished, whatever its kind says.
 */
export function finishedMsOf<State>(kind: Kind<State>, state: State): number | null {
  const finishedAt = isDeleted(kind, state) ? null : kind.erasure?.retention?.finishedAt(state);
  if (!finishedAt) return null;
  const { dueMs, lease } = sweeperWatchOf(kind, state);
  return dueMs === null && lease === null ? Date.parse(finishedAt) : null;
}
