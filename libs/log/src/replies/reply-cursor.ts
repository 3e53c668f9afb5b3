import { WakelineError } from '@wakeline/domain';
import type { Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';
import { BEGINNING, bookmarkOf, logReplacedError, type Bookmark } from '../history/bookmark.js';
import { fromCursor, toCursor } from '../history/cursors.js';

/** How much of a conversation's stream a reader has received. A cursor is this as text, so that a reader can resume. */
export interface ReplyProgress {
  /** The last event that the reader has reached. One event may give several items of the stream. */
  event: Bookmark;
  /** How many of that event's items the reader has. It is left out if the reader has them all. */
  itemCount?: number | undefined;
  /** Set while a reply is being streamed. */
  draft?: DraftProgress | undefined;
}

export interface DraftProgress {
  /** The lease of the worker that writes the reply. */
  lease: string;
  /** How many characters of the reply the reader has. */
  offset: number;
  /** The draft store's sequence of the last chunk that the reader has. */
  sequence: number;
}

/** Where a reader asks to start: at a cursor, or else after a position, or else after the conversation's last event. */
export interface ReplyStart {
  cursor?: string | undefined;
  after?: number | undefined;
}

/** `<bookmark>~<item count, or nothing>`, and then `~<lease>~<offset>~<sequence>` while a reply is being streamed. */
const REPLY_CURSOR = /^([^~]+)~(\d{0,9})(?:~([\w-]{1,64})~(\d{1,9})~(\d{1,15}))?$/;

export function toReplyCursor({ event, itemCount, draft }: ReplyProgress): string {
  const draftFields = draft ? [draft.lease, draft.offset, draft.sequence] : [];
  return [toCursor(event), itemCount ?? '', ...draftFields].join('~');
}

/** The progress that a new reader starts with. `last` is the conversation's last entry. */
export async function resolveStart(log: EventStore, last: Entry, start: ReplyStart): Promise<ReplyProgress> {
  const { cursor, after } = start;
  if (cursor !== undefined) return fromReplyCursor(log, cursor);
  if (after === undefined) return { event: bookmarkOf(last) };
  if (after === 0) return { event: BEGINNING };
  if (after > last.position && after > (await log.end())) throw logReplacedError('after');

  const next = after < last.position ? await log.after(after, last.subject) : undefined;
  // With an `itemCount` of 0, the reader gets all items of the next event.
  return next ? { event: bookmarkOf(next), itemCount: 0 } : { event: bookmarkOf(last) };
}

async function fromReplyCursor(log: EventStore, cursor: string): Promise<ReplyProgress> {
  const [, eventCursor = '', itemCount, lease, offset, sequence] = REPLY_CURSOR.exec(cursor) ?? [];
  if (!eventCursor) throw new WakelineError('validation', 'The cursor is not one that Wakeline gave for this stream');

  const position = await fromCursor(log, eventCursor, 'cursor');
  const eventId = eventCursor.slice(eventCursor.indexOf('.') + 1);
  return {
    event: { position, eventId },
    itemCount: itemCount ? Number(itemCount) : undefined,
    draft: lease ? { lease, offset: Number(offset), sequence: Number(sequence) } : undefined,
  };
}
