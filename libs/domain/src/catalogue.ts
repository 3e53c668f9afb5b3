import { allEvents, eventType, quote, WakelineError } from './core/index.js';
import type { Change, CloudEvent, Command, Kind, Query } from './core/index.js';
import * as kinds from './kinds/index.js';
import { findings, identity, viewQueries } from './operations.js';

/** Subjects, routes, OpenAPI, the SDK's types and the CLI's verbs all come from this list. */
export const KINDS: readonly Kind[] = Object.values(kinds);

/** Any of the kinds, with the types of its commands and queries. */
export type KnownKind = (typeof kinds)[keyof typeof kinds];

export const KIND_NAMES: readonly string[] = KINDS.map(({ name }) => name);

/** The kinds whose entities only their owner, admins and workers may see. */
export const KINDS_WITH_OWNERS: readonly string[] = KINDS.filter((kind) => 'ownerOf' in kind).map(({ name }) => name);

export interface QueryEntry extends Query {
  kind: string;
  verb: string;
  /** The whole HTTP route. */
  route: string;
}

export const QUERIES: readonly QueryEntry[] = [
  ...KINDS,
  { name: 'event', plural: 'events', queries: { list: allEvents } },
  { name: 'view', plural: 'views', queries: viewQueries },
  { name: 'finding', plural: 'findings', queries: { list: findings } },
  { name: 'caller', plural: 'caller', queries: { get: identity } },
].flatMap(({ name, plural, queries }) =>
  Object.entries(queries as Record<string, Query>).map(([verb, query]) => ({
    ...query,
    kind: name,
    verb,
    route: `/v1/${plural}${query.path}`,
  })),
);

function unknown(what: 'kind' | 'verb' | 'query', name: string, known: string[]): never {
  const detail = `There is no ${what} ${quote(name)}; ${known.length > 0 ? `choose from ${known.join(', ')}` : 'this kind has none'}`;
  throw new WakelineError('not_found', detail, { reason: `unknown_${what}` });
}

export function findKind(name: string, by: 'name' | 'plural' = 'name'): Kind {
  const names = KINDS.map((kind) => kind[by]);
  return KINDS[names.indexOf(name)] ?? unknown('kind', name, names);
}

export function findCommand(kind: Kind, verb: string): Command {
  const command = Object.hasOwn(kind.commands, verb) ? kind.commands[verb] : undefined;
  return command ?? unknown('verb', verb, Object.keys(kind.commands));
}

const QUERY_NAMES = QUERIES.map(({ kind, verb }) => `${kind}.${verb}`);

/** Finds a query by a name such as `agent.list`. */
export function findQuery(name: string): QueryEntry {
  return QUERIES[QUERY_NAMES.indexOf(name)] ?? unknown('query', name, QUERY_NAMES);
}

const EVENT_TYPES = new Map(
  KINDS.flatMap((kind) =>
    Object.entries(kind.events).map(([name, schema]) => [eventType(kind.name, name), { kind, name, schema }] as const),
  ),
);

/** The types of a kind's events, such as `wakeline.agent.retired.v1`. */
export function eventTypesOf(kind: string): string[] {
  return Object.keys(findKind(kind).events).map((name) => eventType(kind, name));
}

/** The one place where a stored event becomes a change that a fold can take, and so the place to upcast old versions. */
export function readChange(kindName: string, event: CloudEvent): Change | 'unknown_type' | 'invalid' {
  const known = EVENT_TYPES.get(event.type);
  if (!known) return 'unknown_type';
  const { kind, name, schema } = known;
  if (kind.name !== kindName || (kind.opensWith && (name === kind.opensWith) !== (event.revision === 1)))
    return 'invalid';
  const { data } = schema.safeParse(event.data);
  return data ? { name, data } : 'invalid';
}
