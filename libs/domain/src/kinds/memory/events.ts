import { z } from 'zod';
import type { ChangeOf } from '../../core/index.js';
import { Provenance } from '../run/events.js';

/** The schemas of a memory's events. A memory is stored once and never changed, but it can be forgotten. */
export const events = {
  /** The memory was stored. */
  remembered: z.object({
    agent: z.string(),
    text: z.string(),
    /** If this is present, the memory replaces the agent's earlier memories that have the same key. */
    key: z.string().optional(),
    /** This is present if a worker embedded the text. `vector` has the form that `encodeVector` gives. */
    embedding: z.object({ model: z.string(), vector: z.string() }).optional(),
    /** This is present if the memory came from a run. */
    provenance: Provenance.optional(),
  }),
  /** The tombstone, which marks the memory as deleted. */
  forgotten: z.object({}),
  /** The event before the tombstone, which had the text, has been erased. */
  erased: z.object({}),
};
export type MemoryChange = ChangeOf<typeof events>;
