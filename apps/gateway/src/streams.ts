import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { KEEP_ALIVE_HEADER, keepAliveFor, WakelineError, type Action, type Caller } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import { Access, Host, limitKeyOf } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { Gauge } from 'prom-client';
import { EventSink } from './event-sink.js';
import { credentialsIn } from './relay.js';

const MAX_STREAMS = 20_000;
/** One token may serve a whole fleet, but must leave room for other callers. */
const MAX_OF_CALLER = 15_000;
const MAX_OF_AGENT = 64;

export interface Source {
  firstId: string;
  /** Each is one or more server-sent events. */
  frames: AsyncIterable<Buffer>;
}

type Opener = (client: { caller: Caller; lastEventId: string | undefined; signal: AbortSignal }) => Promise<Source>;

/** Every open stream of server-sent events. One ends on any trouble, and its client resumes by `Last-Event-ID`. */
@Injectable()
export class Streams implements OnModuleDestroy {
  private readonly open = new Set<AbortController>();
  private readonly counts = new Map<string, number>();
  private readonly gauge: Gauge;
  private closed = false;

  constructor(
    @Inject(Log) log: Log,
    @Inject(Host) private readonly host: Host,
    @Inject(Access) private readonly access: Access,
  ) {
    log.on('log-may-be-replaced', () => this.endAll());
    this.gauge = new Gauge({ name: 'wakeline_event_streams', help: 'Open event streams', registers: [host.metrics] });
  }

  onModuleDestroy(): void {
    this.closed = true;
    this.endAll();
  }

  async serve(reply: FastifyReply, action: Action, opener: Opener): Promise<void> {
    if (this.closed || this.open.size >= MAX_STREAMS) {
      throw new WakelineError('unavailable', 'This gateway can take no more event streams; try again shortly');
    }
    const ending = new AbortController();
    reply.raw.on('close', () => ending.abort());
    this.gauge.set(this.open.add(ending).size);
    try {
      // No other service has a part in a stream, so here the gateway is the one that acts, and checks.
      const credentials = credentialsIn(reply.request);
      const caller = await this.access.admitReader(credentials, action);
      this.count(caller, ending.signal);
      this.access.endWithToken(credentials, caller, ending);
      const lastEventId = reply.request.headers['last-event-id']?.toString() || undefined;
      await this.send(reply, await opener({ caller, lastEventId, signal: ending.signal }), ending.signal);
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

  private async send(reply: FastifyReply, { firstId, frames }: Source, signal: AbortSignal): Promise<void> {
    void reply.hijack();
    const keepAliveMs = keepAliveFor(Number(reply.request.headers[KEEP_ALIVE_HEADER.toLowerCase()]));
    const sink = new EventSink(reply.raw, firstId, keepAliveMs);
    try {
      for await (const some of frames) {
        if (signal.aborted) return;
        await sink.send(some, signal);
      }
    } catch (err) {
      this.host.logger.debug({ err }, 'an event stream ended');
    } finally {
      sink.end();
    }
  }

  private endAll(): void {
    for (const ending of this.open) ending.abort();
  }
}
