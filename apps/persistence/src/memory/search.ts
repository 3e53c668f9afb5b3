import { memory, similarity, type MemoryFilter, type MemorySummary, type Page } from '@wakeline/domain';
import { summaryOf, anyOf, byTime, hashTag, readCursor, toPage } from '@wakeline/projection';
import { sql, type Kysely, type RawBuilder, type SelectQueryBuilder } from 'kysely';
import { wordsOf } from '../words.js';
import { STEMS, type MemoryTables } from './projection.js';

const MAX_WORDS = 64;
/** Of each way to search. Vectors are compared here, so that plain Postgres serves. */
const CANDIDATES = 2000;
const LEAST_SIMILARITY = 0.25;
/** The usual constant of reciprocal rank fusion. */
const FUSION = 60;

type Memories = SelectQueryBuilder<MemoryTables, 'entities', { id: string }>;

export async function listMemories(db: Kysely<MemoryTables>, filter: MemoryFilter): Promise<Page<MemorySummary>> {
  const { search, vector, cursor, limit } = filter;
  let query = db.selectFrom('entities').select('id').where('agent', '<>', '');
  for (const column of ['agent', 'key', 'run'] as const)
    if (filter[column] !== undefined) query = query.where(column, '=', filter[column]);
  if (filter.current)
    query = query.where(
      filter.agent === undefined || filter.key !== undefined ? hasNoLater(db) : isNewest(db, filter.agent),
    );
  if (search === undefined && !vector) return byTime(query.select('json'), 'created_ms', filter, summaryOf(memory));

  const first = cursor === undefined ? 0 : Number(readCursor(cursor, /^(\d{1,6})$/)[0]);
  const ids = fuse([await byWords(query, search ?? ''), await byMeaning(query, filter)]).slice(
    first,
    first + limit + 1,
  );
  const rows = await db.selectFrom('entities').select(['id', 'json']).where('id', '=', anyOf(ids)).execute();
  rows.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
  return toPage(rows, limit, summaryOf(memory), ({ id }) => String(first + ids.indexOf(id) + 1));
}

function hasNoLater(db: Kysely<MemoryTables>): RawBuilder<boolean> {
  const later = db
    .selectFrom('entities as later')
    .select('later.id')
    .where(sql<boolean>`(later.agent, later.key) = (entities.agent, entities.key)`)
    .where(sql<boolean>`(later.created_ms, later.id) > (entities.created_ms, entities.id)`);
  return sql`not exists ${later}`;
}

/** The same for one agent. It steps through the index from key to key, however many memories each has had. */
function isNewest(db: Kysely<MemoryTables>, agent: string): RawBuilder<boolean> {
  const last = db
    .selectFrom('entities')
    .select(['key', 'id'])
    .where('agent', '=', agent)
    .orderBy(sql`key desc, created_ms desc, id desc`)
    .limit(1);
  return sql`(key is null or id = any(array(
    with recursive newest as (
      ${last.where('key', 'is not', null)}
      union all select next.* from newest, lateral ${last.where(sql<boolean>`key < newest.key`)} next)
    select id from newest)))`;
}

async function byWords(query: Memories, search: string): Promise<string[]> {
  const words = wordsOf(search).slice(0, MAX_WORDS).join(' ');
  if (!words) return [];
  const any = sql`replace(plainto_tsquery('english', ${words}::text)::text, ' & ', ' | ')::tsquery`;
  const rows = await query
    .where(sql<boolean>`${sql.raw(STEMS)} @@ ${any}`)
    .orderBy(sql`ts_rank(${sql.raw(STEMS)}, ${any})`, 'desc')
    .orderBy('created_ms', 'desc')
    .orderBy('id')
    .limit(CANDIDATES)
    .execute();
  return rows.map(({ id }) => id);
}

async function byMeaning(query: Memories, { vector, embeddingModel = '' }: MemoryFilter): Promise<string[]> {
  if (!vector) return [];
  const embedded = query.select('vector').where('model', '=', hashTag(embeddingModel));
  const rows = await embedded.orderBy('created_ms', 'desc').orderBy('id').limit(CANDIDATES).execute();
  return rows
    .map((row) => ({ id: row.id, nearness: similarity(vector, row.vector ?? '') }))
    .filter(({ nearness }) => nearness >= LEAST_SIMILARITY)
    .sort((a, b) => b.nearness - a.nearness)
    .map(({ id }) => id);
}

/** One order from several, in which what they agree on comes first. */
function fuse(rankings: string[][]): string[] {
  const scores = new Map<string, number>();
  for (const ranking of rankings)
    for (const [rank, id] of ranking.entries()) scores.set(id, (scores.get(id) ?? 0) + 1 / (FUSION + rank));
  return [...scores].sort(([, a], [, b]) => b - a).map(([id]) => id);
}
