import { Inject, Injectable } from '@nestjs/common';
import {
  findKind,
  entityIdOf,
  matchesSelection,
  messageOf,
  notFoundError,
  readScopeOf,
  WakelineError,
} from '@wakeline/domain';
import type { RequestedAction, EventFilter, HistoryItem, ReadScope, Visibility } from '@wakeline/domain';
import { BEGINNING, bookmarkOf, entityOf, EventStore, followLog, fromCursor, logReplacedError } from '@wakeline/log';
import { logSubject, parseEntry, toCursor, type Bookmark, type Entry, type TailFailure } from '@wakeline/log';
import { Access, Host } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { frameOf } from './event-sink.js';
import { StreamServer, type StreamClient, type StreamSource } from './stream-server.js';

/** An event with its server-sent frame, and with the fields that a filter reads. */
interface LiveEvent extends HistoryItem {
  kind: string;
  frame: Buffer;
}

/** Serves live events as server-sent events. It reads them from the log itself, and not from another service. */
@Injectable()
export class EventStreams {
  /** Every stream receives the same failure to follow the log, and only the first stream logs it. */
  private loggedFailure: TailFailure | undefined;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(EventStore) private readonly log: EventStore,
    @Inject(StreamServer) private readonly streamServer: StreamServer,
    @Inject(Access) private readonly access: Access,
  ) {}

  serve(reply: FastifyReply, action: RequestedAction, filter: EventFilter): Promise<void> {
    return this.streamServer.serve(reply, action, (client) => this.openSource(filter, client));
  }

  private async openSource(filter: EventFilter, { caller, lastEventId, signal }: StreamClient): Promise<StreamSource> {
    // A caller who may see only one kind, or only one entity, follows only that part of the log.
    const scope = readScopeOf(caller);
    const onlyKindInScope = scope.kinds.length === 1 ? scope.kinds[0] : undefined;
    const { kind = onlyKindInScope, id = scope.id } = filter;
    if (filter.newestFirst || filter.at !== undefined) {
      throw new WakelineError('validation', 'newestFirst and at are for pages, not for a live stream');
    }

    const subject = logSubject(kind ? findKind(kind).name : '*', id ?? '*');
    if (filter.kind && filter.id) {
      // If a kind has an initial state, its entities exist even before their first event.
      const isKnown = findKind(filter.kind).initialState?.(filter.id) || (await this.log.last(subject));
      if (!isKnown) throw notFoundError(filter.kind, filter.id);
    }

    const start = await this.startOf(filter, lastEventId);
    const onFailure = (failure: TailFailure): void => this.onFollowFailure(failure, Boolean(kind && id));
    const batches = followLog(this.log, { kind, id, after: start.position, signal, isClient: true, onFailure });
    const frames = selectFrames(batches, filter, scope, this.access.visibleTo(scope.owner));
    return { firstId: toCursor(start), frames };
  }

  /**
   * Most streams wait through an outage of the log. But an agent's orders can't wait, so the stream of one entity ends
   * at the second failure in a row, and its client can reconnect to another gateway.
   */
  private onFollowFailure(failure: TailFailure, isEntityStream: boolean): void {
    if (failure.countInARow > 1) {
      if (isEntityStream) throw failure.error;
      return;
    }
    if (failure === this.loggedFailure) return;
    this.loggedFailure = failure;
    this.host.logger.warn({ error: messageOf(failure.error) }, 'live events are delayed');
  }

  /** Where a stream starts: where the client left off, or where it asks to begin, or else at the log's end. */
  private async startOf({ cursor, after }: EventFilter, lastEventId: string | undefined): Promise<Bookmark> {
    const resumeCursor = lastEventId ?? cursor;
    if (resumeCursor !== undefined) {
      const position = await fromCursor(this.log, resumeCursor, lastEventId ? 'Last-Event-ID' : 'cursor');
      // A cursor is a position, a dot, and an event's id.
      return { position, eventId: resumeCursor.slice(resumeCursor.indexOf('.') + 1) };
    }

    const last = await this.log.last();
    if (after === undefined) return last ? bookmarkOf(last) : BEGINNING;
    if (after > (last?.position ?? 0)) throw logReplacedError('after');
    if (after === 0) return BEGINNING;

    const entry = await this.log.at(after);
    if (entry) return bookmarkOf(entry);
    // The event there may have been erased. The id of any later event then shows that the position is of this log.
    return last ? { ...bookmarkOf(last), position: after } : BEGINNING;
  }
}

/** Yields the frames of the events that the filter selects and the caller may see, in one buffer for each batch. */
async function* selectFrames(
  batches: AsyncIterable<Entry[]>,
  filter: EventFilter,
  scope: ReadScope,
  isVisible: Visibility,
): StreamSource['frames'] {
  const wantedId = filter.id ?? scope.id;
  for await (const batch of batches) {
    const frames: Buffer[] = [];
    for (const entry of batch) {
      const live = decodeOnce(entry);
      if (!live) continue;
      const id = entityIdOf(live.event);
      const isWantedEntity = scope.kinds.includes(live.kind) && (wantedId === undefined || wantedId === id);
      if (isWantedEntity && matchesSelection(live, filter) && (await isVisible(live.kind, id))) frames.push(live.frame);
    }
    if (frames.length > 0) yield Buffer.concat(frames);
  }
}

/** Streams get the same objects from `followLog`, so an entry is decoded once however many streams want it. */
const decodedEntries = new WeakMap<Entry, LiveEvent | undefined>();

function decodeOnce(entry: Entry): LiveEvent | undefined {
  if (!decodedEntries.has(entry)) decodedEntries.set(entry, decodeEntry(entry));
  return decodedEntries.get(entry);
}

/** Returns undefined for an entry that holds no valid event. */
function decodeEntry(entry: Entry): LiveEvent | undefined {
  const { position, subject } = entry;
  const kind = entityOf(subject)?.kind;
  const event = parseEntry(entry)?.event;
  if (!kind || !event) return undefined;

  const frame = frameOf(toCursor({ position, eventId: event.id }), { position, event });
  // No filter reads more of the data than `order`. The rest is dropped, or it would be in memory twice.
  return { kind, position, event: { ...event, data: { order: event.data.order } }, frame };
}
