import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { findKind, isSelected, notFound, scopeOf, WakelineError } from '@wakeline/domain';
import type { Action, Caller, EventFilter, Scope } from '@wakeline/domain';
import { BEGINNING, bookmarkOf, follow, followEntity, fromCursor, Log, logReplaced } from '@wakeline/log';
import { logSubject, parseEntry, toCursor, type Bookmark } from '@wakeline/log';
import { Access, Host, limitKeyOf } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { Gauge } from 'prom-client';
import { EventSink } from './event-sink.js';

const MAX_STREAMS = 20_000;
/** One token may serve a whole fleet, but must leave room for other callers. */
const MAX_OF_CALLER = 15_000;
const MAX_OF_AGENT = 64;

/** Live events, read from the log itself. A stream ends on any trouble, and its client resumes by `Last-Event-ID`. */
@Injectable()
export class EventStreams implements OnModuleDestroy {
  private readonly open = new Set<AbortController>();
  private readonly counts = new Map<string, number>();
  private readonly gauge: Gauge;
  private closed = false;

  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Host) private readonly host: Host,
    @Inject(Access) private readonly access: Access,
  ) {
    log.on('doubt', () => this.endAll());
    this.gauge = new Gauge({ name: 'wakeline_event_streams', help: 'Open event streams', registers: [host.metrics] });
  }

  onModuleDestroy(): void {
    this.closed = true;
    this.endAll();
  }

  async serve(reply: FastifyReply, action: Action, filter: EventFilter): Promise<void> {
    if (this.closed || this.open.size >= MAX_STREAMS) {
      throw new WakelineError('unavailable', 'This gateway can take no more event streams; try again shortly');
    }
    const ending = new AbortController();
    reply.raw.on('close', () => ending.abort());
    this.gauge.set(this.open.add(ending).size);
    try {
      // No other service has a part in a stream, so here the gateway is the one that acts, and checks.
      const credentials = { authorization: reply.request.headers.authorization, traceparent: undefined };
      const caller = await this.access.admit(credentials, action);
      this.count(caller, ending.signal);
      this.access.endWithToken(credentials, caller, ending);
      await this.stream(reply, filter, scopeOf(caller), ending.signal);
    } finally {
      ending.abort();
      this.open.delete(ending);
      this.gauge.set(this.open.size);
    }
  }

  private count(caller: Caller, signal: AbortSignal): void {
    if (caller.authtype === 'unauthenticated' || signal.aborted) return;
    const [key, most] = [limitKeyOf(caller), caller.role === 'agent' ? MAX_OF_AGENT : MAX_OF_CALLER];
    const add = (more: number): void => {
      const count = (this.counts.get(key) ?? 0) + more;
      if (count > most)
        throw new WakelineError('rate_limited', `This caller has ${most} streams open`, { reason: 'caller_limit' });
      if (count > 0) this.counts.set(key, count);
      else this.counts.delete(key);
    };
    add(1);
    signal.addEventListener('abort', () => add(-1));
  }

  private async stream(reply: FastifyReply, filter: EventFilter, scope: Scope, signal: AbortSignal): Promise<void> {
    const { kind = scope.kinds.length === 1 ? scope.kinds[0] : undefined, id = scope.id } = filter;
    if (filter.newestFirst || filter.at !== undefined)
      throw new WakelineError('validation', 'newestFirst and at are for pages, not for a live stream');
    const subject = logSubject(kind ? findKind(kind).name : '*', id ?? '*');
    if (filter.kind && filter.id && !(await this.log.last(subject))) throw notFound(filter.kind, filter.id);
    const start = await this.startOf(filter, reply.request.headers['last-event-id']);

    void reply.hijack();
    const sink = new EventSink(reply.raw, toCursor(start));
    try {
      for await (const entries of (kind && id ? followEntity : follow)(this.log, subject, start.position, signal)) {
        for (const entry of entries) {
          const { position } = entry;
          if (signal.aborted) return;
          if (!scope.kinds.some((name) => entry.subject.startsWith(logSubject(name, '')))) continue;
          const event = parseEntry(entry)?.event;
          if (!event || !isSelected({ position, event }, filter)) continue;
          await sink.send(toCursor({ position, eventId: event.id }), { position, event }, signal);
        }
      }
    } catch (err) {
      this.host.logger.debug({ err }, 'an event stream ended');
    } finally {
      sink.end();
    }
  }

  /** Where the client left off, or where it asks to begin, or else the present. */
  private async startOf({ cursor, after }: EventFilter, lastEventId: string | string[] | undefined): Promise<Bookmark> {
    let position = after;
    if (lastEventId) position = await fromCursor(this.log, String(lastEventId), 'Last-Event-ID');
    else if (cursor !== undefined) position = await fromCursor(this.log, cursor, 'cursor');
    if (position === 0) return BEGINNING;
    const entry = await (position === undefined ? this.log.last() : this.log.at(position));
    if (!entry && position !== undefined) throw logReplaced('after');
    return entry ? bookmarkOf(entry) : BEGINNING;
  }

  private endAll(): void {
    for (const ending of this.open) ending.abort();
  }
}
