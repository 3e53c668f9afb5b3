import {
  conversation,
  CONVERSATION_LIMITS,
  cutText,
  messagesOf,
  notFound,
  readChange,
  replyOf,
  turnsOf,
} from '@wakeline/domain';
import type { Chunk, CloudEvent, ConversationChange, StoredStreamItem } from '@wakeline/domain';
import type { DraftStore, StoredChunk } from '../draft-store.js';
import { isTombstoned, logSubject, parseEntry, type Entry } from '../entry.js';
import { JetStreamBlobStore } from '../jetstream/blobs/blobs.js';
import { JetStreamDraftStore } from '../jetstream/drafts.js';
import type { Log } from '../jetstream/log.js';
import { LiveUpdates } from './live-updates.js';
import { resolveStart, toReplyCursor } from './reply-cursor.js';
import type { DraftProgress, ReplyProgress, ReplyStart } from './reply-cursor.js';

export interface ItemWithCursor {
  item: StoredStreamItem;
  /** A reader that opens the stream at this cursor continues with the next item. */
  cursor: string;
}

/**
 * One reader's stream of a conversation. It merges two sources in order: the conversation's events from the log, and,
 * while a model is answering, the chunks of the reply from the draft store. The reader gets each piece of text once.
 */
export class ReplyStream {
  private readonly drafts: DraftStore;
  private readonly subject: string;

  private constructor(
    private readonly log: Log,
    private readonly id: string,
    private progress: ReplyProgress,
    /** The conversation's latest known revision. A chunk of an earlier revision may be of a turn that is over. */
    private revision: number,
  ) {
    this.drafts = new JetStreamDraftStore(log);
    this.subject = logSubject(conversation.name, id);
  }

  /** It throws if the conversation does not exist, or is deleted. */
  static async open(log: Log, id: string, start: ReplyStart): Promise<ReplyStream> {
    const last = await log.last(logSubject(conversation.name, id));
    if (!last || isTombstoned(last)) throw notFound(conversation.name, id);

    const progress = await resolveStart(log, last, start);
    return new ReplyStream(log, id, progress, parseEntry(last)?.event.revision ?? 0);
  }

  get cursor(): string {
    return toReplyCursor(this.progress);
  }

  /** Yields `undefined` each time that it has caught up. It ends when the signal aborts, and throws at a tombstone. */
  async *follow(signal: AbortSignal): AsyncGenerator<ItemWithCursor | undefined> {
    const live = new LiveUpdates(this.log.nats, this.id, signal);
    try {
      while (!signal.aborted) {
        const chunk = live.takeChunk();
        if (chunk && !live.mustCatchUp && this.isContiguous(chunk)) {
          yield* this.streamChunk(chunk);
        } else if (chunk || live.mustCatchUp) {
          // Live messages can be missed, so anything but the very next chunk is only a sign to read the stores.
          live.clear();
          yield* this.catchUp();
        } else {
          yield undefined;
          if (!live.hasUpdate) await live.waitForUpdate();
        }
      }
    } finally {
      live.close();
    }
  }

  private async *catchUp(): AsyncGenerator<ItemWithCursor> {
    const { event, itemCount } = this.progress;
    // If the reader has only some items of its last event, that event is read again.
    const after = itemCount === undefined ? event.position : event.position - 1;
    for await (const entry of this.log.walk(this.subject, after)) yield* this.streamEvent(entry);

    yield* this.catchUpWithDraft();
  }

  private async *catchUpWithDraft(): AsyncGenerator<ItemWithCursor> {
    // If the draft store is down, the whole reply still comes with the event that ends its turn.
    const last = await this.drafts.last(this.id, this.progress.draft?.lease).catch(() => undefined);
    if (!last) return;
    if (!this.progress.draft) {
      if (last.revision !== this.revision) return;
      this.progress.draft = { lease: last.lease, offset: 0, sequence: 0 };
    }

    const { sequence } = this.progress.draft;
    if (this.isContiguous(last)) yield* this.streamChunk(last);

    // Sequences begin again in a draft store that was lost, so the second try reads from the beginning.
    for (const after of new Set([sequence, 0])) {
      if (this.isContiguous(last)) return;
      for await (const chunk of this.drafts.walk(this.id, after, last)) {
        if (!this.isContiguous(chunk)) break;
        yield* this.streamChunk(chunk);
      }
    }
  }

  /**
   * Whether a chunk is of the reply that the reader is receiving, and leaves no hole after the text that the reader
   * has.
   */
  private isContiguous({ lease, offset }: Chunk): boolean {
    return lease === this.progress.draft?.lease && offset <= this.progress.draft.offset;
  }

  /** Yields the part of a chunk that the reader does not have yet. */
  private *streamChunk(chunk: StoredChunk): Generator<ItemWithCursor> {
    const offset = this.progress.draft?.offset ?? 0;
    const text = chunk.text.slice(offset - chunk.offset);
    if (!text) return;

    this.progress.draft = { lease: chunk.lease, offset: offset + text.length, sequence: chunk.sequence };
    yield { item: { type: 'chunk', turn: chunk.turn, offset, text }, cursor: this.cursor };
  }

  /** Yields the items of an event that the reader does not have yet. */
  private async *streamEvent(entry: Entry): AsyncGenerator<ItemWithCursor> {
    if (isTombstoned(entry)) throw notFound(conversation.name, this.id);
    const event = parseEntry(entry)?.event;
    const change = event && conversationChangeOf(event);
    if (!event || !change) return;

    const { draft } = this.progress;
    const bookmark = { position: entry.position, eventId: event.id };
    const items = await this.itemsOf(change, event);
    const afterEvent = { event: bookmark, draft: draftAfter(change, event, draft) };
    const isResumedEvent = entry.position === this.progress.event.position;
    const receivedCount = isResumedEvent ? (this.progress.itemCount ?? 0) : 0;
    this.revision = Math.max(this.revision, event.revision);

    for (const [index, item] of items.entries()) {
      if (index < receivedCount) continue;
      const isLastItem = index === items.length - 1;
      this.progress = isLastItem ? afterEvent : { event: bookmark, itemCount: index + 1, draft };
      yield { item, cursor: this.cursor };
    }
    this.progress = afterEvent;
  }

  private async itemsOf(change: ConversationChange, event: CloudEvent): Promise<StoredStreamItem[]> {
    if (change.name === 'claimed') {
      const { turn, attempt, warning } = change.data;
      return [{ type: 'start', turn, attempt, ...(warning && { warning }) }];
    }

    const chunks = await this.remainingChunksOf(change);
    const messages = messagesOf(change, event).map((message) => ({ type: 'message', message }) as const);
    const ends = turnsOf(change, event).map((turn) => ({ type: 'end', ...turn }) as const);
    // A send may end earlier turns, and its own message comes after those ends.
    const sentMessage = change.name === 'sent' ? messages.splice(-1) : [];
    return [...chunks, ...messages, ...ends, ...sentMessage];
  }

  /** If an event holds a finished reply, the chunks of that reply that the reader did not get from the draft store. */
  private async remainingChunksOf(change: ConversationChange): Promise<StoredStreamItem[]> {
    const { turn = 0, text: content = '' } = replyOf(change) ?? {};
    const reply =
      typeof content === 'string'
        ? content
        : await new JetStreamBlobStore(this.log).text(conversation.name, this.id, content);

    const chunks: StoredStreamItem[] = [];
    let offset = this.progress.draft?.offset ?? 0;
    while (offset < reply.length) {
      const text = cutText(reply, offset, CONVERSATION_LIMITS.chunkChars);
      chunks.push({ type: 'chunk', turn, offset, text });
      offset += text.length;
    }
    return chunks;
  }
}

/** Returns nothing for an event that is invalid, or of an unknown type. */
function conversationChangeOf(event: CloudEvent): ConversationChange | undefined {
  const change = readChange(conversation.name, event);
  return typeof change === 'object' ? (change as ConversationChange) : undefined;
}

/**
 * A claim begins a draft, whose lease is named by the claim's event id. A finished or requeued reply ends the draft.
 */
function draftAfter(
  change: ConversationChange,
  event: CloudEvent,
  draft: DraftProgress | undefined,
): DraftProgress | undefined {
  if (change.name === 'claimed') return { lease: event.id, offset: 0, sequence: 0 };
  if (change.name === 'requeued' || replyOf(change)) return undefined;
  return draft;
}
