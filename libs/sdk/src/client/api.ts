import type { CloudEvent, Inflated, Kind, KnownKind } from '@wakeline/domain';
import type { z } from 'zod';

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** How long to keep trying through an outage. It overrides the client's own setting. */
  retryMs?: number | undefined;
  /** For a query: don't wait for the view to have this client's own commands. */
  stale?: boolean | undefined;
}

export interface CommandOptions extends CallOptions {
  /** The command's id. By default each call gets a new one, which its own retries share. */
  idempotencyKey?: string | undefined;
  correlationId?: string | undefined;
  /** The id of the event that this command answers, on any entity. `wakeline why` follows it. */
  causationId?: string | undefined;
}

export interface Reply<Entity = unknown> {
  position: number;
  revision: number;
  /** Null if the command changed nothing. */
  event: CloudEvent | null;
  entity: Entity;
}

type Arguments<Input, Options> =
  Record<never, never> extends Input ? [input?: Input, options?: Options] : [input: Input, options?: Options];

type Added<Command> = Command extends { adds: { schema: infer Schema } } ? z.output<Schema> : unknown;

type Commands<K extends Kind> = {
  [Verb in keyof K['commands']]: (
    id: string,
    ...rest: Arguments<z.input<K['commands'][Verb]['input']>, CommandOptions>
  ) => Promise<Reply<z.output<K['summary']>> & Added<K['commands'][Verb]>>;
};

type Answer<Q extends Kind['queries'][string]> = Q extends { blobs: true }
  ? Inflated<z.output<Q['output']>>
  : z.output<Q['output']>;

type Queries<K extends Kind> = {
  [Verb in Exclude<keyof K['queries'], 'export'>]: (
    ...rest: K['queries'][Verb]['path'] extends ''
      ? Arguments<z.input<K['queries'][Verb]['input']>, CallOptions>
      : [id: string, ...Arguments<Omit<z.input<K['queries'][Verb]['input']>, 'id'>, CallOptions>]
  ) => Promise<Answer<K['queries'][Verb]>>;
};

/** One method for each command and query that the catalogue has for a kind. */
export type KindApi<K extends Kind> = Commands<K> & Queries<K>;

/** One property for each kind in the catalogue, under the kind's plural: `agents`, `runs` and so on. */
export type KindApis = { readonly [K in KnownKind as K['plural']]: KindApi<K> };
