import { LIMITS, type Page } from '@wakeline/domain';
import { badCursor } from '@wakeline/log';
import { sql, type SelectQueryBuilder } from 'kysely';

const BUDGET_BYTES = LIMITS.messageBytes - 16 * 1024;
/** Room for what an item has besides its stored JSON. */
const ITEM_OVERHEAD_BYTES = 64;

/** Makes a page that fits one NATS message, from up to `limit + 1` rows. */
export function toPage<Row extends { json: string; moreBytes?: number }, Item>(
  rows: readonly Row[],
  limit: number,
  itemOf: (row: Row) => Item,
  cursorOf: (row: Row, item: Item) => string,
): Page<Item> {
  const items: Item[] = [];
  let bytes = 0;
  for (const row of rows) {
    bytes += Buffer.byteLength(row.json) + (row.moreBytes ?? 0) + ITEM_OVERHEAD_BYTES;
    const [lastRow, lastItem] = [rows[items.length - 1], items.at(-1)];
    if (lastRow && lastItem && (items.length === limit || bytes > BUDGET_BYTES)) {
      return { items, next: cursorOf(lastRow, lastItem) };
    }
    items.push(itemOf(row));
  }
  return { items, next: null };
}

export function readCursor(cursor: string, shape: RegExp): string[] {
  const [, ...parts] = shape.exec(cursor) ?? [];
  if (parts.length > 0) return parts;
  throw badCursor('cursor', cursor);
}

/** A page of entities in the order of a column of times, the newest first unless told. */
export async function byTime<Tables, Table extends keyof Tables, Item>(
  query: SelectQueryBuilder<Tables, Table, { id: string; json: string }>,
  column: string,
  { cursor, limit, oldestFirst }: { cursor?: string | undefined; limit: number; oldestFirst?: boolean | undefined },
  itemOf: (row: { json: string }) => Item,
): Promise<Page<Item>> {
  const [time, order] = [sql.ref<number>(column), oldestFirst ? 'asc' : 'desc'] as const;
  const [ms, id] = cursor === undefined ? [] : readCursor(cursor, /^(-?\d{1,15})\.([\w-]{1,128})$/);
  const beyond = sql<boolean>`(${time}, id) ${sql.raw(oldestFirst ? '>' : '<')} (${ms}::bigint, ${id})`;
  const rows = await (id ? query.where(beyond) : query)
    .select(time.as('ms'))
    .orderBy(time, order)
    .orderBy(sql`id`, order)
    .limit(limit + 1)
    .execute();
  return toPage(rows as { id: string; json: string; ms: number }[], limit, itemOf, (row) => `${row.ms}.${row.id}`);
}
