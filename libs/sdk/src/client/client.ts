import { isSpanContextValid, trace } from '@opentelemetry/api';
import {
  agent,
  findCommand,
  findKind,
  findQuery,
  HEADER,
  Id,
  isError,
  validate,
  WakelineError,
} from '@wakeline/domain';
import { allEvents, fieldsOf, Selection, system, text, type HistoryItem, type Kind, type Page } from '@wakeline/domain';
import pRetry from 'p-retry';
import type { z } from 'zod';
import { pause, withDeadline } from '../waiting.js';
import type { CallOptions, CommandOptions, KindApi, Reply } from './api.js';
import { HttpTransport } from './http.js';
import { NatsTransport } from './nats.js';
import type { FollowFilter, Place, Transport } from './transport.js';

export const DEFAULT_URL = 'http://127.0.0.1:7420';
const ATTEMPT_MS = 15_000;
const MAX_BACKOFF_MS = 1000;
const HeaderValue = text(256)
  .regex(/^[ -~]+$/, 'must be printable ASCII')
  .optional();

export interface ClientOptions {
  /** The gateway (`http://…`) or NATS (`nats://…`). By default `WAKELINE_URL`, or else the local `wakeline dev`. */
  url?: string | undefined;
  /** How long a call keeps trying through an outage. 30 s by default. */
  retryMs?: number | undefined;
  /** Told of each failed attempt that will be followed by another. */
  onRetry?: ((error: WakelineError) => void) | undefined;
}

/** Wakeline's API. It retries through outages, and its queries see its own earlier commands. */
export class Client {
  readonly agents: KindApi<typeof agent> = this.apiOf(agent);
  readonly systems: KindApi<typeof system> = this.apiOf(system);
  private readonly transport: Transport;
  private position = 0;

  constructor(private readonly options: ClientOptions = {}) {
    const url = (options.url ?? process.env.WAKELINE_URL)?.trim() || DEFAULT_URL;
    this.transport = /^(nats|tls):/.test(url) ? new NatsTransport(url) : new HttpTransport(url);
  }

  async command(
    kindName: string,
    id: string,
    verb: string,
    input: object = {},
    options: CommandOptions = {},
  ): Promise<Reply> {
    const kind = findKind(kindName);
    findCommand(kind, verb);
    validate(Id, id, 'id');
    const correlationId = validate(HeaderValue, options.correlationId, 'correlationId');
    const causationId = validate(HeaderValue, options.causationId, 'causationId');
    const headers = {
      [HEADER.commandId]: validate(HeaderValue, options.idempotencyKey, 'idempotencyKey') ?? crypto.randomUUID(),
      ...(correlationId && { [HEADER.correlationId]: correlationId }),
      ...(causationId && { [HEADER.causationId]: causationId }),
      ...traceHeader(),
    };
    const body = JSON.stringify(input);
    const send = (signal: AbortSignal): Promise<unknown> =>
      this.transport.command(kind, id, verb, { body, headers, signal });
    const reply = (await this.retry(send, options)) as Reply;
    this.position = Math.max(this.position, reply.position);
    return reply;
  }

  async query(kind: string, verb: string, input: object = {}, options: CallOptions = {}): Promise<unknown> {
    const query = findQuery(`${kind}.${verb}`);
    const { minPosition: asked = 0 } = validate(query.input, input) as { minPosition?: number };
    const send = (signal: AbortSignal): Promise<unknown> => {
      const waits = fieldsOf(query.input).some(({ name }) => name === 'minPosition');
      const minPosition = (waits && Math.max(asked, this.position)) || undefined;
      return this.transport.query(query, { ...input, minPosition }, { headers: traceHeader(), signal });
    };
    try {
      return await this.retry(send, options);
    } catch (error) {
      if (!isError(error, 'log_replaced') || this.position === 0) throw error;
      // Our own last position may be what was lost, and the caller never asked for it.
      this.position = 0;
      return this.retry(send, options);
    }
  }

  /** A page of the audit trail. */
  events(filter: z.input<typeof allEvents.input> = {}, options?: CallOptions): Promise<Page<HistoryItem>> {
    return this.query('event', 'list', filter, options) as Promise<Page<HistoryItem>>;
  }

  /** Events from now on, or from `after`, in order and with no gap, across any outage. It ends when the signal aborts. */
  async *follow(
    filter: FollowFilter = {},
    { signal = new AbortController().signal }: Pick<CallOptions, 'signal'> = {},
  ): AsyncGenerator<HistoryItem> {
    validate(Selection, filter);
    const place: Place = { after: filter.after };
    while (!signal.aborted) {
      try {
        yield* this.transport.follow(filter, place, signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof WakelineError && error.transient)) throw error;
        this.options.onRetry?.(error);
      }
      await pause(MAX_BACKOFF_MS * Math.random(), signal);
    }
  }

  close(): Promise<void> {
    return this.transport.close();
  }

  private async retry<T>(send: (signal: AbortSignal) => Promise<T>, options: CallOptions): Promise<T> {
    const { signal, retryMs = this.options.retryMs ?? 30_000 } = options;
    try {
      return await pRetry(() => withDeadline(ATTEMPT_MS, [signal], send), {
        signal,
        retries: Infinity,
        maxRetryTime: retryMs,
        minTimeout: 100,
        maxTimeout: MAX_BACKOFF_MS,
        randomize: true,
        shouldRetry: ({ error }) => {
          if (!(error instanceof WakelineError && error.transient) || signal?.aborted) return false;
          this.options.onRetry?.(error);
          return true;
        },
      });
    } catch (cause) {
      if (signal?.aborted)
        throw new WakelineError('timeout', 'The call was aborted before Wakeline answered', { cause });
      throw cause;
    }
  }

  private apiOf<K extends Kind>({ name, commands, queries }: K): KindApi<K> {
    const api: Record<string, unknown> = {};
    for (const verb of Object.keys(commands)) {
      api[verb] = (id: string, input?: object, options?: CommandOptions) =>
        this.command(name, id, verb, input, options);
    }
    for (const [verb, { path }] of Object.entries(queries)) {
      api[verb] = path
        ? (id: string, input?: object, options?: CallOptions) => this.query(name, verb, { ...input, id }, options)
        : (input?: object, options?: CallOptions) => this.query(name, verb, input, options);
    }
    return api as KindApi<K>;
  }
}

function traceHeader(): Record<string, string> {
  const span = trace.getActiveSpan()?.spanContext();
  if (!span || !isSpanContextValid(span)) return {};
  return { [HEADER.traceparent]: `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}` };
}
