import { canonical, LIMITS } from '@wakeline/domain';
import { sha256, type Head } from '@wakeline/log';
import { sql, type Kysely } from 'kysely';
import type { HeadRow } from './chains.js';
import type { RowDigests } from './projection.js';

/** A row can be as large as an event, so only this many are fetched at once. */
const ROWS_AT_ONCE = 200;
const BOOKKEEPING = ['checkpoint', 'heads'];

export type EntityRow = { id: string };

/**
 * A number that stands for one row. An entity's digest is the sum over its rows in all of a view's tables, so the order
 * of the rows does not matter. Neither does the order of the keys in a column of JSON, which depends on how events were batched.
 */
export function rowDigest(table: string, row: object): bigint {
  const columns = Object.entries(row).flatMap(([name, value]: [string, unknown]) =>
    value === null || value === undefined ? [] : [[name, parsedIfJson(value)] as const],
  );
  return BigInt(`0x${sha256(canonical([table, Object.fromEntries(columns)])).slice(0, 32)}`);
}

function parsedIfJson(value: unknown): unknown {
  if (typeof value !== 'string' || !value.startsWith('{')) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

export function headDigest({ position, revision, hash }: Head): string {
  return `${position} ${revision} ${hash}`;
}

/** A page of the ends of the chains that a view has read, by subject. A subject that has only strays has none. */
export async function storedHeads(db: Kysely<{ heads: HeadRow }>, after: string): Promise<RowDigests> {
  const heads = await db
    .selectFrom('heads')
    .selectAll()
    .where('subject', '>', after)
    .where('revision', '>', 0)
    .orderBy('subject')
    .limit(LIMITS.pageItems)
    .execute();
  return {
    rows: heads.map((head) => [head.subject, head.quarantine ? 'quarantined' : headDigest(head)]),
    next: heads[LIMITS.pageItems - 1]?.subject ?? null,
  };
}

/** A page of entities' digests, over every column of every table that the schema has. Call it in a transaction. */
export async function storedDigests<Tables>(tx: Kysely<Tables>, schema: string, after: string): Promise<RowDigests> {
  const { rows: ends } = await sql<EntityRow>`
    select id from ${sql.id(schema, 'entities')} where id > ${after}
    order by id offset ${LIMITS.pageItems - 1} limit 1`.execute(tx);
  const next = ends[0]?.id ?? null;
  const inPage = next === null ? sql`id > ${after}` : sql`id > ${after} and id <= ${next}`;
  const sums = new Map<string, bigint>();
  for (const { table, columns } of await tablesOf(tx, schema)) {
    await sql`declare page cursor for select ${sql.raw(columns)} from ${sql.id(schema, table)} where ${inPage}`.execute(
      tx,
    );
    for (;;) {
      const { rows } = await sql<EntityRow>`fetch ${sql.lit(ROWS_AT_ONCE)} from page`.execute(tx);
      for (const row of rows) sums.set(row.id, (sums.get(row.id) ?? 0n) + rowDigest(table, row));
      if (rows.length < ROWS_AT_ONCE) break;
    }
    await sql`close page`.execute(tx);
  }
  // Postgres gives rows in no fixed order, and a report must list its faults the same way each time.
  const inOrder = [...sums].sort(([a], [b]) => (a < b ? -1 : 1));
  return { rows: inOrder.map(([id, sum]) => [id, sum.toString(16)]), next };
}

/** Each table, with a select list that gives its columns as they were inserted: a `tsvector` as its words, with spaces between. */
async function tablesOf<Tables>(tx: Kysely<Tables>, schema: string): Promise<{ table: string; columns: string }[]> {
  const { rows } = await sql<{ table: string; columns: string }>`
    select table_name as table, string_agg(
      case data_type when 'tsvector' then format('array_to_string(tsvector_to_array(%I), '' '') as ', column_name) else '' end
        || quote_ident(column_name),
      ', ') as columns
    from information_schema.columns where table_schema = ${schema} group by table_name`.execute(tx);
  return rows.filter(({ table }) => !BOOKKEEPING.includes(table));
}
