import { findKind, type CloudEvent, type EventFilter, type HistoryItem, type Page } from '@wakeline/domain';
import { fromCursor, toCursor, type Log } from '@wakeline/log';
import { toPage, type Runner } from '@wakeline/projection';
import type { AuditTables } from './projection.js';

export async function history(view: Runner<AuditTables>, log: Log, filter: EventFilter): Promise<Page<HistoryItem>> {
  const { kind, id, type, after, newestFirst, limit } = filter;
  const from = filter.cursor === undefined ? undefined : await fromCursor(log, filter.cursor, 'cursor');
  return view.read(filter.minPosition, async (db) => {
    let query = db.selectFrom('events').select(['position', 'json']);
    if (kind !== undefined) query = query.where('kind', '=', findKind(kind).name);
    if (id !== undefined) query = query.where('id', '=', id);
    if (type !== undefined) query = query.where('type', '=', type);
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
