import type { Context, Decision } from './decision.js';
import type { CloudEvent } from './event.js';
import type { Fact } from './facts.js';
import type { Draft, KindRef, Reader } from './reader.js';

/**
 * The side effects that lifecycle lets a kind perform after a decision. A crash may interrupt any of them,
 * and any of them may be performed twice.
 */
export interface Effects extends Reader {
  /** Sends a command to an entity. Throws a `WakelineError` if the command is refused. */
  send<State, Input, Facts>(
    kind: KindRef<State>,
    id: string,
    command: InternalCommand<State, Input, Facts>,
    input: Input,
  ): Promise<CommandResult<State>>;
  /** Starts the delivery of an entity's outbox now, without waiting for the next sweep. */
  wakeOutbox(kind: KindRef, id: string): void;
  /** The receipt of an outbox item, if this replica has just settled the item. */
  recentReceipt<Receipt>(kind: KindRef, id: string, key: string): Receipt | undefined;
  /**
   * Adds a chunk to the draft store. Returns the chunk's sequence, or 0 if the draft's last sequence is not `after`.
   */
  writeDraft(id: string, chunk: Chunk, after: number): Promise<number>;
  /**
   * Deletes a draft in the background. If the deletion fails, the draft still leaves the draft store when it is old.
   */
  dropDraft(id: string, lease: string): void;
}

/** A command that only lifecycle sends. No caller can reach it, so it has no route, no role and no input schema. */
export interface InternalCommand<State, Input, Facts = unknown> {
  verb: string;
  facts?: { [Name in keyof Facts]: Fact<Facts[Name], State, Input> };
  create?: (input: Input, context: Context<Facts>) => Decision;
  decide: (state: State, input: Input, context: Context<Facts>) => Decision;
}

/** The result of a command that was not refused. */
export interface CommandResult<State = unknown, Input = unknown, Facts = unknown> {
  id: string;
  input: Input;
  facts: Facts;
  /**
   * The state that the command was decided on. It is undefined if the command created the entity.
   * For a caller's duplicate command, it is the present state.
   */
  before: State | undefined;
  /** The state after the command. */
  state: State;
  /** The last event that the command appended, or null if the command changed nothing. */
  event: CloudEvent | null;
  position: number;
  revision: number;
}

/** A piece of a model's reply, as a worker streams it to the draft store. */
export interface Chunk extends Draft {
  lease: string;
  turn: number;
  /** The conversation's revision when lifecycle last found the lease to be valid. */
  revision: number;
  /** Where the chunk's text begins within the reply. */
  offset: number;
}
