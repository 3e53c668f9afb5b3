import { z } from 'zod';
import { Made, ownedEvents, type ChangeOf } from '../../core/index.js';

const stage = z.string();

export const events = {
  created: Made.extend({ title: z.string(), stages: z.array(stage) }),
  /** An agent is to write the stage. */
  asked: z.object({ stage, prompt: z.string() }),
  written: z.object({ stage, conversation: z.string(), content: z.string().optional(), error: z.string().optional() }),
  saved: z.object({ stage, content: z.string().optional(), completed: z.boolean() }),
  ...ownedEvents,
};
export type ProjectChange = ChangeOf<typeof events>;
