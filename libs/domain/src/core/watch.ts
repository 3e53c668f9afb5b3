import type { Kind } from './kind.js';
import type { Lease } from './lease.js';

export type WatchedLease = Pick<Lease, 'id' | 'ttlMs' | 'via'>;

/** What the sweeper watches on an entity's behalf. A view keeps it in each row. */
export interface Watch {
  /** When the first of its timers, the items of its outbox or its erasure is due. */
  dueMs: number | null;
  lease: WatchedLease | null;
}

export function watchOf<State>(kind: Kind<State>, state: State): Watch {
  const lease = kind.lease?.of(state);
  return { dueMs: dueMsOf(kind, state), lease: lease ? { id: lease.id, ttlMs: lease.ttlMs, via: lease.via } : null };
}

function dueMsOf<State>(kind: Kind<State>, state: State): number | null {
  // An erasure is due as soon as it is owed.
  if (kind.erasure?.statusOf(state) === 'owed') return 0;
  const owed = [...(kind.timers?.(state) ?? []), ...(kind.outbox?.owed(state) ?? [])];
  return owed.length > 0 ? Math.min(...owed.map(({ dueMs }) => dueMs)) : null;
}
