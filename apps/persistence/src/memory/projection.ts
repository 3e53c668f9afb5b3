import { memory, type MemoryRecord } from '@wakeline/domain';
import { entityProjection, hashTag, type EntityTables } from '@wakeline/projection';
import { wordsOf } from '../words.js';

interface Columns extends Record<'key' | 'run' | 'model' | 'vector', string | null> {
  /** Empty once it is forgotten. */
  agent: string;
  created_ms: number;
  words: string;
}

export type MemoryTables = EntityTables<Columns>;

/** English words are found by their stems, and the commonest not at all. Words of other languages match whole. */
export const STEMS = "to_tsvector('english', words)";

export const memories = entityProjection<MemoryRecord, Columns>({
  kind: memory,
  version: 1,
  columns:
    'agent text not null, key text, run text, model text, vector text, created_ms bigint not null, words text not null',
  columnsOf: ({ agent, key, provenance, embeddingModel, vector, createdAt, text }) => ({
    agent,
    key,
    run: provenance?.run ?? null,
    model: embeddingModel && hashTag(embeddingModel),
    vector,
    created_ms: Date.parse(createdAt),
    words: wordsOf(text).join(' '),
  }),
  indexes: [
    ...['', 'agent, ', 'agent, key, ', 'run, '].map((first) => `create index on entities (${first}created_ms, id)`),
    `create index on entities using gin (${STEMS})`,
  ],
  tagsOf: () => [],
});
