import { auditTrailQuery, eventType, quote, WakelineError } from './core/index.js';
import type { Change, CloudEvent, Command, Kind, Query, RetentionSupport } from './core/index.js';
import { spendQuery } from './kinds/call/queries.js';
import * as kinds from './kinds/index.js';
import { findingsQuery, identityQuery, viewQueries } from './operations.js';
import { storageQuery } from './storage-usage.js';

/**
 * The catalogue: every kind of entity, with its commands and queries.
 * NATS subjects, HTTP routes, OpenAPI, the SDK's types and the CLI's verbs are all generated from this list.
 */
export const KINDS: readonly Kind[] = Object.values(kinds);

/** The union of all kinds. Unlike `Kind`, it keeps the exact types of each kind's commands and queries. */
export type KnownKind = (typeof kinds)[keyof typeof kinds];

/** The name of every kind, such as `agent` and `run`. */
export const KIND_NAMES: readonly string[] = KINDS.map(({ name }) => name);

/** The kinds whose entities only their owner, admins and workers may see. */
export const KINDS_WITH_OWNERS: readonly string[] = KINDS.filter((kind) => 'ownerOf' in kind).map(({ name }) => name);

/** The kinds that a retention rule can erase. The entities of a private kind have an owner. */
export const KINDS_WITH_RETENTION: RetentionSupport['kinds'] = KINDS.flatMap((kind) =>
  kind.erasure?.retention ? { name: kind.name, isPrivate: KINDS_WITH_OWNERS.includes(kind.name) } : [],
);

/** A query together with its place in the API. */
export interface QueryEntry extends Query {
  kind: string;
  verb: string;
  /** The whole HTTP route, such as `/v1/agents/{id}`. */
  route: string;
}

type QueryGroup = Pick<Kind, 'name' | 'plural' | 'queries'>;

/** The queries that belong to no kind of entity. The API presents each group as if it were a kind. */
const OTHER_QUERY_GROUPS: QueryGroup[] = [
  { name: 'event', plural: 'events', queries: { list: auditTrailQuery } },
  { name: 'spend', plural: 'spend', queries: { list: spendQuery } },
  { name: 'view', plural: 'views', queries: viewQueries },
  { name: 'finding', plural: 'findings', queries: { list: findingsQuery } },
  { name: 'storage', plural: 'storage', queries: { get: storageQuery } },
  { name: 'caller', plural: 'caller', queries: { get: identityQuery } },
];

/** Every query of the API. */
export const QUERIES: readonly QueryEntry[] = [...KINDS, ...OTHER_QUERY_GROUPS].flatMap(queryEntriesOf);

function queryEntriesOf({ name, plural, queries }: QueryGroup): QueryEntry[] {
  return Object.entries(queries).map(([verb, query]) => ({
    ...query,
    kind: name,
    verb,
    route: `/v1/${plural}${query.path}`,
  }));
}

/** Finds a kind by its name or by its plural. Throws `not_found` if there is no such kind. */
export function findKind(name: string, by: 'name' | 'plural' = 'name'): Kind {
  const names = KINDS.map((kind) => kind[by]);
  return KINDS[names.indexOf(name)] ?? throwUnknownName('kind', name, names);
}

export function findCommand(kind: Kind, verb: string): Command {
  const command = Object.hasOwn(kind.commands, verb) ? kind.commands[verb] : undefined;
  return command ?? throwUnknownName('verb', verb, Object.keys(kind.commands));
}

const QUERY_NAMES = QUERIES.map(({ kind, verb }) => `${kind}.${verb}`);

/** Finds a query by a name such as `agent.list`. */
export function findQuery(name: string): QueryEntry {
  return QUERIES[QUERY_NAMES.indexOf(name)] ?? throwUnknownName('query', name, QUERY_NAMES);
}

function throwUnknownName(what: 'kind' | 'verb' | 'query', name: string, knownNames: string[]): never {
  const hint = knownNames.length > 0 ? `choose from ${knownNames.join(', ')}` : 'this kind has none';
  throw new WakelineError('not_found', `There is no ${what} ${quote(name)}; ${hint}`, { reason: `unknown_${what}` });
}

/** The types of a kind's events, such as `wakeline.agent.retired.v1`. */
export function eventTypesOf(kind: string): string[] {
  return Object.keys(findKind(kind).events).map((name) => eventType(kind, name));
}

const DECLARATIONS_BY_EVENT_TYPE = new Map(
  KINDS.flatMap((kind) =>
    Object.entries(kind.events).map(([name, schema]) => [eventType(kind.name, name), { kind, name, schema }] as const),
  ),
);

/**
 * Checks a stored event against its kind's declaration, and returns the change that the kind's fold takes.
 * Every stored event is read through this function, so this is the place to upcast old versions of events.
 */
export function readChange(kindName: string, event: CloudEvent): Change | 'unknown_type' | 'invalid' {
  const declaration = DECLARATIONS_BY_EVENT_TYPE.get(event.type);
  if (!declaration) return 'unknown_type';

  const { kind, name, schema } = declaration;
  if (kind.name !== kindName) return 'invalid';

  // A kind's opening event must come first in each history, and nowhere else.
  const isOpeningEvent = name === kind.openingEvent;
  const isFirstInHistory = event.revision === 1;
  if (kind.openingEvent && isOpeningEvent !== isFirstInHistory) return 'invalid';

  const { data } = schema.safeParse(event.data);
  return data ? { name, data } : 'invalid';
}
