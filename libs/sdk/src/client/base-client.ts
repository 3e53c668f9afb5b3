import {
  auditTrailQuery,
  conversation,
  exportConversation,
  hasInputField,
  findCommand,
  findKind,
  findQuery,
  Id,
  inlineBlobs,
  isError,
  KINDS,
  LifecycleTransitionError,
  mintToken,
  run,
  EventSelection,
  token,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { ExportSource, HistoryItem, Identity, Kind, Page, QueryEntry } from '@wakeline/domain';
import type { spendQuery, SpendRow, StorageUsage, StreamItem, ViewStatus } from '@wakeline/domain';
import pRetry from 'p-retry';
import type { z } from 'zod';
import type { ImportOptions, ImportReport } from '../import/import.js';
import type { RunFiles } from '../runs/run-files.js';
import { sleep, withDeadline } from '../waiting.js';
import type { CallOptions, CommandOptions, KindApis, Reply } from './api.js';
import { blobReader, type ReadBlobPart } from './blob-reader.js';
import { buildCommandHeaders, buildTraceHeaders } from './request-headers.js';
import { buildAuthorizationHeaders, type TokenSource } from './token.js';
import type { FollowFilter, FollowState, Transport } from './transport.js';

const DEFAULT_RETRY_MS = 30_000;
const ATTEMPT_TIMEOUT_MS = 15_000;
const MIN_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 1000;
/** How long Wakeline holds a `stream` query open while there is no new chunk. */
const STREAM_LONG_POLL_MS = 2000;

/** The options that the client for Node and the client for browsers share. */
export interface BaseClientOptions {
  /** The caller's token, or a function that returns the current token before each request. */
  token?: TokenSource | undefined;
  /** How long a call keeps retrying through an outage. It may be `Infinity`, and is 30 s by default. */
  retryMs?: number | undefined;
  /** Called with the error of each failed attempt that will be retried, as to show that Wakeline is unavailable. */
  onRetry?: ((error: WakelineError) => void) | undefined;
}

type FollowOptions = Pick<CallOptions, 'signal'> & Pick<FollowState, 'patient' | 'keepAliveMs'>;

/** Gives the client the types of the properties that its constructor adds. A class can't declare mapped members. */
const WithKindApis = class {} as new () => KindApis;

/**
 * Wakeline's API, as the clients for Node and for browsers both offer it. Each kind of entity has a property, such as
 * `agents`, `conversations` or `runs`, with a typed method for each of its commands and queries.
 *
 * A call retries through an outage, and a command that is retried takes effect only once. A query sees this client's
 * own earlier commands. A call that fails rejects with a `WakelineError`.
 */
export class BaseClient extends WithKindApis {
  /**
   * The views, which are the tables that answer queries. `get(name)` reports how far a view has applied the log, and
   * `rebuild(name)` begins to fill the view again from the log.
   */
  readonly views: Record<'get' | 'rebuild', (name: string, options?: CallOptions) => Promise<ViewStatus>> = {
    get: (id, options) => this.query('view', 'get', { id }, options) as Promise<ViewStatus>,
    rebuild: (id, options) => this.query('view', 'rebuild', { id }, options) as Promise<ViewStatus>,
  };

  /**
   * The highest position in the log that this client's commands have reached. Queries wait for their view to get there.
   */
  private lastCommandPosition = 0;

  protected constructor(
    private readonly transport: Transport,
    private readonly options: BaseClientOptions,
  ) {
    super();
    for (const kind of KINDS) Object.assign(this, { [kind.plural]: this.createKindApi(kind) });
  }

  /**
   * Sends any command by its names. Prefer the typed methods, such as `client.agents.pause(id)`, when you know the kind
   * and the verb in advance.
   *
   * @example
   * const { entity } = await client.command('agent', 'scout-1', 'pause', { reason: 'maintenance' });
   */
  async command(
    kindName: string,
    id: string,
    verb: string,
    input: object = {},
    options: CommandOptions = {},
  ): Promise<Reply> {
    const kind = findKind(kindName);
    // This throws if the kind has no such command.
    findCommand(kind, verb);
    validate(Id, id, 'id');
    const commandHeaders = buildCommandHeaders(options);

    // For a command that creates a token, Wakeline gets only the hash, and the caller gets the token with the reply.
    const minted = shouldMintToken(kind, verb, input) ? await mintToken(id, crypto) : undefined;
    const body = JSON.stringify(minted ? { ...input, sha256: minted.sha256 } : input);

    const send = async (signal: AbortSignal): Promise<unknown> => {
      const headers = { ...commandHeaders, ...(await this.authorizationHeaders(options.token)) };
      return this.transport.command(kind, id, verb, { body, headers, signal });
    };
    const reply = (await this.withRetries(send, options).catch((error: unknown) => {
      if (kind === run && isError(error, 'invalid_transition')) throw new LifecycleTransitionError(error.message);
      throw error;
    })) as Reply & { reached?: number };

    // A command that also changes other entities gives the position of the last such change as `reached`.
    this.lastCommandPosition = Math.max(this.lastCommandPosition, reply.position, reply.reached ?? 0);
    return { ...reply, ...(minted && { token: minted.token }) };
  }

  /**
   * Sends any query by its names. Prefer the typed methods, such as `client.agents.get(id)`, when you know the kind and
   * the verb in advance.
   *
   * @example
   * const agent = await client.query('agent', 'get', { id: 'scout-1' });
   */
  async query(kind: string, verb: string, input: object = {}, options: CallOptions = {}): Promise<unknown> {
    const query = findQuery(`${kind}.${verb}`);
    const { minPosition: requestedPosition = 0 } = validate(query.input, input) as { minPosition?: number };

    const send = async (signal: AbortSignal): Promise<unknown> => {
      const minPosition = this.minPositionFor(query, requestedPosition, options);
      const headers = { ...buildTraceHeaders(), ...(await this.authorizationHeaders(options.token)) };
      const answer = await this.transport.query(query, { ...input, minPosition }, { headers, signal });
      if (!query.blobs) return answer;

      const { id } = input as { id: string };
      return inlineBlobs(query.output, answer, this.createBlobReader(kind, id, options));
    };

    try {
      return await this.withRetries(send, options);
    } catch (error) {
      if (!isError(error, 'log_replaced') || this.lastCommandPosition === 0) throw error;
      // A restore may have removed this client's last command from the log. The caller never asked for that position,
      // so the query is sent again without it.
      this.lastCommandPosition = 0;
      return this.withRetries(send, options);
    }
  }

  /** Returns who Wakeline takes this client for: the caller's name, its role, and when its token expires. */
  identity(options?: CallOptions): Promise<Identity> {
    return this.query('caller', 'get', {}, options) as Promise<Identity>;
  }

  /** Returns what uses the disks, and how many days are left at the present rate. It needs the role `admin`. */
  storage(options?: CallOptions): Promise<StorageUsage> {
    return this.query('storage', 'get', {}, options) as Promise<StorageUsage>;
  }

  /**
   * Returns one page of the audit trail, which has the events of all entities. The oldest come first by default.
   *
   * @example
   * const { items, next } = await client.events({ kind: 'agent', newestFirst: true, limit: 20 });
   */
  events(filter: z.input<typeof auditTrailQuery.input> = {}, options?: CallOptions): Promise<Page<HistoryItem>> {
    return this.query('event', 'list', filter, options) as Promise<Page<HistoryItem>>;
  }

  /**
   * Returns one page of what model calls have cost, added up by agent, model, owner, run, label, item or day.
   *
   * @example
   * const { items } = await client.spend({ by: 'model', since: '2026-03-01T00:00:00Z' });
   */
  spend(filter: z.input<typeof spendQuery.input> = {}, options?: CallOptions): Promise<Page<SpendRow>> {
    return this.query('spend', 'list', filter, options) as Promise<Page<SpendRow>>;
  }

  /**
   * Yields the events that match a filter as they happen, from now on or from the position `filter.after`. They come in
   * order and with no gap, across any outage. The iteration ends when the signal aborts.
   *
   * @example
   * for await (const { event } of client.follow({ kind: 'agent' }, { signal })) console.log(event.type);
   */
  async *follow(
    filter: FollowFilter = {},
    { signal = new AbortController().signal, patient, keepAliveMs }: FollowOptions = {},
  ): AsyncGenerator<HistoryItem> {
    validate(EventSelection, filter);
    const state: FollowState = { after: filter.after, patient, keepAliveMs };

    while (!signal.aborted) {
      try {
        yield* this.transport.follow(filter, state, () => this.authorizationHeaders(), signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!isTransient(error)) throw error;
        this.options.onRetry?.(error);
      }
      // The wait is random, so that clients that lost their streams together don't all reconnect together.
      await sleep(MAX_BACKOFF_MS * Math.random(), signal);
    }
  }

  /**
   * Yields the events of one kind of entity as they happen. Over NATS this is quicker than {@link BaseClient.follow},
   * but it may miss events. So use it only to learn that it is time to query.
   *
   * @example
   * for await (const _ of client.live('run', { signal })) await refreshRuns();
   */
  async *live(kind: string, { signal }: { signal: AbortSignal }): AsyncGenerator<HistoryItem> {
    yield* this.transport.live?.(findKind(kind).name, signal) ?? this.follow({ kind }, { signal });
  }

  /**
   * Follows a conversation's replies as the model writes them. An item is the `start` of a turn, a `chunk` of text, a
   * stored `message`, or the `end` of a turn. Each chunk comes once, across any outage. The iteration ends when the
   * signal aborts. To miss nothing of a reply, give the `position` that `send` answered with as `after`.
   *
   * @example
   * const { position } = await client.conversations.send('trip', { text: 'Where to?' });
   * for await (const item of client.stream('trip', { after: position, signal })) {
   *   if (item.type === 'chunk') process.stdout.write(item.text);
   *   if (item.type === 'end') break;
   * }
   */
  async *stream(
    id: string,
    { after, signal }: { after?: number | undefined } & Pick<CallOptions, 'signal'> = {},
  ): AsyncGenerator<StreamItem> {
    let startingPoint: object = { after };
    while (!signal?.aborted) {
      const input = { ...startingPoint, waitMs: STREAM_LONG_POLL_MS };
      const page = await this.conversations.stream(id, input, { signal, retryMs: Infinity }).catch((error: unknown) => {
        if (!signal?.aborted) throw error;
      });
      if (!page) return;

      yield* page.items;
      startingPoint = { cursor: page.next };
    }
  }

  /**
   * Yields a whole conversation as text, in parts. The `format` is `json` by default, which {@link BaseClient.import}
   * can read again, or `markdown`, which is for people.
   *
   * @example
   * await writeFile('trip.md', client.export('trip', { format: 'markdown' }));
   */
  export(
    id: string,
    { format = 'json', ...options }: { format?: 'json' | 'markdown' } & CallOptions = {},
  ): AsyncGenerator<string> {
    const source: ExportSource = {
      query: (verb, input) => this.query(conversation.name, verb, { ...input, id }, options),
      readBlob: this.createBlobReader(conversation.name, id, options),
    };
    const validated = validate(conversation.queries.export.input, { id, format });
    return exportConversation(source, validated.format);
  }

  /**
   * Imports the conversations in a file, as `wakeline import` does. The file may be an export of Wakeline, ChatGPT,
   * Claude or Open WebUI. A record that is not valid is skipped, and listed in the report. It is safe to import a file
   * twice. `name` is what error messages call the file.
   *
   * @example
   * const { imported, failed } = await client.import(await readFile('conversations.json'));
   */
  async import(
    bytes: Uint8Array,
    { name = 'the file', ...options }: ImportOptions & { name?: string } = {},
  ): Promise<ImportReport> {
    const importer = await import('../import/import.js');
    return importer.importConversations(this, importer.ImportSource.fromBytes(name, bytes), options);
  }

  /**
   * Returns the four files that record a run so far, by file name. `wakeline run export` writes the same files.
   *
   * @example
   * for (const [name, text] of Object.entries(await client.runFiles('report-7'))) await writeFile(name, text);
   */
  async runFiles(id: string, options: CallOptions = {}): Promise<RunFiles> {
    const { buildRunFiles } = await import('../runs/run-files.js');
    return buildRunFiles(this, id, options);
  }

  /** Closes the connection to NATS, which would otherwise keep the process alive. Over HTTP it does nothing. */
  close(): Promise<void> {
    return this.transport.close();
  }

  /** The position that a query's view must have reached before it answers, or undefined if the query need not wait. */
  private minPositionFor(query: QueryEntry, requestedPosition: number, { stale }: CallOptions): number | undefined {
    const takesMinPosition = hasInputField(query.input, 'minPosition');
    if (!takesMinPosition) return undefined;

    const position = Math.max(requestedPosition, stale ? 0 : this.lastCommandPosition);
    return position > 0 ? position : undefined;
  }

  private createBlobReader(kind: string, id: string, options: CallOptions): ExportSource['readBlob'] {
    return blobReader((part) => this.query(kind, 'blob', { ...part, id }, options) as ReturnType<ReadBlobPart>);
  }

  private authorizationHeaders(tokenOfCall?: string): Promise<Record<string, string>> {
    return buildAuthorizationHeaders(tokenOfCall ?? this.options.token);
  }

  private async withRetries<T>(send: (signal: AbortSignal) => Promise<T>, options: CallOptions): Promise<T> {
    const { signal, retryMs = this.options.retryMs ?? DEFAULT_RETRY_MS } = options;
    try {
      return await pRetry(() => withDeadline(ATTEMPT_TIMEOUT_MS, [signal], send), {
        signal,
        retries: Infinity,
        maxRetryTime: retryMs,
        minTimeout: MIN_BACKOFF_MS,
        maxTimeout: MAX_BACKOFF_MS,
        randomize: true,
        shouldRetry: ({ error }) => {
          if (!isTransient(error) || signal?.aborted) return false;
          this.options.onRetry?.(error);
          return true;
        },
      });
    } catch (cause) {
      if (!signal?.aborted) throw cause;
      throw new WakelineError('timeout', 'The call was aborted before Wakeline answered', { cause });
    }
  }

  /** Creates the methods that `KindApi` declares. */
  private createKindApi({ name, commands, queries }: Kind): object {
    const api: Record<string, unknown> = {};
    for (const verb of Object.keys(commands)) {
      api[verb] = (id: string, input?: object, options?: CommandOptions) =>
        this.command(name, id, verb, input, options);
    }

    for (const [verb, { path, download }] of Object.entries(queries)) {
      // A download is not JSON, and has a method of its own: `export`.
      if (download) continue;
      const isAboutOneEntity = Boolean(path);
      api[verb] = isAboutOneEntity
        ? (id: string, input?: object, options?: CallOptions) => this.query(name, verb, { ...input, id }, options)
        : (input?: object, options?: CallOptions) => this.query(name, verb, input, options);
    }
    return api;
  }
}

/**
 * The client generates a new token's secret itself, and sends only its hash. A secret that the server generated would
 * be lost with a lost reply, because the retry only finds that the token exists.
 */
function shouldMintToken(kind: Kind, verb: string, input: { sha256?: string }): boolean {
  const createsToken = kind.commands[verb] === token.commands.create;
  // A page that is not served over TLS has no `crypto.subtle` to hash with, and leaves the secret to the server.
  return createsToken && !input.sha256 && Boolean(crypto.subtle);
}

/** Whether a retry may succeed. */
function isTransient(error: unknown): error is WakelineError {
  return error instanceof WakelineError && error.transient;
}
