import type { z } from 'zod';
import type { WithBlobsInlined } from './content.js';
import type { DecisionContext, Decision } from './decision.js';
import type { Effects, CommandResult } from './effects.js';
import type { Fact, FactValues } from './facts.js';
import type { WakelineError } from './problem.js';
import type { RequiredRole } from './roles.js';

/**
 * The declaration of one command of a kind: a request to change one entity. Lifecycle checks the caller's role and the
 * input, reads the facts, and then calls `create` or `decide` to learn which events to append.
 */
export interface Command<State = unknown> {
  help: string;
  role: RequiredRole;
  input: z.ZodType;
  /**
   * Set if the input has texts that may be too long for a message, and so may arrive as blob references.
   * With `text`, the decision gets each blob's text.
   * With `refs`, the decision gets the references, once lifecycle has checked that the blobs exist.
   */
  blobs?: 'text' | 'refs';
  /** Set if the input is a part of a blob. Lifecycle stores the part unless the decision refuses. */
  isUpload?: true;
  /** What the decision needs to know from outside its entity. It gets the values in `context.facts`. */
  facts?: Record<string, Fact>;
  /** Decides for an entity that has no events yet. A command without `create` then answers `not_found`. */
  create?(input: unknown, context: DecisionContext): Decision;
  /**
   * Set if the entity's id is new as a rule. Lifecycle then tries `create` without first reading the log. If the entity
   * exists after all, the conditional append fails, and the command is decided again.
   */
  isUsuallyNew?: true;
  /** Decides for an entity that exists. */
  decide(state: State, input: unknown, context: DecisionContext): Decision;
  /** Set if the reply waits until lifecycle has gone through the entity's outbox. `reached` is the position by then. */
  waitsForOutbox?: true;
  /** The fields that this command's reply has besides those of every reply, and the function that computes them. */
  replyFields?: { schema: z.ZodObject; of(result: CommandResult<State>, effects: Effects): object | Promise<object> };
  /** The reasons of the refusals that are recorded in the entity's history, and the decision that records one. */
  recordsRefusal?: {
    reasons: readonly string[];
    decide(state: State, refused: { input: unknown; error: WakelineError }, context: DecisionContext): Decision;
  };
}

type InputOf<C extends Command> = C extends { blobs: 'text' }
  ? WithBlobsInlined<z.output<C['input']>>
  : z.output<C['input']>;
type FactsOf<C extends Command> = C extends { facts: infer Facts } ? FactValues<Facts> : unknown;

/**
 * The types that a command's functions must accept, given the command's input schema and its facts.
 * `defineKind` has the compiler check each command against this type.
 */
export interface TypedCommand<State, C extends Command> {
  facts?: Record<string, Fact<unknown, C extends { create: unknown } ? State | undefined : State, InputOf<C>>>;
  create?: (input: InputOf<C>, context: DecisionContext<FactsOf<C>>) => Decision;
  decide: (state: State, input: InputOf<C>, context: DecisionContext<FactsOf<C>>) => Decision;
  replyFields?: { of: (result: CommandResult<State, InputOf<C>, FactsOf<C>>, effects: Effects) => unknown };
}
