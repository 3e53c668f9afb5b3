import { headers, type MsgHdrs } from '@nats-io/transport-node';
import { Inject, Injectable } from '@nestjs/common';
import { checkMessageSize, HEADER, STATUS_HEADER, WakelineError } from '@wakeline/domain';
import { ask, Connection, sendProblem, VIA_HEADER } from '@wakeline/service';
import type { FastifyReply, FastifyRequest } from 'fastify';

const MAX_IN_FLIGHT = 4096;
const PASSED_ON = Object.values(HEADER).map((name) => [name, name.toLowerCase()] as const);

/** Passes an HTTP request to the service that acts, and its answer back, both unread. */
@Injectable()
export class Relay {
  private inFlight = 0;

  constructor(@Inject(Connection) private readonly connection: Connection) {}

  async pass(reply: FastifyReply, service: string, subject: string, body: Uint8Array): Promise<void> {
    checkMessageSize('The request', body.length);
    this.checkOnline();
    if (this.inFlight >= MAX_IN_FLIGHT) {
      const detail = `The gateway has ${MAX_IN_FLIGHT} requests in hand; try again shortly`;
      throw new WakelineError('unavailable', detail, { reason: 'overloaded' });
    }
    this.inFlight++;
    try {
      const answer = await ask(this.connection.nats, service, subject, body, headersOf(reply.request));
      const status = answer.headers?.get(STATUS_HEADER);
      if (status) sendProblem(reply, Number(status), answer.data);
      else void reply.code(200).type('application/json; charset=utf-8').send(answer.data);
    } finally {
      this.inFlight--;
    }
  }

  checkOnline(): void {
    if (!this.connection.online) throw new WakelineError('unavailable', 'NATS is away', { reason: 'log_away' });
  }
}

function headersOf(request: FastifyRequest): MsgHdrs {
  const result = headers();
  result.set(VIA_HEADER, 'http');
  for (const [name, lowerCase] of PASSED_ON) {
    const value = request.headers[lowerCase];
    if (typeof value === 'string') result.set(name, value);
  }
  return result;
}
