import { LIMITS, type Page } from '@wakeline/domain';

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
