import { setImmediate } from 'node:timers/promises';
import { MsgHdrsImpl, nuid, type MsgHdrs } from '@nats-io/transport-node';
import { Inject, Injectable } from '@nestjs/common';
import { context, propagation } from '@opentelemetry/api';
import {
  checkMessageSize,
  HEADER,
  SENT_HEADER,
  formatSentHeader,
  STATUS_HEADER,
  WakelineError,
} from '@wakeline/domain';
import { callService, Connection, sendProblem, VIA_HEADER, type Credentials } from '@wakeline/service';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { LoadShedder } from './load-shedder.js';

/** Each header that goes on to NATS: its name there, and the lower-case name that Node gives it. */
const FORWARDED_HEADERS = Object.values(HEADER).map((name) => [name, name.toLowerCase()] as const);

/** Forwards an HTTP request over NATS to the service that handles it, and sends the answer back. */
@Injectable()
export class Forwarder {
  /** Names this gateway in the time stamp of each request. Lifecycle uses the stamp to drop a command that is late. */
  private readonly senderId = nuid.next();
  private endOfTick: Promise<void> | undefined;

  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(LoadShedder) private readonly loadShedder: LoadShedder,
  ) {}

  /**
   * Sends the answer on unparsed, unless it may refer to a blob (a long text that is stored apart, under its digest).
   * Such an answer goes through `inlineBlobs`, which replaces each reference with its text.
   */
  async forward(
    reply: FastifyReply,
    service: string,
    subject: string,
    body: Uint8Array,
    inlineBlobs?: (answer: object) => Promise<object>,
  ): Promise<void> {
    checkMessageSize('The request', body.length);
    this.checkOnline();
    const headers = this.natsHeadersOf(reply.request);
    const answer = await this.loadShedder.admission.track(async () => {
      await this.waitForEndOfTick();
      return callService(this.connection.nats, service, subject, body, headers);
    });

    const errorStatus = answer.headers?.get(STATUS_HEADER);
    if (errorStatus) return sendProblem(reply, Number(errorStatus), answer.data);

    const mayHaveBlobs = inlineBlobs && Buffer.from(answer.data).includes('"digest"');
    void reply
      .code(200)
      .type('application/json; charset=utf-8')
      .send(mayHaveBlobs ? await inlineBlobs(answer.json()) : answer.data);
  }

  checkOnline(): void {
    if (this.connection.isOnline) return;
    throw new WakelineError('unavailable', 'NATS is unavailable; try again shortly', { reason: 'log_away' });
  }

  /** The caller's own headers, with the trace context and this gateway's time stamp. */
  natsHeadersOf(request: FastifyRequest): MsgHdrs {
    const headers = {
      [VIA_HEADER]: ['http'],
      [SENT_HEADER]: [formatSentHeader(this.senderId, Date.now(), performance.now())],
    } as Record<string, string[]>;
    // Node's HTTP parser lets no line break into a value, so the values need no second check.
    for (const [name, lowerCaseName] of FORWARDED_HEADERS) {
      const value = request.headers[lowerCaseName];
      if (typeof value === 'string') headers[name] = [value];
    }
    propagation.inject(context.active(), headers, {
      set(_carrier, name, value) {
        headers[name] = [value];
      },
    });
    return MsgHdrsImpl.fromRecord(headers);
  }

  /** Requests that are read in one turn of the event loop share this wait, and so go to NATS in one write. */
  private waitForEndOfTick(): Promise<void> {
    this.endOfTick ??= setImmediate().then(() => {
      this.endOfTick = undefined;
    });
    return this.endOfTick;
  }
}

export function credentialsOf({ headers: { authorization } }: FastifyRequest): Credentials {
  return { authorization, traceparent: undefined };
}
