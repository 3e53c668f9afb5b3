import { z } from 'zod';
import { Made, ownedEvents, type ChangeOf } from '../../core/index.js';
import { Opinion, Subject } from './opinions.js';

export const events = {
  requested: Subject.extend({ ...Made.shape, title: z.string(), group: z.boolean() }),
  given: z.object({
    conversation: z.string(),
    opinions: z.array(Opinion),
    summary: z.string().optional(),
    error: z.string().optional(),
  }),
  /** The opinions that failed are asked for again. */
  retried: z.object({}),
  ...ownedEvents,
};
export type FeedbackChange = ChangeOf<typeof events>;
