import { memory, cosineSimilarity, type MemoryFilter, type MemorySummary, type Page } from '@wakeline/domain';
import { summarizerOf, anyOf, readPageByTime, toHashedKey, parseCursor, toPage } from '@wakeline/projection';
import { sql, type Kysely, type RawBuilder, type SelectQueryBuilder } from 'kysely';
import { wordsOf } from '../words.js';
import { STEMS, type MemoryTables } from './projection.js';

const MAX_SEARCH_WORDS = 64;
/**
 * How many candidates each way of searching considers. Vectors are compared in this process, so Postgres needs no
 * extension.
 */
const MAX_CANDIDATES = 2000;
const MIN_SIMILARITY = 0.25;
/** The usual constant of reciprocal rank fusion. */
const RANK_FUSION_K = 60;

type MemoryQuery = SelectQueryBuilder<MemoryTables, 'entities', { id: string }>;

/** One page of memories, newest first. With a search text or a vector, the best match comes first. */
export async function listMemories(db: Kysely<MemoryTables>, filter: MemoryFilter): Promise<Page<MemorySummary>> {
  const { search, vector, cursor, limit } = filter;
  // A forgotten memory's row has an empty agent.
  let query = db.selectFrom('entities').select('id').where('agent', '<>', '');
  for (const column of ['agent', 'key', 'run'] as const) {
    if (filter[column] !== undefined) query = query.where(column, '=', filter[column]);
  }
  if (filter.current) {
    const { agent, key } = filter;
    query = query.where(agent !== undefined && key === undefined ? isLatestOfKeyFor(db, agent) : isLatestOfKey(db));
  }
  if (search === undefined && !vector) {
    return readPageByTime(query.select('json'), 'created_ms', filter, summarizerOf(memory));
  }

  // In a search, the cursor is the number of results that earlier pages had.
  const offset = cursor === undefined ? 0 : Number(parseCursor(cursor, /^(\d{1,6})$/)[0]);
  const wordRanking = await rankByWords(query, search ?? '');
  const meaningRanking = await rankByMeaning(query, filter);
  const ids = fuseRankings([wordRanking, meaningRanking]).slice(offset, offset + limit + 1);
  const rows = await db.selectFrom('entities').select(['id', 'json']).where('id', '=', anyOf(ids)).execute();
  rows.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
  return toPage(rows, limit, summarizerOf(memory), ({ id }) => String(offset + ids.indexOf(id) + 1));
}

/** Keeps a memory unless its agent has a later memory with the same key. */
function isLatestOfKey(db: Kysely<MemoryTables>): RawBuilder<boolean> {
  const later = db
    .selectFrom('entities as later')
    .select('later.id')
    .where(sql<boolean>`(later.agent, later.key) = (entities.agent, entities.key)`)
    .where(sql<boolean>`(later.created_ms, later.id) > (entities.created_ms, entities.id)`);
  return sql`not exists ${later}`;
}

/**
 * As `isLatestOfKey`, but faster for all keys of one agent. It steps through the index from key to key, however many
 * memories each key has had.
 */
function isLatestOfKeyFor(db: Kysely<MemoryTables>, agent: string): RawBuilder<boolean> {
  const last = db
    .selectFrom('entities')
    .select(['key', 'id'])
    .where('agent', '=', agent)
    .orderBy(sql`key desc, created_ms desc, id desc`)
    .limit(1);
  // `newest` begins with the latest memory of the highest key, and each step adds the latest memory of the next lower
  // key. A memory with no key is always kept.
  return sql`(key is null or id = any(array(
    with recursive newest as (
      ${last.where('key', 'is not', null)}
      union all select next.* from newest, lateral ${last.where(sql<boolean>`key < newest.key`)} next)
    select id from newest)))`;
}

async function rankByWords(query: MemoryQuery, search: string): Promise<string[]> {
  const words = wordsOf(search).slice(0, MAX_SEARCH_WORDS).join(' ');
  if (!words) return [];
  // `plainto_tsquery` asks for all of the words. Replacing its `&` with `|` asks for any of them.
  const anyWord = sql`replace(plainto_tsquery('english', ${words}::text)::text, ' & ', ' | ')::tsquery`;
  const rows = await query
    .where(sql<boolean>`${sql.raw(STEMS)} @@ ${anyWord}`)
    .orderBy(sql`ts_rank(${sql.raw(STEMS)}, ${anyWord})`, 'desc')
    .orderBy('created_ms', 'desc')
    .orderBy('id')
    .limit(MAX_CANDIDATES)
    .execute();
  return rows.map(({ id }) => id);
}

async function rankByMeaning(query: MemoryQuery, { vector, embeddingModel = '' }: MemoryFilter): Promise<string[]> {
  if (!vector) return [];
  const embedded = query.select('vector').where('model', '=', toHashedKey(embeddingModel));
  const rows = await embedded.orderBy('created_ms', 'desc').orderBy('id').limit(MAX_CANDIDATES).execute();
  return rows
    .map((row) => ({ id: row.id, nearness: cosineSimilarity(vector, row.vector ?? '') }))
    .filter(({ nearness }) => nearness >= MIN_SIMILARITY)
    .sort((a, b) => b.nearness - a.nearness)
    .map(({ id }) => id);
}

/** Merges several rankings into one, by reciprocal rank fusion. What ranks high in all of them comes first. */
function fuseRankings(rankings: string[][]): string[] {
  const scores = new Map<string, number>();
  for (const ranking of rankings) {
    for (const [rank, id] of ranking.entries()) scores.set(id, (scores.get(id) ?? 0) + 1 / (RANK_FUSION_K + rank));
  }
  return [...scores].sort(([, a], [, b]) => b - a).map(([id]) => id);
}
