/** Whether one caller may see one entity, of a kind that the caller may read. */
export type Visibility = (kind: string, id: string) => Promise<boolean>;

export const EVERYTHING: Visibility = () => Promise.resolve(true);

const ROWS_AT_ONCE = 200;

/**
 * Reads rows until `count` of them are visible, or none is left. So a page is never short because of hidden rows,
 * and its cursor never names one.
 */
export async function readVisible<Row>(
  count: number,
  read: (after: Row | undefined, limit: number) => Promise<Row[]>,
  isVisible: (row: Row) => Promise<boolean>,
): Promise<Row[]> {
  const visible: Row[] = [];
  let after: Row | undefined;
  while (visible.length < count) {
    const limit = after === undefined ? count : ROWS_AT_ONCE;
    const rows = await read(after, limit);
    const verdicts = await Promise.all(rows.map(isVisible));
    visible.push(...rows.filter((_, index) => verdicts[index]));
    if (rows.length < limit) break;
    after = rows.at(-1);
  }
  return visible.slice(0, count);
}
