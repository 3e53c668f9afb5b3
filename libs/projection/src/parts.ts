import { blobBytesIn, LIMITS, type Page } from '@wakeline/domain';
import { sql, type Kysely, type SelectQueryBuilder } from 'kysely';
import type { z } from 'zod';
import { readCursor, toPage } from './page.js';
import type { KindProjection, Projection, Work } from './projection.js';
import type { RowWriter } from './writer.js';

/** One item of an entity's collection, as a view keeps it. */
export interface PartRow {
  id: string;
  key: number;
  json: string;
}

export interface PartRange {
  limit: number;
  from?: number | undefined;
  cursor?: string | undefined;
  newestFirst?: boolean | undefined;
}

export interface PartsView<Tables> extends Pick<Projection<Tables>, 'tables' | 'indexes' | 'sqlViews'> {
  apply(tables: RowWriter<Tables>, links: Parameters<Work['apply']>[0]): Promise<void>;
}

/** A view of entities, and beside them the items of their collections. */
export function withParts<Base, Tables extends Base>(
  summaries: KindProjection<Base>,
  parts: PartsView<Tables>,
): KindProjection<Tables> {
  const base = summaries as unknown as KindProjection<Tables>;
  return {
    ...base,
    tables: [...base.tables, ...parts.tables],
    indexes: [...(base.indexes ?? []), ...(parts.indexes ?? [])],
    sqlViews: parts.sqlViews,
    begin(tables, kept) {
      const work = base.begin(tables, kept);
      return { ...work, apply: (links) => work.apply(links).then(() => parts.apply(tables, links)) };
    },
  };
}

/** A page of one collection. The blobs that its items' schema declares count toward its size, since the gateway puts their text in. */
export async function partsPage<Tables, Table extends keyof Tables>(
  db: Kysely<Tables>,
  collection: SelectQueryBuilder<Tables, Table, Omit<PartRow, 'id'>>,
  { limit, cursor, newestFirst, ...range }: PartRange,
  schema?: z.ZodType,
): Promise<Page<object>> {
  const from = cursor === undefined ? range.from : Number(readCursor(cursor, /^(\d{1,15})$/)[0]);
  const order = sql.raw(newestFirst ? 'desc' : 'asc');
  const begun = from === undefined ? sql`true` : sql`key ${sql.raw(newestFirst ? '<=' : '>=')} ${from}`;
  // The sum keeps a thousand long items from being fetched for a page that has room for one.
  const { rows } = await sql<Omit<PartRow, 'id'>>`
    select key, json from (
      select *, sum(octet_length(json)) over (order by key ${order} rows between unbounded preceding and 1 preceding) as before
      from (select * from ${collection} as every where ${begun} order by key ${order} limit ${limit + 2}) as some_rows) as summed
    where coalesce(before, 0) <= ${LIMITS.messageBytes} order by key ${order}`.execute(db);
  return toPage(
    rows.map((row) => ({ ...row, moreBytes: schema ? blobBytesOf(schema, row.json) : 0 })),
    limit,
    ({ json }) => JSON.parse(json) as object,
    ({ key }) => String(key + (newestFirst ? -1 : 1)),
  );
}

function blobBytesOf(schema: z.ZodType, json: string): number {
  return json.includes('"digest"') ? blobBytesIn(schema, JSON.parse(json)) : 0;
}
