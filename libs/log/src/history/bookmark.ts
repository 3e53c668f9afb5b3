import { WakelineError } from '@wakeline/domain';
import { parseEntry, sha256, type Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';
import { SYSTEM_SUBJECT, systemEvent } from './restoration.js';

const UUID_V7 = /^[\da-f]{8}-[\da-f]{4}-7/;

/** A position, with the identity of what was there. In a restored or replaced log, the two no longer match. */
export interface Bookmark {
  position: number;
  eventId: string;
}

export const BEGINNING: Bookmark = { position: 0, eventId: '0' };

export function bookmarkOf(entry: Entry): Bookmark {
  return { position: entry.position, eventId: parseEntry(entry)?.event.id ?? sha256(entry.body) };
}

export async function isInLog(log: EventStore, { position, eventId }: Bookmark): Promise<boolean> {
  if (position === 0) return true;
  const entry = await log.at(position);
  return entry ? bookmarkOf(entry).eventId === eventId : wasErased(log, { position, eventId });
}

/**
 * An empty position can't say which event it had. But ids sort by time, so an event that is newer than this log's
 * beginning, and than its last restore before that position, is of this log's history.
 */
async function wasErased(log: EventStore, { position, eventId }: Bookmark): Promise<boolean> {
  if (!UUID_V7.test(eventId) || position > (await log.end())) return false;
  let began = await log.after(0);
  for await (const entry of log.walk(SYSTEM_SUBJECT, 0, position))
    if (entry.position <= position && systemEvent(entry, 'restored')) began = entry;
  return !began || began.position > position || bookmarkOf(began).eventId < eventId;
}

/** When a bookmark's event was made. Only the id of an event that Wakeline made tells. */
export function timeOf({ eventId }: Pick<Bookmark, 'eventId'>): number | undefined {
  return UUID_V7.test(eventId) ? parseInt(eventId.slice(0, 8) + eventId.slice(9, 13), 16) : undefined;
}

/**
 * For a bookmark that the log lacks: the first position that no longer holds what the bookmark's reader read there.
 * A log that has lost its end gives those positions to newer events, so it is where the older events stop.
 */
export async function firstLostPosition(log: EventStore, bookmark: Bookmark): Promise<number> {
  let low = 1;
  let high = bookmark.position;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const entry = await log.after(middle - 1);
    if (entry && bookmarkOf(entry).eventId < bookmark.eventId) low = Math.min(entry.position + 1, high);
    else high = middle;
  }
  return low;
}

/** Give `end` where a person may just have typed too large a number. */
export function logReplaced(field: string, end?: number): WakelineError {
  const detail =
    end === undefined
      ? `${field} names history that this log does not have. The log was restored or replaced; start afresh`
      : `${field} is past the log's end, which is position ${end}. If Wakeline gave you that position, the log was restored or replaced since`;
  return new WakelineError('conflict', detail, { reason: 'log_replaced' });
}
