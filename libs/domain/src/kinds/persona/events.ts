// The events in the history of a persona, which is a character that a model plays.
import { z } from 'zod';
import { OwnedCreationData, ownedEvents, type ChangeOf } from '../../core/index.js';

/** All that a model is told about a persona. */
export const PersonaTraits = z.object({
  name: z.string(),
  attributes: z.record(z.string(), z.string()),
  backstory: z.string(),
});
export type PersonaTraits = z.infer<typeof PersonaTraits>;

export const events = {
  /** The persona was created. */
  created: PersonaTraits.extend(OwnedCreationData.shape),
  /** The persona's name, attributes or backstory were changed. A field that is absent keeps its value. */
  changed: PersonaTraits.partial(),
  /** A writing task is open, in which a model is to write the persona's backstory. */
  asked: z.object({
    /** This says what the backstory should include, if the person asked for anything. */
    hint: z.string().optional(),
  }),
  /** The writing task that ran in `conversation` has ended, with a backstory or with an error. */
  written: z.object({ conversation: z.string(), backstory: z.string().optional(), error: z.string().optional() }),
  ...ownedEvents,
};
export type PersonaChange = ChangeOf<typeof events>;
