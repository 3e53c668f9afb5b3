import {
  isDeleted,
  notFoundError,
  readChange,
  WakelineError,
  type CloudEvent,
  type Kind,
  type Page,
  type Query,
  type Visibility,
} from '@wakeline/domain';
import { fromIdCursor, toIdCursor, logReplacedError, type Log } from '@wakeline/log';
import { toPage, type ViewRunner } from '@wakeline/projection';
import { sql, type Kysely } from 'kysely';
import { firstAfter, type AuditTables } from './projection.js';

const ROWS_AT_ONCE = 2000;
/** A list whose filter rejects most entities ends its page after this long, so that the query doesn't time out. */
const PAGE_TIMEOUT_MS = 2000;

type IdRange = { only: string } | { after: string };
type EventRow = Pick<AuditTables['events'], 'id' | 'position' | 'json'>;

/** `at` is a position in the log, or a time. */
export interface PastInput {
  at: number | string;
  minPosition?: number | undefined;
}

/** A point in the log's past: the last position that counts, and the time that summaries take as the present. */
export interface Moment {
  position: number;
  nowMs: number;
}

/** Resolves a query's `at`. A time means just before the first event that is later than that time. */
export async function momentOf(
  view: ViewRunner<AuditTables>,
  log: Log,
  { at, minPosition = 0 }: PastInput,
): Promise<Moment> {
  const end = await log.end();
  if (typeof at === 'string') {
    const nowMs = Date.parse(at);
    const later = await view.read(Math.max(end, minPosition), (db) => firstAfter(db, nowMs));
    return { position: later === undefined ? end : later - 1, nowMs: Math.min(nowMs, Date.now()) };
  }
  if (at > end) throw logReplacedError('at', end);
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

/** Rebuilds entities' states as of a position, in the order of their ids, with the same fold that lifecycle uses. */
async function* foldAll(
  db: Kysely<AuditTables>,
  kind: Kind,
  position: number,
  ids: IdRange,
): AsyncGenerator<[id: string, state: unknown]> {
  let current: { id: string; state: unknown } | undefined;
  for await (const rows of eventRows(db, kind, position, ids)) {
    for (const row of rows) {
      if (current && current.id !== row.id) {
        yield [current.id, current.state];
        current = undefined;
      }
      current = { id: row.id, state: foldRow(kind, current?.state, row) };
    }
  }
  if (current) yield [current.id, current.state];
}

/** The events up to a position, in batches, ordered by entity and then by position. */
async function* eventRows(
  db: Kysely<AuditTables>,
  kind: Kind,
  position: number,
  ids: IdRange,
): AsyncGenerator<EventRow[]> {
  let events = db
    .selectFrom('events')
    .select(['id', 'position', 'json'])
    .where('kind', '=', kind.name)
    .where('position', '<=', position);
  if ('only' in ids) events = events.where('id', '=', ids.only);

  // No row is beyond `position`, so this start skips every row of the entity `after`.
  let last = 'only' in ids ? { id: ids.only, position: 0 } : { id: ids.after, position };
  for (;;) {
    const isLater =
      'only' in ids
        ? sql<boolean>`position > ${last.position}`
        : sql<boolean>`(id, position) > (${last.id}, ${last.position})`;
    const rows = await events.where(isLater).orderBy('id').orderBy('position').limit(ROWS_AT_ONCE).execute();
    yield rows;
    if (rows.length < ROWS_AT_ONCE) return;
    last = rows.at(-1) ?? last;
  }
}

function foldRow(kind: Kind, state: unknown, { position, json }: EventRow): unknown {
  const event = JSON.parse(json) as CloudEvent;
  const change = readChange(kind.name, event);
  if (typeof change === 'string') {
    const detail = `The audit trail's row at position ${position} can't be read; run wakeline verify`;
    throw new WakelineError('unavailable', detail);
  }
  return kind.fold(state, change, event);
}

/** One entity's summary, as a `get` would have given it at a moment in the past. */
export function entityAt(
  view: ViewRunner<AuditTables>,
  kind: Kind,
  id: string,
  { position, nowMs }: Moment,
): Promise<object> {
  return view.read(position, async (db) => {
    for await (const [, state] of foldAll(db, kind, position, { only: id })) {
      if (!isDeleted(kind, state)) return kind.summarize(state, nowMs);
    }
    const blank = kind.initialState?.(id);
    if (blank) return kind.summarize(blank, nowMs);
    throw notFoundError(kind.name, `${id} at position ${position}`);
  });
}

/** One page of a kind's `list`, as it would have been at a moment in the past. */
export function listAt(
  view: ViewRunner<AuditTables>,
  kind: Kind,
  query: Query,
  input: { limit: number; cursor?: string; only?: string | undefined; isVisible: Visibility },
  { position, nowMs }: Moment,
): Promise<Page<object>> {
  const deadline = performance.now() + PAGE_TIMEOUT_MS;
  return view.read(position, async (db) => {
    const rows: { id: string; json: string; summary: object }[] = [];
    let stoppedAt: string | undefined;
    const after = fromIdCursor(input.cursor);
    for await (const [id, state] of foldAll(db, kind, position, input.only ? { only: input.only } : { after })) {
      if (id <= after || isDeleted(kind, state)) continue;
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
      ({ id }) => toIdCursor(id),
    );
    return { items, next: next ?? (stoppedAt === undefined ? null : toIdCursor(stoppedAt)) };
  });
}
