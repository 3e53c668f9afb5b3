// Digests of a view's stored rows. `wakeline verify` compares them with the digests that `ExpectedRows` works out from
// the log.
import { canonical, LIMITS } from '@wakeline/domain';
import { sha256, type Head } from '@wakeline/log';
import { sql, type Kysely, type RawBuilder } from 'kysely';
import type { RowDigests } from '../projection.js';
import type { HeadRow } from '../schema/heads-table.js';

/** A row can be as large as an event, so only this many are fetched at once. */
const MAX_ROWS_PER_FETCH = 200;
const DIGEST_HEX_CHARS = 32;
const BOOKKEEPING_TABLES = ['checkpoint', 'heads'];

/** Any row of a kind's view. It belongs to the entity that `id` names. */
export type RowWithId = { id: string };

interface TableColumns {
  table: string;
  /** A select list that gives the columns as they were inserted: a `tsvector` as its words, with spaces between. */
  columns: string;
}

/**
 * A number that stands for one row. An entity's digest is the sum over its rows in all of a view's tables, so the order
 * of the rows does not matter. Neither does the order of the keys in a column of JSON, which depends on how events were
 * batched.
 */
export function rowDigest(table: string, row: object): bigint {
  const columns = Object.entries(row)
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]) => [name, parseIfJson(value)] as const);
  const hash = sha256(canonical([table, Object.fromEntries(columns)]));
  return BigInt(`0x${hash.slice(0, DIGEST_HEX_CHARS)}`);
}

function parseIfJson(value: unknown): unknown {
  if (typeof value !== 'string' || !value.startsWith('{')) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

/** Stands for the last event of an entity. */
export function headDigest({ position, revision, hash }: Head): string {
  return `${position} ${revision} ${hash}`;
}

/**
 * A page of the last events that a view has applied, by subject. A subject that has only foreign messages is left out.
 */
export async function readHeadDigests(db: Kysely<{ heads: HeadRow }>, after: string): Promise<RowDigests> {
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

/** A page of entities' digests, over every column of every table that the projection has. Call it in a transaction. */
export async function readEntityDigests<Tables>(
  tx: Kysely<Tables>,
  schema: string,
  after: string,
): Promise<RowDigests> {
  const { rows: lastOfPage } = await sql<RowWithId>`
    select id from ${sql.id(schema, 'entities')} where id > ${after}
    order by id offset ${LIMITS.pageItems - 1} limit 1`.execute(tx);
  const next = lastOfPage[0]?.id ?? null;
  const isInPage = next === null ? sql`id > ${after}` : sql`id > ${after} and id <= ${next}`;

  const sums = new Map<string, bigint>();
  for (const { table, columns } of await listProjectionTables(tx, schema)) {
    const query = sql`select ${sql.raw(columns)} from ${sql.id(schema, table)} where ${isInPage}`;
    for await (const rows of fetchInBatches(tx, query)) {
      for (const row of rows) sums.set(row.id, (sums.get(row.id) ?? 0n) + rowDigest(table, row));
    }
  }

  // Postgres gives rows in no fixed order, and a report must list its faults the same way each time.
  const sumsById = [...sums].sort(([a], [b]) => (a < b ? -1 : 1));
  return { rows: sumsById.map(([id, sum]) => [id, sum.toString(16)]), next };
}

async function* fetchInBatches<Tables>(tx: Kysely<Tables>, query: RawBuilder<unknown>): AsyncGenerator<RowWithId[]> {
  await sql`declare page cursor for ${query}`.execute(tx);
  for (;;) {
    const { rows } = await sql<RowWithId>`fetch ${sql.lit(MAX_ROWS_PER_FETCH)} from page`.execute(tx);
    yield rows;
    if (rows.length < MAX_ROWS_PER_FETCH) break;
  }
  await sql`close page`.execute(tx);
}

async function listProjectionTables<Tables>(tx: Kysely<Tables>, schema: string): Promise<TableColumns[]> {
  const { rows } = await sql<TableColumns>`
    select table_name as table, string_agg(
      case data_type when 'tsvector' then format('array_to_string(tsvector_to_array(%I), '' '') as ', column_name) else '' end
        || quote_ident(column_name),
      ', ') as columns
    from information_schema.columns where table_schema = ${schema} group by table_name`.execute(tx);
  return rows.filter(({ table }) => !BOOKKEEPING_TABLES.includes(table));
}
