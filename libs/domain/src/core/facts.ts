import { canonical } from './input.js';
import { isError, notFound, unless } from './problem.js';
import type { KindRef, Reader } from './reader.js';

/** The command for which a fact is read. */
export interface Asker<State, Input> {
  id: string;
  state: State;
  input: Input;
  nowMs: number;
}

/** Something beyond its own entity that a decision needs to know. A command lists its facts by name. */
export interface Fact<Value = unknown, State = never, Input = never> {
  /**
   * `with-state`: the fact is read each time that the entity has been loaded.
   * `state-optional`: the same, but the fact can do without the state. So its command may share an append with earlier ones.
   * `on-arrival`: the fact is read once, while its command waits for its turn, and never gets the state.
   */
  timing: 'with-state' | 'state-optional' | 'on-arrival';
  read: (asker: Asker<State, Input>, reader: Reader) => Value | Promise<Value>;
}

/** The values that a decision gets for a table of facts. */
export type ValuesOf<Facts> = { [Name in keyof Facts]: Facts[Name] extends Fact<infer Value> ? Value : never };

export function fact<Value, State = unknown, Input = unknown>(
  read: Fact<Value, State, Input>['read'],
  timing: Fact['timing'] = 'with-state',
): Fact<Value, State, Input> {
  return { timing, read };
}

/** A fact about the log itself, which lifecycle finds out and sends along with the command. */
export function suppliedFact<Value>(): Fact<Value, unknown, unknown> {
  return fact(({ id }) => {
    throw new Error(`A command for ${id} came without a fact that lifecycle must supply`);
  });
}

/** The hash of a command's input. A kind stores it to know a repeat, however late the repeat comes. */
export const inputHash = fact(({ input }, reader) => reader.sha256(canonical(input)));

/** For a `catch` around a load. `doctor` names an entity that can't be read, and that entity must not hold up others. */
export function unlessUnreadable(error: unknown): undefined {
  if (isError(error, 'quarantined') || isError(error, 'newer_event')) return undefined;
  throw error;
}

/**
 * The entities that exist. Missing and quarantined ids are left out. An entity that needs a newer release throws,
 * since a replica of that release can read it, and a decision must not take it for absent.
 */
export async function loadAll<State>(reader: Reader, kind: KindRef<State>, ids: readonly string[]): Promise<State[]> {
  const loads = [...new Set(ids)].map((id) => reader.load(kind, id).catch(unless('quarantined')));
  const states = await Promise.all(loads);
  return states.filter((state) => state !== undefined);
}

/** An entity's state, for a query. It throws if there is no such entity. */
export async function loadExisting<State>(reader: Reader, kind: KindRef<State>, id: string): Promise<State> {
  const state = await reader.load(kind, id);
  if (state === undefined) throw notFound(kind.name, id);
  return state;
}
