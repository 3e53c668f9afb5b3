import { WakelineError } from '@wakeline/domain';
import { parseEntry, sha256, type Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';
import { SYSTEM_SUBJECT, systemEventDataOf } from './system-events.js';

/** Wakeline's event ids are UUIDs of version 7, which begin with their time and so sort by it. */
const UUID_V7 = /^[\da-f]{8}-[\da-f]{4}-7/;

/**
 * How far a reader has read: a position, and the id of the event that was there. Checkpoints and cursors hold a
 * bookmark. A restored or replaced log has another event at that position, which tells the reader that its place is not
 * valid.
 */
export interface Bookmark {
  position: number;
  eventId: string;
}

/** The bookmark of a reader that has read nothing. */
export const BEGINNING: Bookmark = { position: 0, eventId: '0' };

/** An entry that is no event has no id, so its hash stands in. */
export function bookmarkOf(entry: Entry): Bookmark {
  return { position: entry.position, eventId: parseEntry(entry)?.event.id ?? sha256(entry.body) };
}

/** Whether a bookmark's event is part of this log's history: the event is still there, or was erased from this log. */
export async function isInLog(log: EventStore, { position, eventId }: Bookmark): Promise<boolean> {
  if (position === 0) return true;
  const entry = await log.at(position);
  return entry ? bookmarkOf(entry).eventId === eventId : wasErased(log, { position, eventId });
}

/**
 * An empty position can't say which event it had. But ids sort by time, so an event is of this log's history if it is
 * newer than the log's first event, and newer than the last restore before that position.
 */
async function wasErased(log: EventStore, { position, eventId }: Bookmark): Promise<boolean> {
  if (!UUID_V7.test(eventId) || position > (await log.end())) return false;

  let historyStart = await log.after(0);
  for await (const entry of log.walk(SYSTEM_SUBJECT, 0, position)) {
    if (entry.position <= position && systemEventDataOf(entry, 'restored')) historyStart = entry;
  }
  if (!historyStart || historyStart.position > position) return true;
  return bookmarkOf(historyStart).eventId < eventId;
}

/** When a bookmark's event was created, or nothing if its id is not one that Wakeline generated. */
export function timeMsOf({ eventId }: Pick<Bookmark, 'eventId'>): number | undefined {
  if (!UUID_V7.test(eventId)) return undefined;
  // The id's first 12 hex digits, which have a dash among them, are its time in milliseconds.
  const timestampHex = eventId.slice(0, 8) + eventId.slice(9, 13);
  return parseInt(timestampHex, 16);
}

/**
 * For a bookmark that the log lacks, finds the first position that no longer holds what the bookmark's reader read
 * there. A log that has lost its end gives those positions to newer events, so this is a binary search for the end of
 * the events that are older than the bookmark.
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

/**
 * The error for a request whose `field` names a position or a cursor that this log does not have.
 * Pass the log's `end` where a person may simply have typed too large a number.
 */
export function logReplacedError(field: string, end?: number): WakelineError {
  const detail =
    end === undefined
      ? `${field} names history that this log does not have. The log was restored or replaced; start afresh`
      : `${field} is past the log's end, which is position ${end}. If Wakeline gave you that position, the log was restored or replaced since`;
  return new WakelineError('conflict', detail, { reason: 'log_replaced' });
}
