import { WakelineError } from '@wakeline/domain';
import { BEGINNING, bookmarkOf, logReplaced, type Bookmark } from '../history/bookmark.js';
import { fromCursor, toCursor } from '../history/cursors.js';
import type { Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';

/** Where a reader of a conversation's stream has got to. */
export interface ReplyPlace {
  event: Bookmark;
  /** How many of that event's items it has, unless it has them all. */
  items?: number | undefined;
  /** How much it has of the reply that is being written, and the buffer's sequence there. */
  draft?: { lease: string; offset: number; sequence: number } | undefined;
}

const CURSOR = /^([^~]+)~(\d{0,9})(?:~([\w-]{1,64})~(\d{1,9})~(\d{1,15}))?$/;

export function replyCursor({ event, items, draft }: ReplyPlace): string {
  return [toCursor(event), items ?? '', ...(draft ? [draft.lease, draft.offset, draft.sequence] : [])].join('~');
}

/** Where a cursor left off; or after a position; or else at the conversation's last event. */
export async function replyPlace(
  log: EventStore,
  last: Entry,
  { cursor, after }: { cursor?: string | undefined; after?: number | undefined },
): Promise<ReplyPlace> {
  if (cursor !== undefined) {
    const [, bookmark = '', items, lease, offset, sequence] = CURSOR.exec(cursor) ?? [];
    if (!bookmark) throw new WakelineError('validation', 'The cursor is not one that Wakeline gave for this stream');
    const position = await fromCursor(log, bookmark, 'cursor');
    return {
      event: { position, eventId: bookmark.slice(bookmark.indexOf('.') + 1) },
      items: items ? Number(items) : undefined,
      draft: lease ? { lease, offset: Number(offset), sequence: Number(sequence) } : undefined,
    };
  }
  if (after === 0) return { event: BEGINNING };
  if (after !== undefined && after > last.position && after > (await log.end())) throw logReplaced('after');
  for await (const next of log.walk(last.subject, after ?? Infinity, last.position))
    return { event: bookmarkOf(next), items: 0 };
  return { event: bookmarkOf(last) };
}
