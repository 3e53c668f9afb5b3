import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import {
  KEEP_ALIVE_HEADER,
  clampKeepAliveMs,
  WakelineError,
  type RequestedAction,
  type Caller,
} from '@wakeline/domain';
import { Log } from '@wakeline/log';
import { Access, Host, rateLimitKeyOf } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { Gauge } from 'prom-client';
import { EventSink } from './event-sink.js';
import { credentialsOf } from './forwarder.js';

/** @limit load The event streams on one gateway. Further streams get 503. */
const MAX_STREAMS = 20_000;
// One token may serve a whole fleet, but must leave room for other callers.
/** @limit load One caller's event streams on one gateway. Further streams get 429. */
const MAX_STREAMS_PER_CALLER = 15_000;
/** @limit load The same for a caller with the role `agent`. */
const MAX_STREAMS_PER_AGENT = 64;

/** What one stream sends. */
export interface StreamSource {
  /** The id from which a client resumes if it loses the stream before the first event. */
  firstId: string;
  /** Each buffer holds one or more server-sent events. */
  frames: AsyncIterable<Buffer>;
}

/** The admitted client that a stream is opened for. */
export interface StreamClient {
  caller: Caller;
  lastEventId: string | undefined;
  /** Aborts when the stream must end. */
  signal: AbortSignal;
}

/**
 * Serves every stream of server-sent events: it checks access, limits the number of streams, and writes their frames.
 * A stream ends on any error, and its client resumes by `Last-Event-ID`.
 */
@Injectable()
export class StreamServer implements OnModuleDestroy {
  /** Aborting a controller ends its stream. */
  private readonly openStreams = new Set<AbortController>();
  private readonly streamCountByCaller = new Map<string, number>();
  private readonly openStreamsGauge: Gauge;
  private isShuttingDown = false;

  constructor(
    @Inject(Log) log: Log,
    @Inject(Host) private readonly host: Host,
    @Inject(Access) private readonly access: Access,
  ) {
    // What the open streams have read so far may be of another log.
    log.on('log-may-be-replaced', () => this.endAllStreams());
    this.openStreamsGauge = new Gauge({
      name: 'wakeline_event_streams',
      help: 'Open event streams',
      registers: [host.metrics],
    });
  }

  onModuleDestroy(): void {
    this.isShuttingDown = true;
    this.endAllStreams();
  }

  /** Admits the caller, and sends the frames of the source. It resolves when the stream has ended. */
  async serve(
    reply: FastifyReply,
    action: RequestedAction,
    openSource: (client: StreamClient) => Promise<StreamSource>,
  ): Promise<void> {
    if (this.isShuttingDown || this.openStreams.size >= MAX_STREAMS) {
      throw new WakelineError('unavailable', 'This gateway can take no more event streams; try again shortly');
    }
    const controller = new AbortController();
    const { signal } = controller;
    reply.raw.on('close', () => controller.abort());
    this.openStreams.add(controller);
    this.openStreamsGauge.set(this.openStreams.size);

    try {
      // No other service has a part in a stream, so the gateway itself must check access.
      const credentials = credentialsOf(reply.request);
      const caller = await this.access.admitReader(credentials, action);
      this.countAgainstCallerLimit(caller, signal);
      this.access.abortWhenTokenEnds(credentials, caller, controller);

      const lastEventId = reply.request.headers['last-event-id']?.toString() || undefined;
      const source = await openSource({ caller, lastEventId, signal });
      await this.sendFrames(reply, source, signal);
    } finally {
      controller.abort();
      this.openStreams.delete(controller);
      this.openStreamsGauge.set(this.openStreams.size);
    }
  }

  /** Counts a stream as the caller's until the signal aborts. It throws if the caller has too many streams. */
  private countAgainstCallerLimit(caller: Caller, signal: AbortSignal): void {
    if (caller.authtype === 'unauthenticated' || signal.aborted) return;

    const key = rateLimitKeyOf(caller);
    const maxStreams = caller.role === 'agent' ? MAX_STREAMS_PER_AGENT : MAX_STREAMS_PER_CALLER;
    const changeCount = (change: number): void => {
      const count = (this.streamCountByCaller.get(key) ?? 0) + change;
      if (count > maxStreams) {
        const detail = `This caller has ${maxStreams} streams open`;
        throw new WakelineError('rate_limited', detail, { reason: 'caller_limit' });
      }
      if (count > 0) this.streamCountByCaller.set(key, count);
      else this.streamCountByCaller.delete(key);
    };
    changeCount(1);
    signal.addEventListener('abort', () => changeCount(-1));
  }

  private async sendFrames(reply: FastifyReply, source: StreamSource, signal: AbortSignal): Promise<void> {
    // From here on, Fastify leaves the response to the sink.
    void reply.hijack();
    const keepAliveMs = clampKeepAliveMs(Number(reply.request.headers[KEEP_ALIVE_HEADER.toLowerCase()]));
    const sink = new EventSink(reply.raw, source.firstId, keepAliveMs);
    try {
      for await (const frames of source.frames) {
        if (signal.aborted) return;
        await sink.send(frames, signal);
      }
    } catch (err) {
      this.host.logger.debug({ err }, 'an event stream ended');
    } finally {
      sink.end();
    }
  }

  private endAllStreams(): void {
    for (const controller of this.openStreams) controller.abort();
  }
}
