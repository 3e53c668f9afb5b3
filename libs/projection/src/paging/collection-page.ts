import { blobBytesIn, LIMITS, type Page } from '@wakeline/domain';
import { sql, type Kysely, type SelectQueryBuilder } from 'kysely';
import type { z } from 'zod';
import type { PartRow } from '../entities/collections.js';
import { readCursor, toPage } from './page.js';

/** A cursor is the key that the next page begins at. */
const KEY_CURSOR = /^(\d{1,15})$/;

type ItemRow = Omit<PartRow, 'id'>;

/** Which page of a collection a caller wants. */
export interface PartRange {
  limit: number;
  /** The key to begin at. A cursor takes its place. */
  from?: number | undefined;
  cursor?: string | undefined;
  newestFirst?: boolean | undefined;
}

/**
 * Reads one page of an entity's collection, such as a conversation's messages. `collection` selects all of its items.
 * If `itemSchema` declares blobs, their size counts toward the page's, because the gateway puts their text into the
 * reply.
 */
export async function partsPage<Tables, Table extends keyof Tables>(
  db: Kysely<Tables>,
  collection: SelectQueryBuilder<Tables, Table, ItemRow>,
  { limit, from, cursor, newestFirst }: PartRange,
  itemSchema?: z.ZodType,
): Promise<Page<object>> {
  const firstKey = cursor === undefined ? from : Number(readCursor(cursor, KEY_CURSOR)[0]);
  const order = sql.raw(newestFirst ? 'desc' : 'asc');
  const comparison = sql.raw(newestFirst ? '<=' : '>=');
  const isInRange = firstKey === undefined ? sql`true` : sql`key ${comparison} ${firstKey}`;

  // `before` is the size of all earlier items. It keeps a thousand long items from being fetched for a page that has
  // room for one.
  const { rows } = await sql<ItemRow>`
    select key, json from (
      select *, sum(octet_length(json)) over (order by key ${order} rows between unbounded preceding and 1 preceding) as before
      from (select * from ${collection} as every where ${isInRange} order by key ${order} limit ${limit + 2}) as some_rows) as summed
    where coalesce(before, 0) <= ${LIMITS.messageBytes} order by key ${order}`.execute(db);

  const sizedRows = rows.map((row) => ({ ...row, blobBytes: itemSchema ? blobBytesOf(itemSchema, row.json) : 0 }));
  const itemOf = ({ json }: ItemRow): object => JSON.parse(json) as object;
  const cursorAfter = ({ key }: ItemRow): string => String(newestFirst ? key - 1 : key + 1);
  return toPage(sizedRows, limit, itemOf, cursorAfter);
}

function blobBytesOf(itemSchema: z.ZodType, json: string): number {
  // Every reference to a blob has this key, so an item without it need not be parsed.
  return json.includes('"digest"') ? blobBytesIn(itemSchema, JSON.parse(json)) : 0;
}
