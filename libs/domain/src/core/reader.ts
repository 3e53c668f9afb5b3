import type { BlobRef } from './content.js';
import type { Change } from './decision.js';
import type { CloudEvent } from './event.js';

/** Names a kind, and carries the types of its state and its changes. Two kinds that read each other import only these. */
export interface KindRef<State = unknown, C extends Change = Change> {
  readonly name: string;
  /** It is never set. It only gives the compiler a place for the types. */
  readonly types?: { state: State; change: C };
}

export type Service = 'lifecycle' | 'registry' | 'persistence';

export interface StoredChange<C extends Change = Change> {
  change: C;
  event: CloudEvent;
}

/** A reply so far, as its worker has streamed it. */
export interface Draft {
  text: string;
  call?: { provider: string; model: string; inputTokens: number; trimmed?: number | undefined } | undefined;
}

/** What lifecycle lets a kind read. The domain does no input or output of its own. */
export interface Reader {
  /** An entity's state as the log has it now, or nothing if the entity has no events. */
  load<State>(kind: KindRef<State>, id: string): Promise<State | undefined>;
  /** An entity's state as this replica last saw it. It costs no read, and may be stale. */
  cached<State>(kind: KindRef<State>, id: string): State | undefined;
  /** An entity's events after a position, oldest first. */
  history<C extends Change>(kind: KindRef<unknown, C>, id: string, after?: number): AsyncIterable<StoredChange<C>>;
  blobText(kind: KindRef, id: string, ref: BlobRef): Promise<string>;
  draft(id: string, lease: string): Promise<Draft>;
  /** Asks a view, which answers once it has all that the log has now. The input gets a `minPosition` for that. */
  askView<Answer>(service: Service, subject: string, input: object): Promise<Answer>;
  /** Whether the log has ever been restored from a backup. It costs no read. */
  wasRestored(): Promise<boolean>;
  /** What a lease's holder last said of its health in a heartbeat, if this replica knows. */
  reportedHealth(kind: KindRef, id: string, lease: { id: string; at: string }): boolean | undefined;
  sha256(text: string): string;
  crypto: Crypto;
}

/** The part of Web Crypto that makes a secret. */
export interface Crypto {
  getRandomValues(bytes: Uint8Array<ArrayBuffer>): Uint8Array;
  subtle: { digest(algorithm: string, data: Uint8Array<ArrayBuffer>): Promise<ArrayBuffer> };
}
