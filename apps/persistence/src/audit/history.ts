import {
  ALL_VISIBLE,
  findKind,
  KINDS,
  KINDS_WITH_OWNERS,
  ORDER_EVENT_TYPES,
  readVisibleRows,
  type CloudEvent,
  type EventFilter,
  type HistoryItem,
  type Page,
  type ReadScope,
} from '@wakeline/domain';
import { fromCursor, toIndexableText, logReplacedError, toCursor, type Log } from '@wakeline/log';
import { toPage, type ViewRunner } from '@wakeline/projection';
import { sql, type Kysely, type RawBuilder, type SelectQueryBuilder } from 'kysely';
import { momentOf } from './past.js';
import { firstAfter, type AuditTables } from './projection.js';

type Row = Pick<AuditTables['events'], 'position' | 'kind' | 'id' | 'json'>;
type EventQuery = SelectQueryBuilder<AuditTables, 'events', Row>;

/** One page of the audit trail: the events that match a filter, and that the caller may see. */
export async function readHistoryPage(
  view: ViewRunner<AuditTables>,
  log: Log,
  filter: EventFilter,
  scope?: ReadScope,
  isVisible = ALL_VISIBLE,
): Promise<Page<HistoryItem>> {
  const { since, after, at, newestFirst, limit } = filter;
  const cursorPosition = filter.cursor === undefined ? undefined : await fromCursor(log, filter.cursor, 'cursor');
  if (after !== undefined && after > view.position && after > (await log.end())) throw logReplacedError('after');
  const moment = at === undefined ? undefined : await momentOf(view, log, { at });

  return view.read(filter.minPosition, async (db) => {
    let query: EventQuery = db.selectFrom('events').select(['position', 'kind', 'id', 'json']);
    if (scope) query = withinScope(db, query, scope);
    query = matchingFields(query, filter);
    if (since !== undefined) {
      // The times have no index, so the first position that is late enough bounds the scan.
      const first = await firstAfter(db, Date.parse(since) - 1);
      if (first === undefined) return { items: [], next: null };
      query = query.where('position', '>=', first).where('time_ms', '>=', Date.parse(since));
    }
    if (moment) query = query.where('position', '<=', moment.position);
    if (after !== undefined) query = query.where('position', '>', after);

    const readAfter = (last: Row | undefined, count: number): Promise<Row[]> => {
      const bound = last?.position ?? cursorPosition;
      const rest = bound === undefined ? query : query.where('position', newestFirst ? '<' : '>', bound);
      return rest
        .orderBy('position', newestFirst ? 'desc' : 'asc')
        .limit(count)
        .execute();
    };
    const rows = await readVisibleRows(limit + 1, readAfter, (row) => isVisible(row.kind, row.id));
    return toPage(
      rows,
      limit,
      ({ position, json }) => ({ position, event: JSON.parse(json) as CloudEvent }),
      ({ position }, { event }) => toCursor({ position, eventId: event.id }),
    );
  });
}

function matchingFields(query: EventQuery, filter: EventFilter): EventQuery {
  const { kind, id, type, order, caller, correlation, eventId, until } = filter;
  if (kind !== undefined) query = query.where('kind', '=', findKind(kind).name);
  if (id !== undefined) query = query.where('id', '=', id);
  if (type !== undefined) query = query.where('type', '=', type);
  // Inside a JSON string every quote is escaped, so only the field itself can match.
  if (order !== undefined) {
    query = query.where('type', 'in', ORDER_EVENT_TYPES).where('json', 'like', `%"order":"${order}"%`);
  }
  if (caller !== undefined) query = query.where('caller', '=', toIndexableText(caller));
  if (correlation !== undefined) query = query.where('correlation', '=', toIndexableText(correlation));
  if (eventId !== undefined) query = query.where('event_id', '=', toIndexableText(eventId));
  if (until !== undefined) query = query.where('time_ms', '<=', Date.parse(until));
  return query;
}

/** Keeps only the events that the caller's role and owner allow it to see. */
function withinScope(db: Kysely<AuditTables>, query: EventQuery, { kinds, id, owner }: ReadScope): EventQuery {
  if (kinds.length < KINDS.length) query = query.where('kind', 'in', kinds);
  if (id !== undefined) query = query.where('id', '=', id);
  if (owner === undefined) return query;
  return query.where(isNotOthersAgent(db, owner)).where(isNotOthersEntity(db, owner));
}

/**
 * Leaves out the agents whose registration names another owner. The few registrations that name only a conversation are
 * left to `isVisible`, which checks the rows one by one.
 */
function isNotOthersAgent(db: Kysely<AuditTables>, owner: string): RawBuilder<boolean> {
  const registration = db
    .selectFrom('events as registration')
    .select('registration.id')
    .where(sql<boolean>`registration.kind = 'agent' and registration.owner <> ''`)
    .where('registration.owner', '<>', toIndexableText(owner))
    .where(sql<boolean>`(registration.kind, registration.id) = (events.kind, events.id)`);
  return sql<boolean>`not exists ${registration}`;
}

/**
 * Leaves out other owners' entities. An entity's first remaining event names its owner, even if that is the tombstone.
 */
function isNotOthersEntity(db: Kysely<AuditTables>, owner: string): RawBuilder<boolean> {
  const ownerOfEntity = db
    .selectFrom('events as opening')
    .select('opening.owner')
    .where(sql<boolean>`(opening.kind, opening.id) = (events.kind, events.id)`)
    .orderBy('opening.position')
    .limit(1);
  return sql<boolean>`(events.kind not in (${sql.join(KINDS_WITH_OWNERS)}) or ${ownerOfEntity} = ${toIndexableText(owner)})`;
}
