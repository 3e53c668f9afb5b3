import { z } from 'zod';
import type { ChangeOf } from '../../core/index.js';
import { Provenance } from '../run/events.js';

export const events = {
  remembered: z.object({
    agent: z.string(),
    text: z.string(),
    key: z.string().optional(),
    embedding: z.object({ model: z.string(), vector: z.string() }).optional(),
    provenance: Provenance.optional(),
  }),
  /** The tombstone. */
  forgotten: z.object({}),
  /** Nothing is left behind the tombstone. */
  erased: z.object({}),
};
export type MemoryChange = ChangeOf<typeof events>;
