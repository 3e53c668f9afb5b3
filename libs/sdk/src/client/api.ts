// The types of the client's methods. They are derived from the catalogue, which declares each kind of entity with its
// commands and queries. `BaseClient` creates the methods themselves.
import type { CloudEvent, WithBlobsInlined, Kind, KnownKind } from '@wakeline/domain';
import type { z } from 'zod';

/**
 * The options that every command and query takes, as its last argument.
 *
 * @example
 * await client.agents.get('scout-1', {}, { signal: AbortSignal.timeout(2000), retryMs: 0 });
 */
export interface CallOptions {
  /** Aborts the call, which then rejects with `timeout`. A command that was already sent may still take effect. */
  signal?: AbortSignal | undefined;
  /** How long to keep retrying through an outage. It overrides the client's own `retryMs`. With 0 there is no retry. */
  retryMs?: number | undefined;
  /**
   * For a query: accept an answer that may not show this client's own earlier commands yet, and don't wait for them.
   */
  stale?: boolean | undefined;
  /** The token for this one call, in place of the client's own. */
  token?: string | undefined;
}

/**
 * The options of a command.
 *
 * @example
 * await client.agents.stop('scout-1', { reason: 'deploy 42' }, { idempotencyKey: 'deploy-42-stop' });
 */
export interface CommandOptions extends CallOptions {
  /**
   * The command's id. A command that is sent again with the same key gets the first answer, and adds no event. By
   * default each call gets a new key, which its own retries share.
   */
  idempotencyKey?: string | undefined;
  /** Your id for a larger piece of work. The command's events carry it, and the audit trail can be filtered by it. */
  correlationId?: string | undefined;
  /** The id of the event, of any entity, that led to this command. `wakeline why` follows these links. */
  causationId?: string | undefined;
}

/** The answer to a command that was accepted. A command that is refused rejects with a `WakelineError`. */
export interface Reply<Entity = unknown> {
  /**
   * The position in the log of the entity's last event. Another client can pass it to a query as `minPosition`, to see
   * the change.
   */
  position: number;
  /** The number of events in the entity's history, after the command. */
  revision: number;
  /** The event that records the command, or null if the command changed nothing. */
  event: CloudEvent | null;
  /** The entity after the command. */
  entity: Entity;
}

/** The client has one property for each kind of entity, named by the kind's plural: `agents`, `runs` and so on. */
export type KindApis = { readonly [K in KnownKind as K['plural']]: KindApi<K> };

/** One method for each command and each query of a kind. */
export type KindApi<K extends Kind> = CommandMethods<K> & QueryMethods<K>;

type CommandMethods<K extends Kind> = {
  [Verb in keyof K['commands']]: (
    id: string,
    ...rest: InputAndOptions<z.input<K['commands'][Verb]['input']>, CommandOptions>
  ) => Promise<Reply<z.output<K['summary']>> & ExtraReplyFields<K['commands'][Verb]>>;
};

/**
 * A query with an empty path, such as `list`, is about the whole kind. Any other query takes an entity's id first.
 * `export` is left out, because the client has a method of its own that streams it.
 */
type QueryMethods<K extends Kind> = {
  [Verb in Exclude<keyof K['queries'], 'export'>]: (
    ...rest: K['queries'][Verb]['path'] extends ''
      ? InputAndOptions<z.input<K['queries'][Verb]['input']>, CallOptions>
      : [id: string, ...InputAndOptions<Omit<z.input<K['queries'][Verb]['input']>, 'id'>, CallOptions>]
  ) => Promise<QueryResult<K['queries'][Verb]>>;
};

/** The input may be left out if it has no required field. */
type InputAndOptions<Input, Options> =
  Record<never, never> extends Input ? [input?: Input, options?: Options] : [input: Input, options?: Options];

/** Some commands add fields to their reply, as `attach` adds `lease`. */
type ExtraReplyFields<Command> = Command extends { replyFields: { schema: infer Schema } } ? z.output<Schema> : unknown;

/** The client replaces each reference to a blob with the blob's text. */
type QueryResult<Query extends Kind['queries'][string]> = Query extends { blobs: true }
  ? WithBlobsInlined<z.output<Query['output']>>
  : z.output<Query['output']>;
