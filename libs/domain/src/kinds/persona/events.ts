import { z } from 'zod';
import { Made, ownedEvents, type ChangeOf } from '../../core/index.js';

export const Traits = z.object({
  name: z.string(),
  attributes: z.record(z.string(), z.string()),
  backstory: z.string(),
});

export const events = {
  created: Traits.extend(Made.shape),
  changed: Traits.partial(),
  /** An agent is to write its backstory. */
  asked: z.object({ hint: z.string().optional() }),
  written: z.object({ conversation: z.string(), backstory: z.string().optional(), error: z.string().optional() }),
  ...ownedEvents,
};
export type PersonaChange = ChangeOf<typeof events>;
