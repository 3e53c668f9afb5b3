import { headers, type Msg, type MsgHdrs, type Subscription } from '@nats-io/transport-node';
import { Catch, type RpcExceptionFilter } from '@nestjs/common';
import { Server, type CustomTransportStrategy, type MessageHandler } from '@nestjs/microservices';
import { checkMessageSize, ERROR_HEADER, STATUS_HEADER, WakelineError } from '@wakeline/domain';
import { isObservable, lastValueFrom, throwError, type Observable } from 'rxjs';
import type { Connection } from './connection.js';
import type { Host } from './host.js';
import { toWakelineError } from './http-errors.js';

const MAX_IN_FLIGHT = 4096;

/** Hands a handler's error to the transport as it is. */
@Catch()
export class PassErrorFilter implements RpcExceptionFilter {
  catch(error: unknown): Observable<never> {
    return throwError(() => error);
  }
}

/**
 * Serves `@MessagePattern` handlers on NATS, shared among a service's replicas. Nest's own transport wants its
 * envelope around each body, and drops replies in flight when it closes.
 * A handler gets the raw message. It returns the reply, or `undefined` to leave the message to another service.
 */
export class NatsTransport extends Server implements CustomTransportStrategy {
  private subscriptions: Subscription[] = [];
  private readonly inFlight = new Set<Promise<void>>();

  constructor(
    private readonly service: string,
    private readonly connection: Connection,
    private readonly host: Host,
  ) {
    super();
  }

  async listen(ready: () => void): Promise<void> {
    this.subscriptions = [...this.messageHandlers].map(([subject, handler]) =>
      this.connection.nats.subscribe(subject, {
        // NATS gives a message to one member of a group, even among different subjects that match it.
        queue: `${this.service}:${subject.replace(/[*>]/g, '_')}`,
        callback: (err, message) => {
          if (err) return this.host.logger.error({ service: this.service, subject, err }, 'a subscription failed');
          const work = this.serve(handler, message).finally(() => this.inFlight.delete(work));
          this.inFlight.add(work);
        },
      }),
    );
    await this.connection.nats.flush();
    ready();
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.subscriptions.splice(0).map((subscription) => subscription.drain()));
    await Promise.all(this.inFlight);
  }

  override on(): never {
    throw new Error('This transport has no events; use the connection');
  }

  override unwrap<T>(): T {
    return this.connection.nats as T;
  }

  private async serve(handler: MessageHandler, message: Msg): Promise<void> {
    const { service, host } = this;
    const began = performance.now();
    let code = 'ok';
    try {
      if (this.inFlight.size >= MAX_IN_FLIGHT) {
        const detail = `The ${service} service has ${MAX_IN_FLIGHT} requests in hand; try again shortly`;
        throw new WakelineError('unavailable', detail, { reason: 'overloaded' });
      }
      await this.connection.gate.pass();
      const result: unknown = await handler(message);
      const reply: unknown = isObservable(result) ? await lastValueFrom(result) : result;
      if (reply === undefined) return;
      const body = Buffer.from(JSON.stringify(reply));
      checkMessageSize('The reply', body.length);
      message.respond(body);
    } catch (cause) {
      const error = toWakelineError(cause, host.logger);
      code = error.code;
      // A plain publish has nobody to tell, and its refusal must not vanish.
      if (!message.reply)
        host.logger.warn({ subject: message.subject, code, error: error.message }, 'refused a publish');
      else if (!this.connection.nats.isClosed())
        message.respond(JSON.stringify(error), { headers: errorHeaders(error) });
    }
    host.requests.inc({ service, code });
    host.latency.observe({ service }, (performance.now() - began) / 1000);
  }
}

function errorHeaders({ message, status }: WakelineError): MsgHdrs {
  const result = headers();
  result.set(ERROR_HEADER, message.slice(0, 256).replace(/[^ -~]/g, '?'));
  result.set(STATUS_HEADER, String(status));
  if (status === 429 || status === 503) result.set('Retry-After', '1');
  return result;
}
