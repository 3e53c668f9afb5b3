import { headers, type Msg, type MsgHdrs } from '@nats-io/transport-node';
import { Catch, type RpcExceptionFilter } from '@nestjs/common';
import { Server, type CustomTransportStrategy, type MessageHandler } from '@nestjs/microservices';
import { propagation, ROOT_CONTEXT, SpanKind, type Span, type TextMapGetter } from '@opentelemetry/api';
import {
  checkMessageSize,
  COMMAND_SUBJECT_PREFIX,
  ERROR_HEADER,
  INTERNAL_SUBJECT_PREFIX,
  STATUS_HEADER,
} from '@wakeline/domain';
import type { RequestedAction, WakelineError } from '@wakeline/domain';
import { RetryingSubscription } from '@wakeline/log';
import { isObservable, lastValueFrom, throwError, type Observable } from 'rxjs';
import type { Access } from './access/access.js';
import { Admission } from './admission.js';
import { credentialsOf, headerOf, parseRequest, type AdmittedRequest, type ParsedRequest } from './request.js';
import type { Connection } from './connection.js';
import type { Host } from './host.js';
import { toWakelineError } from './http-errors.js';
import { hasSafeReplySubject } from './internal-api.js';
import { inSpan, traceFields } from './tracing.js';

const TRACE_HEADER_GETTER: TextMapGetter<Msg> = { get: headerOf, keys: (message) => message.headers?.keys() ?? [] };

/** Hands a handler's error to the transport unchanged. Nest's default filter would replace it. */
@Catch()
export class PassErrorFilter implements RpcExceptionFilter {
  catch(error: unknown): Observable<never> {
    return throwError(() => error);
  }
}

/**
 * Serves `@MessagePattern` handlers on NATS, in queue groups that a service's replicas share. Nest's own transport
 * won't do: it needs its envelope around each body, and drops the replies in flight when it closes.
 *
 * A handler of a public subject gets a request that has passed the access check, so no handler can forget that check. A
 * handler of an internal subject gets the raw message. So does a handler that is marked `bystander`, which returns
 * `undefined` to leave the message to another service.
 */
export class NatsTransport extends Server implements CustomTransportStrategy {
  private subscriptions: RetryingSubscription[] = [];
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
        new RetryingSubscription(this.connection.nats, subject, {
          // Each subject has its own group, because NATS gives a message to one member of a group even if the members
          // subscribe to different subjects.
          queue: `${this.service}:${subject.replace(/[*>]/g, '_')}`,
          onMessage: (message) => this.receive(handler, message),
          onRefusal: (err) => this.host.logger.error({ service: this.service, subject, err }, 'a subscription failed'),
        }),
    );
    // Nest would leave a rejection unhandled. A failed flush is harmless, because the client subscribes again when it
    // reconnects.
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
    if (!hasSafeReplySubject(message)) {
      this.host.denials.inc({ code: 'reply_subject' });
      return;
    }
    if (admission.refuses(subject.endsWith('.heartbeat'))) {
      if (handler.extras?.bystander) return;
      this.host.requests.inc({ service, code: admission.refusal.code });
      this.refuse(message, admission.refusal);
      return;
    }
    const work = admission.track(() => this.serve(handler, message)).finally(() => this.inFlight.delete(work));
    this.inFlight.add(work);
  }

  private async serve(handler: MessageHandler, message: Msg): Promise<void> {
    const startedMs = performance.now();
    let code = 'ok';
    let request: ParsedRequest | undefined;
    try {
      await this.connection.gate.requireOpen();
      const takesRawMessage = handler.extras?.bystander === true || message.subject.startsWith(INTERNAL_SUBJECT_PREFIX);
      request = takesRawMessage ? undefined : parseRequest(message);
      const reply = await (request ? this.servePublic(handler, message, request) : runHandler(handler, message));
      if (reply === undefined) return;
      const body = Buffer.from(JSON.stringify(reply));
      checkMessageSize('The reply', body.length);
      message.respond(body);
    } catch (cause) {
      const error = toWakelineError(cause, this.host.logger, credentialsOf(message).traceparent);
      code = error.code;
      this.refuse(message, error);
    }
    this.recordMetrics(code, startedMs, isCommand(message) ? request?.action : undefined);
  }

  private recordMetrics(code: string, startedMs: number, command: RequestedAction | undefined): void {
    const { service, host } = this;
    const seconds = (performance.now() - startedMs) / 1000;
    host.requests.inc({ service, code });
    host.latency.observe({ service }, seconds);
    if (!command) return;
    host.commands.inc({ kind: command.kind, verb: command.verb, code });
    host.commandLatency.observe({ kind: command.kind }, seconds);
  }

  /** Checks the caller's access and the input, and then runs the handler, all in one span. */
  private servePublic(handler: MessageHandler, message: Msg, request: ParsedRequest): Promise<unknown> {
    const { action } = request;
    const { logger } = this.host;
    const name = `${action.kind}.${action.verb}`;
    const credentials = credentialsOf(message);
    const work = async (span?: Span): Promise<unknown> => {
      const caller = isCommand(message)
        ? await this.access.admit(credentials, action)
        : await this.access.admitReader(credentials, action);
      span?.setAttribute('enduser.id', caller.authid);
      if (logger.isLevelEnabled('debug')) {
        logger.debug({ ...traceFields(credentials.traceparent), caller: caller.authid, id: action.id }, name);
      }
      const call: AdmittedRequest = { action, caller, input: request.input(), message };
      return runHandler(handler, call).catch((cause: unknown) => {
        throw toWakelineError(cause, logger, credentials.traceparent);
      });
    };

    // A fleet's heartbeats would drown every other trace, so a heartbeat is traced only if its sender asks for that.
    if (action.verb === 'heartbeat' && !credentials.traceparent) return work();
    const attributes = { 'rpc.system': 'nats', 'rpc.service': this.service, 'wakeline.entity.id': action.id };
    const parent = propagation.extract(ROOT_CONTEXT, message, TRACE_HEADER_GETTER);
    return inSpan(name, { kind: SpanKind.SERVER, attributes }, work, parent);
  }

  private refuse(message: Msg, error: WakelineError): void {
    const { subject, reply } = message;
    if (reply) {
      if (!this.connection.nats.isClosed()) message.respond(JSON.stringify(error), { headers: errorHeaders(error) });
      return;
    }
    // A message with no reply subject has no sender to tell, so its refusal is logged.
    const trace = traceFields(credentialsOf(message).traceparent);
    this.host.logger.warn({ ...trace, subject, code: error.code, error: error.message }, 'refused a publish');
  }
}

function isCommand({ subject }: Msg): boolean {
  return subject.startsWith(COMMAND_SUBJECT_PREFIX);
}

async function runHandler(handler: MessageHandler, argument: AdmittedRequest | Msg): Promise<unknown> {
  const result: unknown = await handler(argument);
  return isObservable(result) ? lastValueFrom(result) : result;
}

/** The headers that mark a reply as an error. A header's value must be short, and printable ASCII. */
function errorHeaders({ message, status }: WakelineError): MsgHdrs {
  const result = headers();
  result.set(ERROR_HEADER, message.slice(0, 256).replace(/[^ -~]/g, '?'));
  result.set(STATUS_HEADER, String(status));
  if (status === 429 || status === 503) result.set('Retry-After', '1');
  return result;
}
