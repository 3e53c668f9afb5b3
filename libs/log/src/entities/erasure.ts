import { isTombstoned, logSubject } from '../entry.js';
import type { EventStore } from '../event-store.js';

/**
 * Overwrites the events that come before a deleted entity's tombstone. Any number of erasures may run at once, and an
 * interrupted erasure is finished by running it again.
 */
export async function eraseEvents(events: EventStore, kind: string, id: string, signal?: AbortSignal): Promise<void> {
  const positions = await positionsBeforeTombstone(events, kind, id);
  // The newest go first, so that a reader meanwhile finds a valid beginning of the history, and then the tombstone.
  for (const position of positions.reverse()) await events.erase(position, signal);
}

async function positionsBeforeTombstone(events: EventStore, kind: string, id: string): Promise<number[]> {
  const positions: number[] = [];
  for await (const entry of events.walk(logSubject(kind, id), 0)) {
    if (isTombstoned(entry)) return positions;
    positions.push(entry.position);
  }
  throw new Error(`The ${kind} ${id} has no tombstone`);
}
