import {
  conversation,
  CONVERSATION_LIMITS,
  cutText,
  LIVE,
  LIVE_DRAFT,
  messagesOf,
  notFound,
  replyOf,
} from '@wakeline/domain';
import {
  readChange,
  turnsOf,
  type Chunk,
  type CloudEvent,
  type ConversationChange,
  type StoredStreamItem,
} from '@wakeline/domain';
import { JetStreamBlobStore } from '../jetstream/blobs/blobs.js';
import type { DraftStore, StoredChunk } from '../draft-store.js';
import { JetStreamDraftStore } from '../jetstream/drafts.js';
import { isTombstoned, logSubject, parseEntry, type Entry } from '../entry.js';
import type { Log } from '../jetstream/log.js';
import { replyCursor, replyPlace, type ReplyPlace } from './reply-place.js';

const RECHECK_MS = 5000;
const MAX_LIVE_CHUNKS = 64;

export interface Streamed {
  item: StoredStreamItem;
  /** Goes on after this item. */
  cursor: string;
}

/** One reader's stream of a conversation: its events from the log, and between them its reply from the buffer. */
export class ReplyStream {
  private readonly drafts: DraftStore;
  private readonly subject: string;

  private constructor(
    private readonly log: Log,
    private readonly id: string,
    private place: ReplyPlace,
    /** The latest that it knows of. A chunk of an earlier revision may be of a turn that is over. */
    private revision: number,
  ) {
    this.drafts = new JetStreamDraftStore(log);
    this.subject = logSubject(conversation.name, id);
  }

  static async open(log: Log, id: string, from: Parameters<typeof replyPlace>[2]): Promise<ReplyStream> {
    const last = await log.last(logSubject(conversation.name, id));
    if (!last || isTombstoned(last)) throw notFound(conversation.name, id);
    return new ReplyStream(log, id, await replyPlace(log, last, from), parseEntry(last)?.event.revision ?? 0);
  }

  get cursor(): string {
    return replyCursor(this.place);
  }

  /** Yields nothing each time that it has caught up. It ends when the signal aborts, and throws at a tombstone. */
  async *follow(signal: AbortSignal): AsyncGenerator<Streamed | undefined> {
    const live: StoredChunk[] = [];
    let due = true;
    let resume = (): void => undefined;
    const wake = (): void => void ((due = true), resume());
    const subscriptions = [
      this.log.nats.subscribe(`${LIVE}${conversation.name}.${this.id}`, { callback: wake }),
      this.log.nats.subscribe(`${LIVE_DRAFT}${this.id}.*`, {
        callback(error, message) {
          if (error || live.length >= MAX_LIVE_CHUNKS) return wake();
          live.push({ ...message.json<Chunk>(), sequence: Number(message.headers?.get('Nats-Sequence')) });
          resume();
        },
      }),
    ];
    const recheck = setInterval(wake, RECHECK_MS);
    signal.addEventListener('abort', wake);
    try {
      while (!signal.aborted) {
        const chunk = live.shift();
        if (chunk && !due && this.isContiguous(chunk)) yield* this.streamChunk(chunk);
        // Live messages can be missed, so anything but the very next chunk only says when to read.
        else if (chunk || due) {
          [due, live.length] = [false, 0];
          yield* this.catchUp();
        } else {
          yield undefined;
          if (!due && live.length === 0) await new Promise<void>((resolve) => (resume = resolve));
        }
      }
    } finally {
      for (const subscription of subscriptions) subscription.unsubscribe();
      clearInterval(recheck);
      signal.removeEventListener('abort', wake);
    }
  }

  private async *catchUp(): AsyncGenerator<Streamed> {
    const { event, items } = this.place;
    for await (const entry of this.log.walk(this.subject, event.position - (items === undefined ? 0 : 1)))
      yield* this.streamEvent(entry);
    // Without the buffer a reply still comes, whole, with the event that ends its turn.
    const last = await this.drafts.last(this.id, this.place.draft?.lease).catch(() => undefined);
    if (!last || (!this.place.draft && last.revision !== this.revision)) return;
    const { sequence } = (this.place.draft ??= { lease: last.lease, offset: 0, sequence: 0 });
    if (this.isContiguous(last)) yield* this.streamChunk(last);
    // Sequences begin again in a buffer that was lost.
    for (const after of new Set([sequence, 0])) {
      if (this.isContiguous(last)) return;
      for await (const chunk of this.drafts.walk(this.id, after, last)) {
        if (!this.isContiguous(chunk)) break;
        yield* this.streamChunk(chunk);
      }
    }
  }

  private isContiguous({ lease, offset }: Chunk): boolean {
    return lease === this.place.draft?.lease && offset <= this.place.draft.offset;
  }

  private *streamChunk({ lease, turn, offset: from, text: whole, sequence }: StoredChunk): Generator<Streamed> {
    const offset = this.place.draft?.offset ?? 0;
    const text = whole.slice(offset - from);
    if (!text) return;
    this.place.draft = { lease, offset: offset + text.length, sequence };
    yield { item: { type: 'chunk', turn, offset, text }, cursor: this.cursor };
  }

  private async *streamEvent(entry: Entry): AsyncGenerator<Streamed> {
    if (isTombstoned(entry)) throw notFound(conversation.name, this.id);
    const event = parseEntry(entry)?.event;
    const read = event && readChange(conversation.name, event);
    const change = typeof read === 'object' ? (read as ConversationChange) : undefined;
    if (!event || !change) return;
    const { draft } = this.place;
    const bookmark = { position: entry.position, eventId: event.id };
    const items = await this.itemsOf(change, event);
    const over = change.name === 'requeued' || replyOf(change);
    const begun = change.name === 'claimed' ? { lease: event.id, offset: 0, sequence: 0 } : undefined;
    const past = { event: bookmark, draft: begun ?? (over ? undefined : draft) };
    const had = entry.position === this.place.event.position ? (this.place.items ?? 0) : 0;
    this.revision = Math.max(this.revision, event.revision);
    for (const [index, item] of items.entries()) {
      if (index < had) continue;
      this.place = index < items.length - 1 ? { event: bookmark, items: index + 1, draft } : past;
      yield { item, cursor: this.cursor };
    }
    this.place = past;
  }

  private async itemsOf(change: ConversationChange, event: CloudEvent): Promise<StoredStreamItem[]> {
    if (change.name === 'claimed') {
      const { turn, attempt, warning } = change.data;
      return [{ type: 'start', turn, attempt, ...(warning && { warning }) }];
    }
    const { turn = 0, text = '' } = replyOf(change) ?? {};
    const reply =
      typeof text === 'string' ? text : await new JetStreamBlobStore(this.log).text(conversation.name, this.id, text);
    const items: StoredStreamItem[] = [];
    for (let offset = this.place.draft?.offset ?? 0; offset < reply.length;) {
      const part = cutText(reply, offset, CONVERSATION_LIMITS.chunkChars);
      items.push({ type: 'chunk', turn, offset, text: part });
      offset += part.length;
    }
    const messages = messagesOf(change, event).map((message) => ({ type: 'message', message }) as const);
    const sent = change.name === 'sent' ? messages.splice(-1) : [];
    return [
      ...items,
      ...messages,
      ...turnsOf(change, event).map((ended) => ({ type: 'end', ...ended }) as const),
      ...sent,
    ];
  }
}
