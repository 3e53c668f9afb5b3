import type { Kind } from './kind.js';
import type { Lease } from './lease.js';

/**
 * What lifecycle's sweeper watches for one entity: the entity's lease, which may expire, and its pending work.
 * A view keeps this in each row, so that the sweeper can find such entities without loading every entity.
 */
export interface Watch {
  /** When the entity's earliest timer, outbox item or erasure is due. Null if the entity has no pending work. */
  dueMs: number | null;
  lease: WatchedLease | null;
}

export type WatchedLease = Pick<Lease, 'id' | 'ttlMs' | 'via'>;

export function watchOf<State>(kind: Kind<State>, state: State): Watch {
  const lease = kind.lease?.of(state);
  return {
    dueMs: earliestDueMs(kind, state),
    lease: lease ? { id: lease.id, ttlMs: lease.ttlMs, via: lease.via } : null,
  };
}

function earliestDueMs<State>(kind: Kind<State>, state: State): number | null {
  // A pending erasure is due at once.
  if (kind.erasure?.statusOf(state) === 'owed') return 0;

  const timers = kind.timers?.(state) ?? [];
  const outboxItems = kind.outbox?.owed(state) ?? [];
  const dueTimesMs = [...timers, ...outboxItems].map(({ dueMs }) => dueMs);
  return dueTimesMs.length > 0 ? Math.min(...dueTimesMs) : null;
}
