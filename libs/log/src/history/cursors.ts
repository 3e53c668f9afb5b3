import { Id, quote, WakelineError } from '@wakeline/domain';
import type { EventStore } from '../event-store.js';
import { isInLog, logReplacedError, type Bookmark } from './bookmark.js';

/** `<position>.<event id>` */
const LOG_CURSOR = /^(\d{1,15})\.([\w-]{1,64})$/;
const ID_CURSOR_PREFIX = 'after:';

/** The cursor that a client passes back to continue a list or a stream of events after this bookmark. */
export function toCursor({ position, eventId }: Bookmark): string {
  return `${position}.${eventId}`;
}

/**
 * Turns a cursor or a `Last-Event-ID` back into a position. It throws if the cursor is malformed, or is of a log that
 * has since been restored or replaced. `field` is the name that the error gives the cursor.
 */
export async function fromCursor(log: EventStore, cursor: string, field: string): Promise<number> {
  const [, digits, eventId] = LOG_CURSOR.exec(cursor) ?? [];
  if (!digits || !eventId) throw badCursorError(field, cursor);

  const position = Number(digits);
  if (await isInLog(log, { position, eventId })) return position;
  throw logReplacedError(field);
}

export function badCursorError(field: string, cursor: string): WakelineError {
  return new WakelineError('validation', `${field} ${quote(cursor)} is not one that Wakeline gave for this list`);
}

/** The cursor that continues a list in order of id, after this id. */
export function toIdCursor(id: string): string {
  return Buffer.from(ID_CURSOR_PREFIX + id).toString('base64url');
}

/** The id that such a cursor continues after. With no cursor it is empty, which sorts before every id. */
export function fromIdCursor(cursor: string | undefined): string {
  if (cursor === undefined) return '';
  const id = Buffer.from(cursor, 'base64url').toString().slice(ID_CURSOR_PREFIX.length);
  // Decoding accepts any text, so the id must also encode to the same cursor again.
  if (Id.safeParse(id).success && toIdCursor(id) === cursor) return id;
  throw badCursorError('cursor', cursor);
}
