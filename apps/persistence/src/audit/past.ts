import {
  notFound,
  readChange,
  WakelineError,
  type CloudEvent,
  type Kind,
  type Page,
  type Query,
  type Visibility,
} from '@wakeline/domain';
import { idAfter, idCursor, logReplaced, type Log } from '@wakeline/log';
import { toPage, type Runner } from '@wakeline/projection';
import { sql, type Kysely } from 'kysely';
import { firstAfter, type AuditTables } from './projection.js';

const ROWS_AT_ONCE = 2000;
/** A list that filters most entities out ends its page early, and doesn't time out. */
const PAGE_MS = 2000;

export interface PastInput {
  at: number | string;
  minPosition?: number | undefined;
}

/** The last position that counts, and the time for whatever a summary works out from the clock. */
export interface Moment {
  position: number;
  nowMs: number;
}

export async function momentOf(
  view: Runner<AuditTables>,
  log: Log,
  { at, minPosition = 0 }: PastInput,
): Promise<Moment> {
  const end = await log.end();
  if (typeof at === 'string') {
    const nowMs = Date.parse(at);
    const later = await view.read(Math.max(end, minPosition), (db) => firstAfter(db, nowMs));
    return { position: later === undefined ? end : later - 1, nowMs: Math.min(nowMs, Date.now()) };
  }
  if (at > end) throw logReplaced('at', end);
  const event = await view.read(Math.max(at, minPosition), (db) =>
    db
      .selectFrom('events')
      .select('time_ms')
      .where('position', '<=', at)
      .orderBy('position', 'desc')
      .limit(1)
      .executeTakeFirst(),
  );
  return { position: at, nowMs: event?.time_ms ?? 0 };
}

/** Entities in order of id, each folded from its events up to a position. It is the fold that lifecycle uses. */
async function* foldAll(
  db: Kysely<AuditTables>,
  kind: Kind,
  position: number,
  ids: { only: string } | { after: string },
): AsyncGenerator<[id: string, state: unknown]> {
  let [id, last] = 'only' in ids ? [ids.only, 0] : [ids.after, position];
  let state: unknown;
  let events = db
    .selectFrom('events')
    .select(['id', 'position', 'json'])
    .where('kind', '=', kind.name)
    .where('position', '<=', position);
  if ('only' in ids) events = events.where('id', '=', id);
  for (let full = true; full;) {
    const next = 'only' in ids ? sql<boolean>`position > ${last}` : sql<boolean>`(id, position) > (${id}, ${last})`;
    const rows = await events.where(next).orderBy('id').orderBy('position').limit(ROWS_AT_ONCE).execute();
    for (const row of rows) {
      if (row.id !== id && state !== undefined) yield [id, state];
      const event = JSON.parse(row.json) as CloudEvent;
      const change = readChange(kind.name, event);
      if (typeof change === 'string')
        throw new WakelineError(
          'unavailable',
          `The audit trail's row at position ${row.position} can't be read; run wakeline verify`,
        );
      state = kind.fold(row.id === id ? state : undefined, change, event);
      [id, last] = [row.id, row.position];
    }
    full = rows.length === ROWS_AT_ONCE;
  }
  if (state !== undefined) yield [id, state];
}

export function entityAt(
  view: Runner<AuditTables>,
  kind: Kind,
  id: string,
  { position, nowMs }: Moment,
): Promise<object> {
  return view.read(position, async (db) => {
    for await (const [, state] of foldAll(db, kind, position, { only: id })) return kind.summarize(state, nowMs);
    const blank = kind.blank?.(id);
    if (blank) return kind.summarize(blank, nowMs);
    throw notFound(kind.name, `${id} at position ${position}`);
  });
}

export function listAt(
  view: Runner<AuditTables>,
  kind: Kind,
  query: Query,
  input: { limit: number; cursor?: string; only?: string | undefined; isVisible: Visibility },
  { position, nowMs }: Moment,
): Promise<Page<object>> {
  const deadline = performance.now() + PAGE_MS;
  return view.read(position, async (db) => {
    const rows: { id: string; json: string; summary: object }[] = [];
    let stoppedAt: string | undefined;
    const after = idAfter(input.cursor);
    for await (const [id, state] of foldAll(db, kind, position, input.only ? { only: input.only } : { after })) {
      if (id <= after) continue;
      const summary = kind.summarize(state, nowMs);
      const matches = query.matches?.(summary, input) ?? true;
      const isLate = performance.now() > deadline;
      // The cursor of a page that ends early names an id, which must be one that the caller may see.
      if ((matches || isLate) && !(await input.isVisible(kind.name, id))) continue;
      if (matches) rows.push({ id, summary, json: JSON.stringify(summary) });
      if (rows.length > input.limit) break;
      if (isLate) {
        stoppedAt = id;
        break;
      }
    }
    const { items, next } = toPage(
      rows,
      input.limit,
      ({ summary }) => summary,
      ({ id }) => idCursor(id),
    );
    return { items, next: next ?? (stoppedAt === undefined ? null : idCursor(stoppedAt)) };
  });
}
