import { Inject, Injectable } from '@nestjs/common';
import { findKind, idOf, isSelected, messageOf, notFound, scopeOf, WakelineError } from '@wakeline/domain';
import type { Action, EventFilter, HistoryItem, Scope, Visibility } from '@wakeline/domain';
import { BEGINNING, bookmarkOf, entityOf, followEntity, fromCursor, LiveFeed, Log, logReplaced } from '@wakeline/log';
import { logSubject, parseEntry, toCursor, type Bookmark, type Entry } from '@wakeline/log';
import { Access, Host } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { frameOf } from './event-sink.js';
import { Streams, type Source } from './streams.js';

/** An event that is ready to be sent. */
interface LiveEvent extends HistoryItem {
  kind: string;
  frame: Buffer;
}

/** Live events, read from the log itself. */
@Injectable()
export class EventStreams {
  /** When the log is in doubt every stream is ended, and that closes the feed too. */
  private feed: LiveFeed<LiveEvent> | undefined;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Log) private readonly log: Log,
    @Inject(Streams) private readonly streams: Streams,
    @Inject(Access) private readonly access: Access,
  ) {}

  serve(reply: FastifyReply, action: Action, filter: EventFilter): Promise<void> {
    return this.streams.serve(reply, action, async ({ caller, lastEventId, signal }) => {
      const scope = scopeOf(caller);
      const { kind = scope.kinds.length === 1 ? scope.kinds[0] : undefined, id = scope.id } = filter;
      if (filter.newestFirst || filter.at !== undefined)
        throw new WakelineError('validation', 'newestFirst and at are for pages, not for a live stream');
      const subject = logSubject(kind ? findKind(kind).name : '*', id ?? '*');
      if (filter.kind && filter.id && !findKind(filter.kind).blank?.(filter.id) && !(await this.log.last(subject)))
        throw notFound(filter.kind, filter.id);
      const start = await this.startOf(filter, lastEventId);
      const batches =
        kind && id
          ? decoded(followEntity(this.log, subject, start.position, signal))
          : await this.readFeed(kind, start.position, signal);
      return { firstId: toCursor(start), frames: selected(batches, filter, scope, this.access.visibleTo(scope.owner)) };
    });
  }

  private async readFeed(
    kind: string | undefined,
    after: number,
    signal: AbortSignal,
  ): Promise<AsyncIterable<LiveEvent[]>> {
    const end = await this.log.end();
    if (signal.aborted) throw new WakelineError('unavailable', 'The stream ended as it began; open it again');
    const warn = (error: unknown): void =>
      this.host.logger.warn({ error: messageOf(error) }, 'live events are held up');
    if (!this.feed || this.feed.isClosed) this.feed = new LiveFeed(this.log, end, decode, warn);
    return this.feed.read(kind, after, signal);
  }

  /** Where the client left off, or where it asks to begin, or else the present. */
  private async startOf({ cursor, after }: EventFilter, lastEventId: string | undefined): Promise<Bookmark> {
    const resumed = lastEventId ?? cursor;
    if (resumed !== undefined) {
      const position = await fromCursor(this.log, resumed, lastEventId ? 'Last-Event-ID' : 'cursor');
      return { position, eventId: resumed.slice(resumed.indexOf('.') + 1) };
    }
    const last = await this.log.last();
    if (after !== undefined && after > (last?.position ?? 0)) throw logReplaced('after');
    if (after === undefined) return last ? bookmarkOf(last) : BEGINNING;
    const entry = after === 0 ? undefined : await this.log.at(after);
    // The event there may have been erased. The id of any later one then shows that the position is of this log.
    return entry ? bookmarkOf(entry) : after === 0 || !last ? BEGINNING : { ...bookmarkOf(last), position: after };
  }
}

function decode(entry: Entry): LiveEvent | undefined {
  const { position, subject } = entry;
  const kind = entityOf(subject)?.kind;
  const event = parseEntry(entry)?.event;
  if (!kind || !event) return undefined;
  const frame = frameOf(toCursor({ position, eventId: event.id }), { position, event });
  // No filter looks at the rest of the data, which would otherwise be in memory twice.
  return { kind, position, event: { ...event, data: { order: event.data.order } }, frame };
}

async function* decoded(batches: AsyncIterable<Entry[]>): AsyncGenerator<LiveEvent[]> {
  for await (const entries of batches) yield entries.flatMap((entry) => decode(entry) ?? []);
}

async function* selected(
  batches: AsyncIterable<LiveEvent[]>,
  filter: EventFilter,
  scope: Scope,
  isVisible: Visibility,
): Source['frames'] {
  const wantedId = filter.id ?? scope.id;
  for await (const batch of batches) {
    const frames: Buffer[] = [];
    for (const live of batch) {
      const id = idOf(live.event);
      const isWanted = scope.kinds.includes(live.kind) && (wantedId ?? id) === id && isSelected(live, filter);
      if (isWanted && (await isVisible(live.kind, id))) frames.push(live.frame);
    }
    if (frames.length > 0) yield Buffer.concat(frames);
  }
}
