import {
  EVERYTHING,
  findKind,
  KINDS,
  KINDS_WITH_OWNERS,
  ORDER_TYPES,
  readVisible,
  type CloudEvent,
  type EventFilter,
  type HistoryItem,
  type Page,
  type Scope,
} from '@wakeline/domain';
import { fromCursor, indexable, logReplaced, toCursor, type Log } from '@wakeline/log';
import { toPage, type Runner } from '@wakeline/projection';
import { sql, type Kysely, type RawBuilder } from 'kysely';
import { momentOf } from './past.js';
import { firstAfter, type AuditTables } from './projection.js';

type Row = Pick<AuditTables['events'], 'position' | 'kind' | 'id' | 'json'>;

/** Leaves out the agents whose registration names another owner. The few that name only a conversation are checked one by one. */
function notOfOthersAgents(db: Kysely<AuditTables>, owner: string): RawBuilder<boolean> {
  const registration = db
    .selectFrom('events as registration')
    .select('registration.id')
    .where(sql<boolean>`registration.kind = 'agent' and registration.owner <> ''`)
    .where('registration.owner', '<>', indexable(owner))
    .where(sql<boolean>`(registration.kind, registration.id) = (events.kind, events.id)`);
  return sql<boolean>`not exists ${registration}`;
}

/** Leaves out other owners' entities. The first event that is left of an entity names its owner, even the tombstone. */
function notOfOthersEntities(db: Kysely<AuditTables>, owner: string): RawBuilder<boolean> {
  const ownerOfEntity = db
    .selectFrom('events as opening')
    .select('opening.owner')
    .where(sql<boolean>`(opening.kind, opening.id) = (events.kind, events.id)`)
    .orderBy('opening.position')
    .limit(1);
  return sql<boolean>`(events.kind not in (${sql.join(KINDS_WITH_OWNERS)}) or ${ownerOfEntity} = ${indexable(owner)})`;
}

export async function history(
  view: Runner<AuditTables>,
  log: Log,
  filter: EventFilter,
  scope?: Scope,
  isVisible = EVERYTHING,
): Promise<Page<HistoryItem>> {
  const { kind, id, type, caller, correlation, eventId, since, until, after, at, newestFirst, limit } = filter;
  const from = filter.cursor === undefined ? undefined : await fromCursor(log, filter.cursor, 'cursor');
  if (after !== undefined && after > view.position && after > (await log.end())) throw logReplaced('after');
  const through = at === undefined ? undefined : (await momentOf(view, log, { at })).position;
  return view.read(filter.minPosition, async (db) => {
    let query = db.selectFrom('events').select(['position', 'kind', 'id', 'json']);
    if (scope && scope.kinds.length < KINDS.length) query = query.where('kind', 'in', scope.kinds);
    if (scope?.id !== undefined) query = query.where('id', '=', scope.id);
    if (scope?.owner !== undefined)
      query = query.where(notOfOthersAgents(db, scope.owner)).where(notOfOthersEntities(db, scope.owner));
    if (kind !== undefined) query = query.where('kind', '=', findKind(kind).name);
    if (id !== undefined) query = query.where('id', '=', id);
    if (type !== undefined) query = query.where('type', '=', type);
    // Inside a JSON string every quote is escaped, so only the field itself can match.
    if (filter.order !== undefined)
      query = query.where('type', 'in', ORDER_TYPES).where('json', 'like', `%"order":"${filter.order}"%`);
    if (caller !== undefined) query = query.where('caller', '=', indexable(caller));
    if (correlation !== undefined) query = query.where('correlation', '=', indexable(correlation));
    if (eventId !== undefined) query = query.where('event_id', '=', indexable(eventId));
    if (until !== undefined) query = query.where('time_ms', '<=', Date.parse(until));
    if (since !== undefined) {
      const first = await firstAfter(db, Date.parse(since) - 1);
      if (first === undefined) return { items: [], next: null };
      query = query.where('position', '>=', first).where('time_ms', '>=', Date.parse(since));
    }
    if (through !== undefined) query = query.where('position', '<=', through);
    if (after !== undefined) query = query.where('position', '>', after);
    const read = (last: Row | undefined, count: number): Promise<Row[]> => {
      const bound = last?.position ?? from;
      const rest = bound === undefined ? query : query.where('position', newestFirst ? '<' : '>', bound);
      return rest
        .orderBy('position', newestFirst ? 'desc' : 'asc')
        .limit(count)
        .execute();
    };
    const rows = await readVisible(limit + 1, read, (row) => isVisible(row.kind, row.id));
    return toPage(
      rows,
      limit,
      ({ position, json }) => ({ position, event: JSON.parse(json) as CloudEvent }),
      ({ position }, { event }) => toCursor({ position, eventId: event.id }),
    );
  });
}
