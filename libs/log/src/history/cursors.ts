import { Id, quote, WakelineError } from '@wakeline/domain';
import { isInLog, logReplaced, type Bookmark } from './bookmark.js';
import type { EventStore } from '../event-store.js';

export function toCursor({ position, eventId }: Bookmark): string {
  return `${position}.${eventId}`;
}

/** Turns a cursor or a `Last-Event-ID` back into a position, if its history is still this log's. */
export async function fromCursor(log: EventStore, cursor: string, field: string): Promise<number> {
  const [, digits, eventId] = /^(\d{1,15})\.([\w-]{1,64})$/.exec(cursor) ?? [];
  if (!digits || !eventId) throw badCursor(field, cursor);
  const position = Number(digits);
  if (await isInLog(log, { position, eventId })) return position;
  throw logReplaced(field);
}

export function badCursor(field: string, cursor: string): WakelineError {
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
