import { call, mayHaveOwner, toUsd } from '@wakeline/domain';
import type { Amount, CallFilter, CallSelector, CallSummary, Page, SpendRow, spendQuery } from '@wakeline/domain';
import { parseCursor, readPageByTime, summarizerOf, toHashedKey, toPage, type ViewRunner } from '@wakeline/projection';
import { sql, type Kysely, type RawBuilder, type SelectQueryBuilder } from 'kysely';
import type { z } from 'zod';
import { labelTag, runTag, type CallTables } from './projection.js';

type Calls = SelectQueryBuilder<CallTables, 'entities', object>;
type SpendInput = z.output<typeof spendQuery.input>;

/** A report's cursor is the number of groups that earlier pages have shown. */
const OFFSET_CURSOR = /^(\d{1,9})$/;

/** The SQL that gives each group's key, as a JSON string. A call counts under each of its labels. */
const GROUP_KEYS: Record<SpendInput['by'], RawBuilder<string>> = {
  agent: sql`to_json(agent_group)::text`,
  model: sql`model`,
  owner: sql`owner`,
  run: sql`to_json(run)::text`,
  label: sql`json_array_elements_text((case labels when '[]' then '["\\"\\""]' else labels end)::json)`,
  item: sql`to_json(case item when '' then '' else board || '/' || item end)::text`,
  day: sql`to_json(to_char(to_timestamp(started_ms / 1000) at time zone 'UTC', 'YYYY-MM-DD'))::text`,
};

/** A float holds any sum up to nine million dollars exactly, and the drivers give it as a number. */
function sumOf(expression: string): RawBuilder<number> {
  return sql<number>`coalesce(sum(${sql.raw(expression)}), 0)::float8`;
}

/** The SQL behind the queries on calls. `onlyOwner` is the one owner whose conversations the caller may see. */
export class CallQueries {
  constructor(private readonly view: ViewRunner<CallTables>) {}

  list(input: z.output<typeof call.queries.list.input>, onlyOwner: string | undefined): Promise<Page<CallSummary>> {
    const { outcome, estimated, includeRefused } = input;
    const hiddenOutcomes = includeRefused ? ['deleted', 'withdrawn'] : ['deleted', 'withdrawn', 'refused'];
    return this.view.read(input.minPosition, (db) => {
      let calls = visibleTo(onlyOwner, selectCalls(db, input));
      if (estimated !== undefined) calls = calls.where('estimated', '=', estimated);
      if (outcome) calls = calls.where('outcome', '=', outcome);
      else calls = calls.where((where) => where('outcome', 'is', null).or('outcome', 'not in', hiddenOutcomes));
      return readPageByTime(calls.select(['id', 'json']), 'started_ms', input, summarizerOf(call));
    });
  }

  /** The totals count every owner's conversations, unless the filter names one conversation's agent. */
  spend(input: SpendInput, onlyOwner: string | undefined): Promise<Page<SpendRow>> {
    const { by, limit, cursor, agent = '' } = input;
    const offset = cursor === undefined ? 0 : Number(parseCursor(cursor, OFFSET_CURSOR)[0]);
    return this.view.read(input.minPosition, async (db) => {
      const calls = visibleTo(mayHaveOwner(agent) ? onlyOwner : undefined, selectCalls(db, input))
        .where('was_sent', '=', true)
        .select(['nano_usd', 'input_tokens', 'output_tokens', 'unconfirmed_nano_usd', 'unpriced'])
        .select(GROUP_KEYS[by].as('key'));
      const groups = await db
        .selectFrom(calls.as('calls'))
        .select(['key', sumOf('1').as('calls'), sumOf('nano_usd').as('nanoUsd')])
        .select([sumOf('input_tokens').as('inputTokens'), sumOf('output_tokens').as('outputTokens')])
        .select([sumOf('unconfirmed_nano_usd').as('unconfirmed'), sumOf('unpriced::int').as('unpricedCalls')])
        .groupBy('key')
        .orderBy(by === 'day' ? sql`key` : sql`"nanoUsd" desc, key`)
        .offset(offset)
        .limit(limit + 1)
        .execute();

      const rows = groups.map(({ key, nanoUsd, unconfirmed, ...counts }, index) => {
        const row = {
          key: JSON.parse(key) as string,
          costUsd: toUsd(nanoUsd),
          ...counts,
          unconfirmedUsd: toUsd(unconfirmed),
        };
        return { row, json: JSON.stringify(row), nextOffset: offset + index + 1 };
      });
      return toPage(
        rows,
        limit,
        ({ row }) => row,
        ({ nextOffset }) => String(nextOffset),
      );
    });
  }

  /** What a new budget starts from. `period` is the beginning of a UTC time, or empty for all time. */
  spentIn(period: string, selector: CallSelector, minPosition: number): Promise<Amount> {
    const since = period ? new Date(period).toISOString() : undefined;
    return this.view.read(minPosition, (db) =>
      selectCalls(db, { ...selector, since })
        .select(sumOf('nano_usd + unconfirmed_nano_usd').as('nanoUsd'))
        .select(sumOf('input_tokens + output_tokens + unconfirmed_tokens').as('tokens'))
        .executeTakeFirstOrThrow(),
    );
  }

  /** The cost in dollars of each of these items of a board that has had a call. */
  async costsOfItems(board: string, items: string[]): Promise<Map<string, number>> {
    if (items.length === 0) return new Map();
    const rows = await this.view.read(undefined, (db) =>
      selectCalls(db, { board })
        .where('item', 'in', items)
        .select(['item', sumOf('nano_usd').as('nanoUsd')])
        .groupBy('item')
        .execute(),
    );
    return new Map(rows.map(({ item, nanoUsd }) => [item, toUsd(nanoUsd)]));
  }
}

function selectCalls(db: Kysely<CallTables>, filter: Partial<CallFilter>): Calls {
  const { label, run, since, until } = filter;
  let calls: Calls = db.selectFrom('entities');
  for (const column of ['agent', 'board', 'item'] as const) {
    if (filter[column] !== undefined) calls = calls.where(column, '=', filter[column]);
  }
  for (const column of ['owner', 'model'] as const) {
    if (filter[column] !== undefined) calls = calls.where(column, '=', JSON.stringify(filter[column]));
  }
  for (const tag of [label && labelTag(label), run && runTag(run)]) {
    if (tag) calls = calls.where('id', 'in', db.selectFrom('tags').select('id').where('tag', '=', toHashedKey(tag)));
  }
  if (since !== undefined) calls = calls.where('started_ms', '>=', Date.parse(since));
  if (until !== undefined) calls = calls.where('started_ms', '<=', Date.parse(until));
  return calls;
}

function visibleTo(onlyOwner: string | undefined, calls: Calls): Calls {
  if (onlyOwner === undefined) return calls;
  return calls.where((where) => where('private', '=', false).or('owner', '=', JSON.stringify(onlyOwner)));
}
