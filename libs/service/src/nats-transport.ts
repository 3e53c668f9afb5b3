import { headers, type Msg, type MsgHdrs } from '@nats-io/transport-node';
import { Catch, type RpcExceptionFilter } from '@nestjs/common';
import { Server, type CustomTransportStrategy, type MessageHandler } from '@nestjs/microservices';
import { propagation, ROOT_CONTEXT, SpanKind, type Span, type TextMapGetter } from '@opentelemetry/api';
import { checkMessageSize, COMMANDS, ERROR_HEADER, INTERNAL, STATUS_HEADER } from '@wakeline/domain';
import type { Action, WakelineError } from '@wakeline/domain';
import { LastingSubscription } from '@wakeline/log';
import { isObservable, lastValueFrom, throwError, type Observable } from 'rxjs';
import type { Access } from './access/access.js';
import { Admission } from './admission.js';
import { credentialsOf, headerOf, readCall, type Call } from './call.js';
import type { Connection } from './connection.js';
import type { Host } from './host.js';
import { toWakelineError } from './http-errors.js';
import { mayAnswer } from './requests.js';
import { inSpan, traceFields } from './tracing.js';

const HEADERS: TextMapGetter<Msg> = { get: headerOf, keys: (message) => message.headers?.keys() ?? [] };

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
 *
 * A handler of a public subject gets a `Call`, so none can forget to check access. One of an internal subject gets the
 * raw message, and so does a `bystander`, which returns `undefined` to leave the message to another service.
 */
export class NatsTransport extends Server implements CustomTransportStrategy {
  private subscriptions: LastingSubscription[] = [];
  private readonly inFlight = new Set<Promise<void>>();
  private readonly admission: Admission;

  constructor(
    private readonly service: string,
    private readonly connection: Connection,
    private readonly access: Access,
    private readonly host: Host,
  ) {
    super();
    this.admission = new Admission(service, () => host.overloads.inc({ service }));
  }

  async listen(ready: () => void): Promise<void> {
    this.subscriptions = [...this.messageHandlers].map(
      ([subject, handler]) =>
        new LastingSubscription(this.connection.nats, subject, {
          // NATS gives a message to one member of a group, even among different subjects that match it.
          queue: `${this.service}:${subject.replace(/[*>]/g, '_')}`,
          onMessage: (message) => this.receive(handler, message),
          onRefusal: (err) => this.host.logger.error({ service: this.service, subject, err }, 'a subscription failed'),
        }),
    );
    // Nest would leave a rejection unhandled. If the connection drops, the client subscribes again when it is back.
    await this.connection.nats
      .flush()
      .catch((err: unknown) => this.host.logger.debug({ err }, 'the subscriptions wait for NATS'));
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

  private receive(handler: MessageHandler, message: Msg): void {
    const { admission, service } = this;
    const { subject } = message;
    if (!mayAnswer(message)) return this.host.denials.inc({ code: 'reply_subject' });
    if (admission.refuses(subject.endsWith('.heartbeat'))) {
      if (handler.extras?.bystander) return;
      this.host.requests.inc({ service, code: admission.refusal.code });
      return this.refuse(message, admission.refusal);
    }
    const work = admission.hold(() => this.serve(handler, message)).finally(() => this.inFlight.delete(work));
    this.inFlight.add(work);
  }

  private async serve(handler: MessageHandler, message: Msg): Promise<void> {
    const { service, host } = this;
    const began = performance.now();
    let code = 'ok';
    let action: Action | undefined;
    try {
      await this.connection.gate.pass();
      const raw = handler.extras?.bystander === true || message.subject.startsWith(INTERNAL);
      const asked = raw ? undefined : readCall(message);
      action = asked?.action;
      const reply = await (asked ? this.call(handler, message, asked) : run(handler, message));
      if (reply === undefined) return;
      const body = Buffer.from(JSON.stringify(reply));
      checkMessageSize('The reply', body.length);
      message.respond(body);
    } catch (cause) {
      const error = toWakelineError(cause, host.logger, credentialsOf(message).traceparent);
      code = error.code;
      this.refuse(message, error);
    }
    const seconds = (performance.now() - began) / 1000;
    host.requests.inc({ service, code });
    host.latency.observe({ service }, seconds);
    if (!action || !message.subject.startsWith(COMMANDS)) return;
    host.commands.inc({ kind: action.kind, verb: action.verb, code });
    host.commandLatency.observe({ kind: action.kind }, seconds);
  }

  private call(handler: MessageHandler, message: Msg, asked: ReturnType<typeof readCall>): Promise<unknown> {
    const { action } = asked;
    const { logger } = this.host;
    const name = `${action.kind}.${action.verb}`;
    const credentials = credentialsOf(message);
    const work = async (span?: Span): Promise<unknown> => {
      const caller = await this.access[message.subject.startsWith(COMMANDS) ? 'admit' : 'admitReader'](
        credentials,
        action,
      );
      span?.setAttribute('enduser.id', caller.authid);
      if (logger.isLevelEnabled('debug'))
        logger.debug({ ...traceFields(credentials.traceparent), caller: caller.authid, id: action.id }, name);
      const call: Call = { action, caller, input: asked.input(), message };
      return run(handler, call).catch((cause: unknown) => {
        throw toWakelineError(cause, logger, credentials.traceparent);
      });
    };
    // A fleet's heartbeats would drown every other trace.
    if (action.verb === 'heartbeat' && !credentials.traceparent) return work();
    const attributes = { 'rpc.system': 'nats', 'rpc.service': this.service, 'wakeline.entity.id': action.id };
    return inSpan(
      name,
      { kind: SpanKind.SERVER, attributes },
      work,
      propagation.extract(ROOT_CONTEXT, message, HEADERS),
    );
  }

  private refuse(message: Msg, error: WakelineError): void {
    const { subject, reply } = message;
    if (reply) {
      if (!this.connection.nats.isClosed()) message.respond(JSON.stringify(error), { headers: errorHeaders(error) });
      return;
    }
    // A plain publish has nobody to tell, and its refusal must not vanish.
    const trace = traceFields(credentialsOf(message).traceparent);
    this.host.logger.warn({ ...trace, subject, code: error.code, error: error.message }, 'refused a publish');
  }
}

async function run(handler: MessageHandler, argument: Call | Msg): Promise<unknown> {
  const result: unknown = await handler(argument);
  return isObservable(result) ? lastValueFrom(result) : result;
}

function errorHeaders({ message, status }: WakelineError): MsgHdrs {
  const result = headers();
  result.set(ERROR_HEADER, message.slice(0, 256).replace(/[^ -~]/g, '?'));
  result.set(STATUS_HEADER, String(status));
  if (status === 429 || status === 503) result.set('Retry-After', '1');
  return result;
}
