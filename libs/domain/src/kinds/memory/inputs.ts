import { z } from 'zod';
import { Id, Key, Name, Paged, text, Text } from '../../core/index.js';
import { Provenance } from '../run/events.js';
import { Vector } from './vectors.js';

export const MEMORY_CHARS = 32 * 1024;

export const Remember = z.strictObject({
  agent: Id.describe('Whose memory it is'),
  text: text(MEMORY_CHARS).describe('What to remember'),
  key: Key.optional().describe("It takes the place of the agent's earlier memories with this key"),
  embedding: z.strictObject({ model: Name, vector: Vector }).optional().describe("A worker's embedding of the text"),
  provenance: Provenance.optional().describe('The run that it came from'),
});

export const MemoryFilter = Paged.omit({ at: true }).extend({
  agent: Id.optional().describe('Of this agent'),
  key: Key.optional().describe('With this key'),
  run: Id.optional().describe('From this run'),
  search: Text.optional().describe('With any of these words, the best match first'),
  vector: Vector.optional().describe('Near this embedding too, of the model embeddingModel'),
  embeddingModel: Name.optional(),
  current: z.boolean().optional().describe('Leave out those whose key has a later memory'),
});
export type MemoryFilter = z.output<typeof MemoryFilter>;
