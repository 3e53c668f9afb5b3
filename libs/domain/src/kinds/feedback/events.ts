// The events of the kind `feedback`, in which personas rate something and comment on it.
import { z } from 'zod';
import { TextOrBlob, OwnedCreationData, ownedEvents, type ChangeOf } from '../../core/index.js';

/** What the personas are asked about, and who they are. */
export const FeedbackSubject = z.object({
  /** This is the text that the personas are asked about. */
  context: TextOrBlob,
  /** If this address is present, it goes to the model as text. The page is not fetched. */
  pageUrl: z.string().optional(),
  screenshot: TextOrBlob.optional(),
  /** These are the personas as they were at the request. `profile` describes a persona for the model. */
  personas: z.array(z.object({ id: z.string(), name: z.string(), profile: TextOrBlob })),
});
export type FeedbackSubject = z.infer<typeof FeedbackSubject>;

export const Opinion = z.object({
  persona: z.string(),
  rating: z.number().nullable().describe('From 1 to 10. Null if the model gave no rating'),
  comment: z.string().nullable(),
});
export type Opinion = z.infer<typeof Opinion>;

export const events = {
  /** Feedback was requested. With `group` one writing task speaks for all personas, and otherwise each has its own. */
  requested: FeedbackSubject.extend({ ...OwnedCreationData.shape, title: z.string(), group: z.boolean() }),
  /** The writing task that ran in `conversation` has ended, with opinions or with an error. */
  given: z.object({
    conversation: z.string(),
    opinions: z.array(Opinion),
    /** This sums up the opinions. Only a group's writing task is asked for it. */
    summary: z.string().optional(),
    error: z.string().optional(),
  }),
  /** The opinions that failed are requested again. */
  retried: z.object({}),
  ...ownedEvents,
};

export type FeedbackChange = ChangeOf<typeof events>;
export type FeedbackData<Name extends keyof typeof events> = z.output<(typeof events)[Name]>;
