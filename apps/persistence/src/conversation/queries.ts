import { blobRefsIn, conversation, LIMITS, notFound, quote, WakelineError } from '@wakeline/domain';
import type { ConversationFilter, ConversationRecord, ConversationSummary, Page } from '@wakeline/domain';
import { hashTag, toPage, type Runner } from '@wakeline/projection';
import { sql } from 'kysely';
import type { ConversationTables } from './projection.js';
import { wordsOf } from './words.js';

const MAX_WORDS = 16;

export interface PartRange {
  id: string;
  limit: number;
  from?: number | undefined;
  cursor?: string | undefined;
  newestFirst?: boolean | undefined;
  minPosition?: number | undefined;
}

function summaryOf({ json }: { json: string }): ConversationSummary {
  return conversation.summarize(JSON.parse(json) as ConversationRecord);
}

function readCursor(cursor: string, shape: RegExp): string[] {
  const [, ...parts] = shape.exec(cursor) ?? [];
  if (parts.length > 0) return parts;
  throw new WakelineError('validation', `cursor ${quote(cursor)} is not one that Wakeline gave for this list`);
}

export class ConversationQueries {
  constructor(private readonly view: Runner<ConversationTables>) {}

  get(id: string, minPosition?: number): Promise<ConversationSummary> {
    return this.view.read(minPosition, async (db) => {
      await this.view.checkEntity(conversation.name, id);
      const summary = summaryOf(
        await db.selectFrom('entities').select('json').where('id', '=', id).executeTakeFirstOrThrow(),
      );
      if (summary.state === 'deleted') throw notFound(conversation.name, id);
      return summary;
    });
  }

  list(filter: ConversationFilter, onlyOwner?: string): Promise<Page<ConversationSummary>> {
    const { search, tag = [], cursor, limit, oldestFirst } = filter;
    const archived = filter.archived ?? (filter.includeArchived ? undefined : false);
    const words = wordsOf(search ?? '').slice(0, MAX_WORDS);
    if (search && words.length === 0) return Promise.resolve({ items: [], next: null });
    return this.view.read(filter.minPosition, async (db) => {
      let query = db.selectFrom('entities').select(['id', 'updated_ms', 'json']).where('state', '<>', 'deleted');
      for (const column of ['state', 'mode', 'pool'] as const)
        if (filter[column] !== undefined) query = query.where(column, '=', filter[column]);
      for (const owner of [filter.owner, onlyOwner])
        if (owner !== undefined) query = query.where('owner', '=', hashTag(owner));
      if (archived !== undefined) query = query.where('archived', '=', archived);
      for (const one of [tag].flat())
        query = query.where('id', 'in', db.selectFrom('tags').select('id').where('tag', '=', hashTag(one)));
      for (const word of words) {
        const said = db
          .selectFrom('messages')
          .select('id')
          .where(sql<boolean>`words @@ ${`${word}:*`}::text::tsquery`);
        query = query.where((where) => where('words', 'like', `% ${word}%`).or('id', 'in', said));
      }
      if (cursor !== undefined) {
        const [ms, id] = readCursor(cursor, /^(-?\d{1,15})\.([\w-]{1,128})$/);
        query = query.where(sql<boolean>`(updated_ms, id) ${sql.raw(oldestFirst ? '>' : '<')} (${ms}::bigint, ${id})`);
      }
      const order = oldestFirst ? 'asc' : 'desc';
      const rows = await query
        .orderBy('updated_ms', order)
        .orderBy('id', order)
        .limit(limit + 1)
        .execute();
      return toPage(rows, limit, summaryOf, ({ updated_ms, id }) => `${updated_ms}.${id}`);
    });
  }

  /** A page of messages or turns. Blobs count toward its size, since the gateway puts their text in. */
  parts(table: 'messages' | 'turns', range: PartRange): Promise<Page<object>> {
    const { id, limit, cursor, newestFirst } = range;
    const from = cursor === undefined ? range.from : Number(readCursor(cursor, /^(\d{1,15})$/)[0]);
    return this.view.read(range.minPosition, async (db) => {
      await this.view.checkEntity(conversation.name, id);
      const direction = newestFirst ? 'desc' : 'asc';
      const order = sql.raw(direction);
      let keys = db.selectFrom(table).select(['key', 'json']).where('id', '=', id);
      if (from !== undefined) keys = keys.where('key', newestFirst ? '<=' : '>=', from);
      // The sum keeps a thousand long messages from being fetched for a page that has room for one.
      const { rows } = await sql<{ key: number; json: string }>`
        select key, json from (
          select *, sum(octet_length(json)) over (order by key ${order} rows between unbounded preceding and 1 preceding) as before
          from (${keys.orderBy('key', direction).limit(limit + 2)}) as some_rows) as summed
        where coalesce(before, 0) <= ${LIMITS.messageBytes} order by key ${order}`.execute(db);
      const sized = rows.map((row) => ({ ...row, moreBytes: blobBytesOf(row.json) }));
      const step = newestFirst ? -1 : 1;
      return toPage(
        sized,
        limit,
        ({ json }) => JSON.parse(json) as object,
        ({ key }) => String(key + step),
      );
    });
  }

  spent(owner: string, day: string, minPosition: number): Promise<{ tokens: number }> {
    return this.view.read(minPosition, (db) =>
      db
        .selectFrom('entities')
        .select(sql<number>`coalesce(sum(day_tokens), 0)::bigint`.as('tokens'))
        .where('owner', '=', hashTag(owner))
        .where('day', '=', day)
        .executeTakeFirstOrThrow(),
    );
  }
}

function blobBytesOf(json: string): number {
  return json.includes('"digest"') ? blobRefsIn(JSON.parse(json)).reduce((sum, { bytes }) => sum + bytes, 0) : 0;
}
