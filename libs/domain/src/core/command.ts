import type { z } from 'zod';
import type { Inflated } from './content.js';
import type { Context, Decision } from './decision.js';
import type { Effects, CommandResult } from './effects.js';
import type { Fact, ValuesOf } from './facts.js';
import type { WakelineError } from './problem.js';
import type { Need } from './roles.js';

export interface Command<State = unknown> {
  help: string;
  role: Need;
  input: z.ZodType;
  /**
   * For an input with texts that may be too long for a message, and so be blobs. With `text` the decision gets each
   * blob's text. With `refs` it gets their names, once lifecycle has found that the blobs exist.
   */
  blobs?: 'text' | 'refs';
  /** The input is a part of a blob, which lifecycle stores unless the decision refuses. */
  isUpload?: true;
  facts?: Record<string, Fact>;
  /** Decides for an entity with no events. Without it the answer is `not_found`. */
  create?(input: unknown, context: Context): Decision;
  decide(state: State, input: unknown, context: Context): Decision;
  /** The reply waits until the entity's outbox has been gone through, and has the position by then as `reached`. */
  waitsForOutbox?: true;
  /** Fields that the reply has besides the usual four. */
  adds?: { schema: z.ZodObject; of(result: CommandResult<State>, effects: Effects): object | Promise<object> };
  /** The refusals that leave an event in the history, and the decision that makes that event. */
  recordsRefusal?: {
    reasons: readonly string[];
    decide(state: State, refused: { input: unknown; error: WakelineError }, context: Context): Decision;
  };
}

type InputOf<C extends Command> = C extends { blobs: 'text' } ? Inflated<z.output<C['input']>> : z.output<C['input']>;
type FactsOf<C extends Command> = C extends { facts: infer Facts } ? ValuesOf<Facts> : unknown;

/** What a command's functions must accept, given its schema and its facts. `defineKind` holds each command to this. */
export interface TypedCommand<State, C extends Command> {
  facts?: Record<string, Fact<unknown, C extends { create: unknown } ? State | undefined : State, InputOf<C>>>;
  create?: (input: InputOf<C>, context: Context<FactsOf<C>>) => Decision;
  decide: (state: State, input: InputOf<C>, context: Context<FactsOf<C>>) => Decision;
  adds?: { of: (result: CommandResult<State, InputOf<C>, FactsOf<C>>, effects: Effects) => unknown };
}
