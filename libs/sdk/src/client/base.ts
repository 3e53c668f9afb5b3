import { isSpanContextValid, trace } from '@opentelemetry/api';
import {
  allEvents,
  conversation,
  exportConversation,
  fieldsOf,
  findCommand,
  findKind,
  findQuery,
  HEADER,
  Id,
  inflate,
  isError,
  KINDS,
  LifecycleTransitionError,
  mintToken,
  run,
  Selection,
  text,
  token,
  traceparentOf,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { ExportSource, HistoryItem, Identity, Kind, Page, StreamItem, ViewStatus } from '@wakeline/domain';
import pRetry from 'p-retry';
import { v4 as uuid } from 'uuid';
import type { z } from 'zod';
import type { ImportOptions, ImportReport } from '../import/import.js';
import type { RunFiles } from '../runs/files.js';
import { pause, withDeadline } from '../waiting.js';
import type { CallOptions, CommandOptions, KindApis, Reply } from './api.js';
import { blobReader, type ReadPart } from './blobs.js';
import { authorization, type TokenSource } from './token.js';
import type { FollowFilter, Place, Transport } from './transport.js';

const ATTEMPT_MS = 15_000;
const STREAM_WAIT_MS = 2000;
const MAX_BACKOFF_MS = 1000;
const HeaderValue = text(256)
  .regex(/^[ -~]+$/, 'must be printable ASCII')
  .optional();

export interface BaseOptions {
  token?: TokenSource | undefined;
  /** How long a call keeps trying through an outage. 30 s by default. */
  retryMs?: number | undefined;
  /** Told of each failed attempt that will be followed by another. */
  onRetry?: ((error: WakelineError) => void) | undefined;
}

type FollowOptions = Pick<CallOptions, 'signal'> & Pick<Place, 'patient' | 'keepAliveMs'>;

/** Gives the client the types of the properties that its constructor adds. A class can't declare mapped members. */
const WithKindApis = class {} as new () => KindApis;

/** Wakeline's API, in Node and in a browser. It retries through outages, and its queries see its own earlier commands. */
export class BaseClient extends WithKindApis {
  readonly views: Record<'get' | 'rebuild', (name: string, options?: CallOptions) => Promise<ViewStatus>> = {
    get: (id, options) => this.query('view', 'get', { id }, options) as Promise<ViewStatus>,
    rebuild: (id, options) => this.query('view', 'rebuild', { id }, options) as Promise<ViewStatus>,
  };
  private position = 0;

  protected constructor(
    private readonly transport: Transport,
    private readonly options: BaseOptions,
  ) {
    super();
    for (const kind of KINDS) Object.assign(this, { [kind.plural]: this.apiOf(kind) });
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
      [HEADER.commandId]: validate(HeaderValue, options.idempotencyKey, 'idempotencyKey') ?? uuid(),
      ...(correlationId && { [HEADER.correlationId]: correlationId }),
      ...(causationId && { [HEADER.causationId]: causationId }),
      ...traceHeader(),
    };
    // Made here, a token is not lost when the reply is, and the retry finds that it exists.
    const mints = kind.commands[verb] === token.commands.create && !(input as { sha256?: string }).sha256;
    // A page that is not served over TLS can't hash, and leaves it to lifecycle.
    const minted = mints && crypto.subtle ? await mintToken(id, crypto) : undefined;
    const body = JSON.stringify(minted ? { ...input, sha256: minted.sha256 } : input);
    const send = async (signal: AbortSignal): Promise<unknown> =>
      this.transport.command(kind, id, verb, { body, headers: { ...headers, ...(await this.authorize()) }, signal });
    const reply = (await this.retry(send, options).catch((error: unknown) => {
      throw kind === run && isError(error, 'invalid_transition') ? new LifecycleTransitionError(error.message) : error;
    })) as Reply & { reached?: number };
    this.position = Math.max(this.position, reply.position, reply.reached ?? 0);
    return { ...reply, ...(minted && { token: minted.token }) };
  }

  async query(kind: string, verb: string, input: object = {}, options: CallOptions = {}): Promise<unknown> {
    const query = findQuery(`${kind}.${verb}`);
    const { minPosition: asked = 0 } = validate(query.input, input) as { minPosition?: number };
    const send = async (signal: AbortSignal): Promise<unknown> => {
      const waits = fieldsOf(query.input).some(({ name }) => name === 'minPosition');
      const minPosition = (waits && Math.max(asked, options.stale ? 0 : this.position)) || undefined;
      const headers = { ...traceHeader(), ...(await this.authorize()) };
      const answer = await this.transport.query(query, { ...input, minPosition }, { headers, signal });
      if (!query.blobs) return answer;
      return inflate(query.output, answer, this.blobReader(kind, (input as { id: string }).id, options));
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

  identity(options?: CallOptions): Promise<Identity> {
    return this.query('caller', 'get', {}, options) as Promise<Identity>;
  }

  /** A page of the audit trail. */
  events(filter: z.input<typeof allEvents.input> = {}, options?: CallOptions): Promise<Page<HistoryItem>> {
    return this.query('event', 'list', filter, options) as Promise<Page<HistoryItem>>;
  }

  /** Events from now on, or from `after`, in order and with no gap, across any outage. It ends when the signal aborts. */
  async *follow(
    filter: FollowFilter = {},
    { signal = new AbortController().signal, patient, keepAliveMs }: FollowOptions = {},
  ): AsyncGenerator<HistoryItem> {
    validate(Selection, filter);
    const place: Place = { after: filter.after, patient, keepAliveMs };
    while (!signal.aborted) {
      try {
        yield* this.transport.follow(filter, place, () => this.authorize(), signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof WakelineError && error.transient)) throw error;
        this.options.onRetry?.(error);
      }
      await pause(MAX_BACKOFF_MS * Math.random(), signal);
    }
  }

  /** Events of a kind as soon as they happen. Some may be missed, so they are only good for waking a reader. */
  async *live(kind: string, { signal }: { signal: AbortSignal }): AsyncGenerator<HistoryItem> {
    yield* this.transport.live?.(findKind(kind).name, signal) ?? this.follow({ kind }, { signal });
  }

  /** A conversation's replies as they are written: each chunk once, across any outage. It ends when the signal aborts. */
  async *stream(
    id: string,
    { after, signal }: { after?: number | undefined } & Pick<CallOptions, 'signal'> = {},
  ): AsyncGenerator<StreamItem> {
    for (let from: object = { after }; !signal?.aborted;) {
      const page = await this.conversations
        .stream(id, { ...from, waitMs: STREAM_WAIT_MS }, { signal, retryMs: Infinity })
        .catch((error: Error) => (signal?.aborted ? undefined : Promise.reject(error)));
      yield* page?.items ?? [];
      from = { cursor: page?.next };
    }
  }

  /** A whole conversation as V2 JSON or Markdown, in parts. */
  export(
    id: string,
    { format = 'json', ...options }: { format?: 'json' | 'markdown' } & CallOptions = {},
  ): AsyncGenerator<string> {
    const source: ExportSource = {
      ask: (verb, input) => this.query(conversation.name, verb, { ...input, id }, options),
      readBlob: this.blobReader(conversation.name, id, options),
    };
    return exportConversation(source, validate(conversation.queries.export.input, { id, format }).format);
  }

  /** Brings in the conversations of a file's bytes, as `wakeline import` does. */
  async import(
    bytes: Uint8Array,
    { name = 'the file', ...options }: ImportOptions & { name?: string } = {},
  ): Promise<ImportReport> {
    const { importAll, Source } = await import('../import/import.js');
    return importAll(this, Source.of(name, bytes), options);
  }

  /** A run's four files, by name, as far as it has come. */
  async runFiles(id: string, options: CallOptions = {}): Promise<RunFiles> {
    return (await import('../runs/files.js')).runFiles(this, id, options);
  }

  close(): Promise<void> {
    return this.transport.close();
  }

  private blobReader(kind: string, id: string, options: CallOptions): ExportSource['readBlob'] {
    return blobReader((part) => this.query(kind, 'blob', { ...part, id }, options) as ReturnType<ReadPart>);
  }

  private authorize(): Promise<Record<string, string>> {
    return authorization(this.options.token);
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

  private apiOf({ name, commands, queries }: Kind): object {
    const api: Record<string, unknown> = {};
    for (const verb of Object.keys(commands)) {
      api[verb] = (id: string, input?: object, options?: CommandOptions) =>
        this.command(name, id, verb, input, options);
    }
    for (const [verb, { path, download }] of Object.entries(queries)) {
      if (download) continue;
      api[verb] = path
        ? (id: string, input?: object, options?: CallOptions) => this.query(name, verb, { ...input, id }, options)
        : (input?: object, options?: CallOptions) => this.query(name, verb, input, options);
    }
    return api;
  }
}

function traceHeader(): Record<string, string> {
  const span = trace.getActiveSpan()?.spanContext();
  if (!span || !isSpanContextValid(span)) return {};
  return { [HEADER.traceparent]: traceparentOf(span) };
}
