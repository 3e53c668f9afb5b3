// The events in the history of a project, which is a series of stages that each hold a text.
import { z } from 'zod';
import { OwnedCreationData, ownedEvents, type ChangeOf } from '../../core/index.js';

const StageName = z.string();

export const events = {
  /** The project was created, with the names of its stages. */
  created: OwnedCreationData.extend({ title: z.string(), stages: z.array(StageName) }),
  /** A writing task is open, in which a model is to write the stage. */
  asked: z.object({
    stage: StageName,
    /** The person says here what the stage should say, or how it should change. It may be empty. */
    prompt: z.string(),
  }),
  /** The writing task that ran in `conversation` has ended, with the stage's content or with an error. */
  written: z.object({
    stage: StageName,
    conversation: z.string(),
    content: z.string().optional(),
    error: z.string().optional(),
  }),
  /** A person has saved the stage's content. With no content, the person has only completed or reopened the stage. */
  saved: z.object({
    stage: StageName,
    content: z.string().optional(),
    /** This says whether the stage is complete after this event. */
    completed: z.boolean(),
  }),
  ...ownedEvents,
};
export type ProjectChange = ChangeOf<typeof events>;
