import type { BlobRef } from './content.js';
import type { Change } from './decision.js';
import type { CloudEvent } from './event.js';

/**
 * What a kind's facts and queries can read. The domain does no input or output of its own,
 * so lifecycle implements this interface and passes it in.
 */
export interface DomainReader {
  /** An entity's state as the log has it now, or undefined if the entity has no events. */
  load<State>(kind: KindRef<State>, id: string): Promise<State | undefined>;
  /** The present state of every entity of a kind. It is for a kind that has few entities, which seldom change. */
  loadAll<State>(kind: KindRef<State>): Promise<State[]>;
  /** An entity's state as this replica last saw it. This costs no read, and the state may be stale. */
  cachedState<State>(kind: KindRef<State>, id: string): State | undefined;
  /** An entity's events after a position, oldest first. */
  history<C extends Change>(kind: KindRef<unknown, C>, id: string, after?: number): AsyncIterable<StoredChange<C>>;
  /** The text of one of an entity's blobs. */
  readBlobText(kind: KindRef, id: string, ref: BlobRef): Promise<string>;
  /** What the holder of a lease on a conversation has streamed of its reply so far. */
  readDraft(id: string, lease: string): Promise<Draft>;
  /** Queries a view. A `minPosition` is added to the input, so the view answers only once it has caught up. */
  queryView<Answer>(service: ServiceName, subject: string, input: object): Promise<Answer>;
  /** Whether the log has ever been restored from a backup. This costs no read. */
  wasRestored(): Promise<boolean>;
  /** The health that a lease's holder reported in its last heartbeat, or undefined if this replica doesn't know. */
  reportedHealth(kind: KindRef, id: string, lease: { id: string; at: string }): boolean | undefined;
  retention: RetentionSupport;
  sha256(text: string): string;
  crypto: WebCrypto;
}

/** What retention rules can do in this installation. */
export interface RetentionSupport {
  /** The kinds that a rule can be set for. The entities of a private kind have an owner. */
  kinds: readonly { name: string; isPrivate: boolean }[];
  /** Whether lifecycle has a folder for archives. */
  canArchive: boolean;
  /** Counts the entities of a kind that finished at or before a time, and their events. */
  countFinished(kind: string, untilMs: number): Promise<FinishedCount>;
}

export interface FinishedCount {
  entities: number;
  events: number;
}

/**
 * Names a kind, and carries the types of the kind's state and changes.
 * Two kinds that read each other import only each other's `KindRef`, which avoids an import cycle.
 */
export interface KindRef<State = unknown, C extends Change = Change> {
  readonly name: string;
  /** Never set. This field only gives the compiler a place for the types. */
  readonly types?: { state: State; change: C };
}

/** The services that answer queries. */
export type ServiceName = 'lifecycle' | 'registry' | 'persistence';

/** A stored event, together with its validated name and data. */
export interface StoredChange<C extends Change = Change> {
  change: C;
  event: CloudEvent;
}

/** The part of a model's reply that a worker has streamed so far. */
export interface Draft {
  text: string;
  /** The model call that is producing the reply. */
  call?: { provider: string; model: string; inputTokens: number; trimmed?: number | undefined } | undefined;
}

/** The part of the Web Crypto API that is needed to generate a token's secret and to hash it. */
export interface WebCrypto {
  getRandomValues(bytes: Uint8Array<ArrayBuffer>): Uint8Array;
  subtle: { digest(algorithm: string, data: Uint8Array<ArrayBuffer>): Promise<ArrayBuffer> };
}
