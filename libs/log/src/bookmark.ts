import { Id, quote, WakelineError } from '@wakeline/domain';
import { parseEntry, sha256, type Entry } from './entry.js';
import type { Log } from './log.js';

/** A position, with the identity of what was there. In a restored or replaced log, the two no longer match. */
export interface Bookmark {
  position: number;
  eventId: string;
}

export const BEGINNING: Bookmark = { position: 0, eventId: '0' };

export function bookmarkOf(entry: Entry): Bookmark {
  return { position: entry.position, eventId: parseEntry(entry)?.event.id ?? sha256(entry.body) };
}

export async function isInLog(log: Log, { position, eventId }: Bookmark): Promise<boolean> {
  if (position === 0) return true;
  const entry = await log.at(position);
  return entry !== undefined && bookmarkOf(entry).eventId === eventId;
}

export function toCursor({ position, eventId }: Bookmark): string {
  return `${position}.${eventId}`;
}

/** Turns a cursor or a `Last-Event-ID` back into a position, if its history is still this log's. */
export async function fromCursor(log: Log, cursor: string, field: string): Promise<number> {
  const [, digits, eventId] = /^(\d{1,15})\.([\w-]{1,64})$/.exec(cursor) ?? [];
  if (!digits || !eventId) throw badCursor(field, cursor);
  const position = Number(digits);
  if (await isInLog(log, { position, eventId })) return position;
  throw logReplaced(field);
}

function badCursor(field: string, cursor: string): WakelineError {
  return new WakelineError('validation', `${field} ${quote(cursor)} is not one that Wakeline gave for this list`);
}

/** A cursor for a list in order of id. */
export function idCursor(id: string): string {
  return Buffer.from(`after:${id}`).toString('base64url');
}

export function idAfter(cursor: string | undefined): string {
  if (cursor === undefined) return '';
  const id = Buffer.from(cursor, 'base64url').toString().slice('after:'.length);
  if (Id.safeParse(id).success && idCursor(id) === cursor) return id;
  throw badCursor('cursor', cursor);
}

export function logReplaced(field: string): WakelineError {
  const detail = `${field} names history that this log does not have. The log was restored or replaced; start afresh`;
  return new WakelineError('conflict', detail, { reason: 'log_replaced' });
}
