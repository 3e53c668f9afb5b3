import { memory, type MemoryRecord } from '@wakeline/domain';
import { entityProjection, toHashedKey, type EntityTables } from '@wakeline/projection';
import { wordsOf } from '../words.js';

interface Columns extends Record<'key' | 'run' | 'model' | 'vector', string | null> {
  /** It is empty once the memory is forgotten. */
  agent: string;
  created_ms: number;
  words: string;
}

export type MemoryTables = EntityTables<Columns>;

/**
 * The SQL for a memory's search terms. English words are found by their stems, and stop words not at all. Words of
 * other languages must match whole.
 */
export const STEMS = "to_tsvector('english', words)";

function columnsOf(record: MemoryRecord): Columns {
  const created_ms = Date.parse(record.createdAt);
  if (record.state === 'deleted') {
    return { agent: '', key: null, run: null, model: null, vector: null, created_ms, words: '' };
  }
  return {
    agent: record.agent,
    key: record.key,
    run: record.provenance?.run ?? null,
    model: record.embeddingModel && toHashedKey(record.embeddingModel),
    vector: record.vector,
    created_ms,
    words: wordsOf(record.text).join(' '),
  };
}

/** The view of memories: a row for each, with its words and its embedding for search. */
export const memoryProjection = entityProjection<MemoryRecord, Columns>({
  kind: memory,
  version: 2,
  columns:
    'agent text not null, key text, run text, model text, vector text, created_ms bigint not null, words text not null',
  columnsOf,
  indexes: [
    ...['', 'agent, ', 'agent, key, ', 'run, '].map((prefix) => `create index on entities (${prefix}created_ms, id)`),
    `create index on entities using gin (${STEMS})`,
  ],
  tagsOf: () => [],
});
