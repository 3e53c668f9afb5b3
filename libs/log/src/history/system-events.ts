import { eventType, system, SYSTEM_ID, type Cause } from '@wakeline/domain';
import { link, logSubject, parseEntry, type Entry, type Head, type Link } from '../entry.js';
import type { EventStore } from '../event-store.js';

/**
 * The subject of the `system` entity, whose events record what was done to the log itself: restores, removals of
 * foreign messages, and accepted losses.
 */
export const SYSTEM_SUBJECT = logSubject(system.name, SYSTEM_ID);

export interface RestoreHistory {
  /** The event that ended the last restore. */
  last: (Cause & { position: number }) | undefined;
  /** When the log was last restored, or 0 if it never was. */
  restoredMs: number;
  /** When an admin last accepted a loss of events, or 0 if none ever did. */
  acceptedMs: number;
}

/** If an entry is the system entity's event of this name, the event's data. */
export function systemEvent(entry: Entry, name: keyof typeof system.events): Record<string, unknown> | undefined {
  const event = entry.subject === SYSTEM_SUBJECT ? parseEntry(entry)?.event : undefined;
  return event?.type === eventType(system.name, name) ? event.data : undefined;
}

/**
 * Follows the system entity's hash chain. It skips foreign messages, where any other entity would be quarantined,
 * because a foreign message on this subject must not stop every command or a restore.
 */
export class SystemChain {
  head: Head | undefined;

  /** Extends the chain with an entry and returns its link, if the entry is the system entity's next event. */
  take(entry: Entry): Link | undefined {
    if (entry.subject !== SYSTEM_SUBJECT) return undefined;
    const next = link(entry, this.head);
    if ('fault' in next) return undefined;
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
    if (next?.change.name === 'restored') {
      history.last = { id: next.event.id, correlationId: next.event.id, position: entry.position };
      history.restoredMs = Date.parse(next.event.time);
    }
  }
  return history;
}
