import { eventType, system, SYSTEM_ID, type Cause } from '@wakeline/domain';
import { link, logSubject, parseEntry, type Entry, type Head, type Link } from '../entry.js';
import type { EventStore } from '../event-store.js';

export const SYSTEM_SUBJECT = logSubject(system.name, SYSTEM_ID);

export interface RestoreHistory {
  /** The event that ended the last restore. */
  last: (Cause & { position: number }) | undefined;
  /** When the log was last restored, and when an admin last accepted a loss of events. They are 0 for never. */
  restoredMs: number;
  acceptedMs: number;
}

/** The data of an entry that is the system's event of this name. */
export function systemEvent(entry: Entry, name: keyof typeof system.events): Record<string, unknown> | undefined {
  const event = entry.subject === SYSTEM_SUBJECT ? parseEntry(entry)?.event : undefined;
  return event?.type === eventType(system.name, name) ? event.data : undefined;
}

/** The system's own chain. It passes over strays, since one on this subject must not stop every command or a restore. */
export class SystemChain {
  head: Head | undefined;

  /** Returns the entry's link, if it is the system's next event. */
  take(entry: Entry): Link | undefined {
    const next = entry.subject === SYSTEM_SUBJECT ? link(entry, this.head) : undefined;
    if (!next || 'fault' in next) return undefined;
    this.head = next.head;
    return next;
  }
}

export async function readRestoreHistory(events: EventStore): Promise<RestoreHistory> {
  const chain = new SystemChain();
  const history: RestoreHistory = { last: undefined, restoredMs: 0, acceptedMs: 0 };
  for await (const entry of events.walk(SYSTEM_SUBJECT, 0)) {
    const next = chain.take(entry);
    if (next?.change.name === 'accepted') history.acceptedMs = Date.parse(next.event.time);
    if (next?.change.name !== 'restored') continue;
    history.last = { id: next.event.id, correlationId: next.event.id, position: entry.position };
    history.restoredMs = Date.parse(next.event.time);
  }
  return history;
}
