import { Inject, Injectable } from '@nestjs/common';
import { findKind, idOf, isSelected, messageOf, notFound, scopeOf, WakelineError } from '@wakeline/domain';
import type { Action, EventFilter, HistoryItem, Scope, Visibility } from '@wakeline/domain';
import { BEGINNING, bookmarkOf, entityOf, EventStore, followLog, fromCursor, logReplaced } from '@wakeline/log';
import { logSubject, parseEntry, toCursor, type Bookmark, type Entry, type TailFailure } from '@wakeline/log';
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
  /** Every stream hears of a failure to follow the log, and only the first stream logs it. */
  private loggedFailure: TailFailure | undefined;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(EventStore) private readonly log: EventStore,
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
      const onFailure = (failure: TailFailure): void => this.onFailure(failure, Boolean(kind && id));
      const batches = followLog(this.log, { kind, id, after: start.position, signal, isClient: true, onFailure });
      return { firstId: toCursor(start), frames: selected(batches, filter, scope, this.access.visibleTo(scope.owner)) };
    });
  }

  /** Streams wait through an outage. But an agent's orders can't wait, so an entity's stream ends, and its client can move. */
  private onFailure(failure: TailFailure, isOfEntity: boolean): void {
    if (failure.countInARow > 1 && isOfEntity) throw failure.error;
    if (failure.countInARow > 1 || failure === this.loggedFailure) return;
    this.loggedFailure = failure;
    this.host.logger.warn({ error: messageOf(failure.error) }, 'live events are held up');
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

/** Streams get the same objects from `followLog`, so an entry is decoded once however many streams want it. */
const decoded = new WeakMap<Entry, LiveEvent | undefined>();

function decodeOnce(entry: Entry): LiveEvent | undefined {
  if (!decoded.has(entry)) decoded.set(entry, decode(entry));
  return decoded.get(entry);
}

async function* selected(
  batches: AsyncIterable<Entry[]>,
  filter: EventFilter,
  scope: Scope,
  isVisible: Visibility,
): Source['frames'] {
  const wantedId = filter.id ?? scope.id;
  for await (const batch of batches) {
    const frames: Buffer[] = [];
    for (const entry of batch) {
      const live = decodeOnce(entry);
      if (!live) continue;
      const id = idOf(live.event);
      const isWanted = scope.kinds.includes(live.kind) && (wantedId ?? id) === id && isSelected(live, filter);
      if (isWanted && (await isVisible(live.kind, id))) frames.push(live.frame);
    }
    if (frames.length > 0) yield Buffer.concat(frames);
  }
}
