import type { Context, Decision } from './decision.js';
import type { CloudEvent } from './event.js';
import type { Fact } from './facts.js';
import type { Draft, KindRef, Reader } from './reader.js';

/** A command that only lifecycle gives. It has no route, no role and no schema. */
export interface InternalCommand<State, Input, Facts = unknown> {
  verb: string;
  facts?: { [Name in keyof Facts]: Fact<Facts[Name], State, Input> };
  create?: (input: Input, context: Context<Facts>) => Decision;
  decide: (state: State, input: Input, context: Context<Facts>) => Decision;
}

/** What became of a command that was not refused. */
export interface CommandResult<State = unknown, Input = unknown, Facts = unknown> {
  id: string;
  input: Input;
  facts: Facts;
  /** The state that the command was decided on. A command that made the entity has none, and a caller's repeat has the present state. */
  before: State | undefined;
  state: State;
  /** The last event that the command made, or null if it changed nothing. */
  event: CloudEvent | null;
  position: number;
  revision: number;
}

/** A part of a reply, for the stream buffer. */
export interface Chunk extends Draft {
  lease: string;
  turn: number;
  /** The conversation's revision when the lease was last found to hold. */
  revision: number;
  offset: number;
}

/** What lifecycle lets a kind do after a decision. Any of it may be cut short by a crash, and may be done twice. */
export interface Effects extends Reader {
  send<State, Input, Facts>(
    kind: KindRef<State>,
    id: string,
    command: InternalCommand<State, Input, Facts>,
    input: Input,
  ): Promise<CommandResult<State>>;
  /** Has an entity's outbox delivered now, and not only at the next sweep. */
  wakeOutbox(kind: KindRef, id: string): void;
  /** The receipt with which this replica has just settled an item of an entity's outbox. */
  recentReceipt<Receipt>(kind: KindRef, id: string, key: string): Receipt | undefined;
  /** Returns the chunk's sequence, or 0 if the stream buffer does not end at `after`. */
  writeDraft(id: string, chunk: Chunk, after: number): Promise<number>;
  /** Drops a reply from the stream buffer in the background. What this misses leaves the buffer by its age. */
  dropDraft(id: string, lease: string): void;
}
