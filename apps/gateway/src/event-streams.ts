import { Inject, Injectable } from '@nestjs/common';
import { findKind, idOf, isSelected, notFound, scopeOf, WakelineError } from '@wakeline/domain';
import type { Action, EventFilter, Scope, Visibility } from '@wakeline/domain';
import { BEGINNING, bookmarkOf, follow, followEntity, fromCursor, Log, logReplaced } from '@wakeline/log';
import { logSubject, parseEntry, toCursor, type Bookmark, type Entry } from '@wakeline/log';
import { Access } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { Streams, type Source } from './streams.js';

/** Live events, read from the log itself. */
@Injectable()
export class EventStreams {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Streams) private readonly streams: Streams,
    @Inject(Access) private readonly access: Access,
  ) {}

  serve(reply: FastifyReply, action: Action, filter: EventFilter): Promise<void> {
    return this.streams.serve(reply, action, async ({ caller, lastEventId, signal }) => {
      const scope = scopeOf(caller, filter);
      const { kind = scope.kinds.length === 1 ? scope.kinds[0] : undefined, id = scope.id } = filter;
      if (filter.newestFirst || filter.at !== undefined)
        throw new WakelineError('validation', 'newestFirst and at are for pages, not for a live stream');
      const subject = logSubject(kind ? findKind(kind).name : '*', id ?? '*');
      if (filter.kind && filter.id && !findKind(filter.kind).blank && !(await this.log.last(subject)))
        throw notFound(filter.kind, filter.id);
      const start = await this.startOf(filter, lastEventId);
      const batches = (kind && id ? followEntity : follow)(this.log, subject, start.position, signal);
      return { firstId: toCursor(start), items: selected(batches, filter, scope, this.access.visibleTo(scope.owner)) };
    });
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

async function* selected(
  batches: AsyncIterable<Entry[]>,
  filter: EventFilter,
  scope: Scope,
  isVisible: Visibility,
): Source['items'] {
  for await (const entries of batches) {
    for (const entry of entries) {
      const kind = scope.kinds.find((name) => entry.subject.startsWith(logSubject(name, '')));
      if (kind === undefined) continue;
      const [{ position }, event] = [entry, parseEntry(entry)?.event];
      if (event && isSelected({ position, event }, filter) && (await isVisible(kind, idOf(event))))
        yield [toCursor({ position, eventId: event.id }), { position, event }];
    }
  }
}
