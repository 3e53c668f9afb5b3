import { LIMITS, type Page } from '@wakeline/domain';
import { badCursorError } from '@wakeline/log';
import { sql, type SelectQueryBuilder } from 'kysely';

/** A page must fit one NATS message, with room to spare for the rest of the reply. */
const MAX_PAGE_BYTES = LIMITS.messageBytes - 16 * 1024;
/** Room for what an item has besides its stored JSON. */
const ITEM_OVERHEAD_BYTES = 64;
/** `<time in ms>.<id>` of the last entity of the previous page. */
const TIME_CURSOR = /^(-?\d{1,15})\.([\w-]{1,128})$/;

/**
 * Turns the rows of a view's query into one page of a list. The page has at most `limit` items and fits one NATS
 * message, but always has the first row. Pass up to `limit + 1` rows, since a row that is left over shows that there is
 * a next page. `cursorOf` gives the cursor that continues after a row.
 */
export function toPage<Row extends { json: string; blobBytes?: number }, Item>(
  rows: readonly Row[],
  limit: number,
  itemOf: (row: Row) => Item,
  cursorOf: (row: Row, item: Item) => string,
): Page<Item> {
  const items: Item[] = [];
  let bytes = 0;
  for (const row of rows) {
    bytes += Buffer.byteLength(row.json) + (row.blobBytes ?? 0) + ITEM_OVERHEAD_BYTES;
    const isFull = items.length === limit || bytes > MAX_PAGE_BYTES;
    const lastRow = rows[items.length - 1];
    const lastItem = items.at(-1);
    if (isFull && lastRow && lastItem) return { items, next: cursorOf(lastRow, lastItem) };
    items.push(itemOf(row));
  }
  return { items, next: null };
}

/**
 * Returns the groups that the pattern captures in a cursor. It throws a validation error if the cursor does not match.
 */
export function readCursor(cursor: string, pattern: RegExp): string[] {
  const [, ...groups] = pattern.exec(cursor) ?? [];
  if (groups.length === 0) throw badCursorError('cursor', cursor);
  return groups;
}

/**
 * Reads a page of entities in the order of a column of times, and then of their ids. By default the newest come first.
 */
export async function byTime<Tables, Table extends keyof Tables, Item>(
  query: SelectQueryBuilder<Tables, Table, { id: string; json: string }>,
  timeColumn: string,
  { cursor, limit, oldestFirst }: { cursor?: string | undefined; limit: number; oldestFirst?: boolean | undefined },
  itemOf: (row: { json: string }) => Item,
): Promise<Page<Item>> {
  const time = sql.ref<number>(timeColumn);
  const order = oldestFirst ? 'asc' : 'desc';

  let remaining = query;
  if (cursor !== undefined) {
    const [cursorMs, cursorId] = readCursor(cursor, TIME_CURSOR);
    const comparison = sql.raw(oldestFirst ? '>' : '<');
    remaining = query.where(sql<boolean>`(${time}, id) ${comparison} (${cursorMs}::bigint, ${cursorId})`);
  }

  const rows = await remaining
    .select(time.as('ms'))
    .orderBy(time, order)
    .orderBy(sql`id`, order)
    .limit(limit + 1)
    .execute();
  return toPage(rows as { id: string; json: string; ms: number }[], limit, itemOf, (row) => `${row.ms}.${row.id}`);
}
