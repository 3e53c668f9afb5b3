import { setImmediate } from 'node:timers/promises';
import { MsgHdrsImpl, nuid, type MsgHdrs } from '@nats-io/transport-node';
import { Inject, Injectable } from '@nestjs/common';
import { context, propagation } from '@opentelemetry/api';
import { checkMessageSize, HEADER, SENT_HEADER, sentStamp, STATUS_HEADER, WakelineError } from '@wakeline/domain';
import { ask, Connection, sendProblem, VIA_HEADER, type Credentials } from '@wakeline/service';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Door } from './door.js';

const PASSED_ON = Object.values(HEADER).map((name) => [name, name.toLowerCase()] as const);

export function credentialsIn({ headers: { authorization } }: FastifyRequest): Credentials {
  return { authorization, traceparent: undefined };
}

/** Passes an HTTP request to the service that acts, and its answer back, both unread. */
@Injectable()
export class Relay {
  private readonly sender = nuid.next();
  private turn: Promise<unknown> | undefined;

  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Door) private readonly door: Door,
  ) {}

  /** `convert` is for an answer that names a blob. */
  async pass(
    reply: FastifyReply,
    service: string,
    subject: string,
    body: Uint8Array,
    convert?: (answer: object) => Promise<object>,
  ): Promise<void> {
    checkMessageSize('The request', body.length);
    this.checkOnline();
    const fields = this.headersOf(reply.request);
    const answer = await this.door.admission.hold(async () => {
      // Requests that are read in one turn of the event loop go on in one write.
      await (this.turn ??= setImmediate().then(() => (this.turn = undefined)));
      return ask(this.connection.nats, service, subject, body, fields);
    });
    const status = answer.headers?.get(STATUS_HEADER);
    if (status) return sendProblem(reply, Number(status), answer.data);
    const named = convert && Buffer.from(answer.data).includes('"digest"');
    void reply
      .code(200)
      .type('application/json; charset=utf-8')
      .send(named ? await convert(answer.json()) : answer.data);
  }

  checkOnline(): void {
    if (!this.connection.online) throw new WakelineError('unavailable', 'NATS is away', { reason: 'log_away' });
  }

  headersOf(request: FastifyRequest): MsgHdrs {
    const fields = {
      [VIA_HEADER]: ['http'],
      [SENT_HEADER]: [sentStamp(this.sender, Date.now(), performance.now())],
    } as Record<string, string[]>;
    // Node's parser lets no line break into a value, so they need no second check.
    for (const [name, lowerCase] of PASSED_ON) {
      const value = request.headers[lowerCase];
      if (typeof value === 'string') fields[name] = [value];
    }
    propagation.inject(context.active(), fields, { set: (_, name, value) => (fields[name] = [value]) });
    return MsgHdrsImpl.fromRecord(fields);
  }
}
