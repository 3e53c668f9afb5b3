import { canonical } from './json.js';
import { isError, notFound, unless } from './problem.js';
import type { KindRef, Reader } from './reader.js';

/**
 * Something that a decision needs to know from outside its own entity. Decisions are pure, so a command lists its facts
 * by name, and lifecycle reads them and passes their values to the decision in `context.facts`.
 */
export interface Fact<Value = unknown, State = never, Input = never> {
  /**
   * When lifecycle reads the fact:
   * - `with-state`: each time that the entity has been loaded.
   * - `state-optional`: the same, but `read` also works without the state, so the command may share an append with
   *   earlier commands.
   * - `on-arrival`: once, while the command waits in its entity's queue. `read` never gets the state.
   */
  timing: 'with-state' | 'state-optional' | 'on-arrival';
  read: (request: Asker<State, Input>, reader: Reader) => Value | Promise<Value>;
}

/** The command for which a fact is read, and that command's entity. */
export interface Asker<State, Input> {
  id: string;
  state: State;
  input: Input;
  nowMs: number;
}

/** The values that a decision gets for a table of facts. */
export type ValuesOf<Facts> = { [Name in keyof Facts]: Facts[Name] extends Fact<infer Value> ? Value : never };

export function fact<Value, State = unknown, Input = unknown>(
  read: Fact<Value, State, Input>['read'],
  timing: Fact['timing'] = 'with-state',
): Fact<Value, State, Input> {
  return { timing, read };
}

/** Declares a fact about the log itself. Lifecycle supplies the value with the command, so the fact is never read. */
export function suppliedFact<Value>(): Fact<Value, unknown, unknown> {
  return fact(({ id }) => {
    throw new Error(`A command for ${id} came without a fact that lifecycle must supply`);
  });
}

/** The hash of a command's input. A kind stores the hash to recognise a retry, however late the retry comes. */
export const inputHash = fact(({ input }, reader) => reader.sha256(canonical(input)));

/**
 * A `catch` handler that ignores the failure to load an entity that is quarantined or that needs a newer release.
 * Such an entity must not block work on other entities, and `wakeline doctor` reports it.
 */
export function unlessUnreadable(error: unknown): undefined {
  if (isError(error, 'quarantined') || isError(error, 'newer_event')) return undefined;
  throw error;
}

/**
 * Loads the entities that exist. Missing and quarantined ids are left out. An entity that needs a newer release throws,
 * since a replica of that release can read the entity, and a decision must not treat the entity as absent.
 */
export async function loadAll<State>(reader: Reader, kind: KindRef<State>, ids: readonly string[]): Promise<State[]> {
  const loads = [...new Set(ids)].map((id) => reader.load(kind, id).catch(unless('quarantined')));
  const states = await Promise.all(loads);
  return states.filter((state) => state !== undefined);
}

/** Loads an entity's state for a query. Throws `not_found` if there is no such entity. */
export async function loadOrThrow<State>(reader: Reader, kind: KindRef<State>, id: string): Promise<State> {
  const state = await reader.load(kind, id);
  if (state === undefined) throw notFound(kind.name, id);
  return state;
}
