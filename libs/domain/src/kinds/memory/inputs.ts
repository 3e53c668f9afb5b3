// The input schemas of the command that stores an agent's memory, and of the query that lists or searches memories.
import { z } from 'zod';
import { Id, Key, Name, PageInput, boundedText, Text } from '../../core/index.js';
import { Provenance } from '../run/events.js';
import { EncodedVector } from './vectors.js';

/** @limit runs A memory. */
export const MAX_MEMORY_CHARS = 32 * 1024;

export const RememberInput = z.strictObject({
  agent: Id.describe('The agent that the memory belongs to'),
  text: boundedText(MAX_MEMORY_CHARS).describe('What to remember'),
  key: Key.optional().describe("The memory replaces the agent's earlier memories with this key"),
  embedding: z
    .strictObject({ model: Name, vector: EncodedVector })
    .optional()
    .describe("A worker's embedding of the text"),
  provenance: Provenance.optional().describe('The run that the memory came from'),
});

export const MemoryFilter = PageInput.omit({ at: true }).extend({
  agent: Id.optional().describe('Only memories of this agent'),
  key: Key.optional().describe('Only memories with this key'),
  run: Id.optional().describe('Only memories from this run'),
  search: Text.optional().describe('Find memories with any of these words, the best match first'),
  vector: EncodedVector.optional().describe('Also find memories near this embedding, which is from embeddingModel'),
  embeddingModel: Name.optional().describe('The model that made the embedding in vector'),
  current: z.boolean().optional().describe('Leave out memories whose key has a later memory'),
});
export type MemoryFilter = z.output<typeof MemoryFilter>;
