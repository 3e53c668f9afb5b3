/**
 * Checks whether one caller may see an entity of a kind that the caller may read. Other owners' entities are hidden.
 */
export type Visibility = (kind: string, id: string) => Promise<boolean>;

/** The visibility of a caller who may see every owner's entities. */
export const EVERYTHING: Visibility = () => Promise.resolve(true);

/** How many rows are read at once after the first read has found hidden rows. */
const REFILL_BATCH_ROWS = 200;

/**
 * Reads rows until `count` visible rows are found, or no row is left. So hidden rows never make a page short,
 * and a page's cursor never reveals a hidden row.
 */
export async function readVisible<Row>(
  count: number,
  readRows: (after: Row | undefined, limit: number) => Promise<Row[]>,
  isVisible: (row: Row) => Promise<boolean>,
): Promise<Row[]> {
  const visibleRows: Row[] = [];
  let lastRowRead: Row | undefined;
  while (visibleRows.length < count) {
    const limit = lastRowRead === undefined ? count : REFILL_BATCH_ROWS;
    const rows = await readRows(lastRowRead, limit);
    const isRowVisible = await Promise.all(rows.map(isVisible));
    visibleRows.push(...rows.filter((_, index) => isRowVisible[index]));

    if (rows.length < limit) break;
    lastRowRead = rows.at(-1);
  }
  return visibleRows.slice(0, count);
}
