import {
  findKind,
  KINDS,
  type CloudEvent,
  type EventFilter,
  type HistoryItem,
  type Page,
  type Scope,
} from '@wakeline/domain';
import { fromCursor, indexable, logReplaced, toCursor, type Log } from '@wakeline/log';
import { toPage, type Runner } from '@wakeline/projection';
import { momentOf } from './past.js';
import { firstAfter, type AuditTables } from './projection.js';

export async function history(
  view: Runner<AuditTables>,
  log: Log,
  filter: EventFilter,
  scope?: Scope,
): Promise<Page<HistoryItem>> {
  const { kind, id, type, caller, correlation, eventId, since, until, after, at, newestFirst, limit } = filter;
  const from = filter.cursor === undefined ? undefined : await fromCursor(log, filter.cursor, 'cursor');
  if (after !== undefined && after > view.position && after > (await log.end())) throw logReplaced('after');
  const through = at === undefined ? undefined : (await momentOf(view, log, { at })).position;
  return view.read(filter.minPosition, async (db) => {
    let query = db.selectFrom('events').select(['position', 'json']);
    if (scope && scope.kinds.length < KINDS.length) query = query.where('kind', 'in', scope.kinds);
    if (scope?.id !== undefined) query = query.where('id', '=', scope.id);
    if (kind !== undefined) query = query.where('kind', '=', findKind(kind).name);
    if (id !== undefined) query = query.where('id', '=', id);
    if (type !== undefined) query = query.where('type', '=', type);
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
    if (from !== undefined) query = query.where('position', newestFirst ? '<' : '>', from);
    const rows = await query
      .orderBy('position', newestFirst ? 'desc' : 'asc')
      .limit(limit + 1)
      .execute();
    return toPage(
      rows,
      limit,
      ({ position, json }) => ({ position, event: JSON.parse(json) as CloudEvent }),
      ({ position }, { event }) => toCursor({ position, eventId: event.id }),
    );
  });
}
