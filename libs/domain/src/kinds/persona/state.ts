import { z } from 'zod';
import {
  defineOwnedFold,
  OwnedSummary,
  summarizeOwned,
  type CloudEvent,
  type KindRef,
  type OwnedRecord,
} from '../../core/index.js';
import { writingTaskOf, type WritingTask } from '../conversation/writing-tasks/task.js';
import { PersonaTraits, type PersonaChange } from './events.js';

/** The folded state of a persona, which is a character that a model plays in a chat or for feedback. */
export interface PersonaRecord extends OwnedRecord, PersonaTraits {
  /** This is the open writing task, while a model is writing the backstory. `job` is its stored name. */
  job: (WritingTask & { hint?: string | undefined }) | null;
  /** Why the last writing task gave no backstory. */
  error: string | null;
}

/** Names this kind for code that loads a persona, without importing the whole kind. */
export const PERSONA: KindRef<PersonaRecord> = { name: 'persona' };

const EMPTY_FIELDS = { name: '', attributes: {}, backstory: '', job: null, error: null };

export const fold = defineOwnedFold<PersonaRecord, PersonaChange>(EMPTY_FIELDS, updateFor);

function updateFor(persona: PersonaRecord, { name, data }: PersonaChange, event: CloudEvent): Partial<PersonaRecord> {
  if (name === 'asked') return { job: { ...writingTaskOf('persona', event), ...data }, error: null };
  if (name === 'written') {
    return { job: null, backstory: data.backstory ?? persona.backstory, error: data.error ?? null };
  }
  // A person's backstory cancels the open task, so that a model that began earlier can't overwrite that backstory.
  if ('backstory' in data) return { ...data, job: null, error: null };
  return data;
}

/** A persona as queries and commands' replies show it. */
export const PersonaSummary = OwnedSummary.extend({
  ...PersonaTraits.shape,
  state: z.enum(['idle', 'writing', 'deleted']),
  prompt: z.string().describe('The system instruction that has a model play this persona'),
  conversation: z.string().nullable().describe('The conversation in which the backstory is being written'),
  error: z.string().nullable().describe('Why the last request for a backstory failed'),
});
export type PersonaSummary = z.infer<typeof PersonaSummary>;

export function summarize(persona: PersonaRecord): PersonaSummary {
  const { name, attributes, backstory, job: task, error } = persona;
  const state = statusOf(persona);
  const prompt = personaInstructionOf(profileOf(persona));
  const conversation = task?.conversation ?? null;
  return { ...summarizeOwned(persona), name, attributes, backstory, state, prompt, conversation, error };
}

function statusOf({ erasure, job: task }: PersonaRecord): PersonaSummary['state'] {
  if (erasure) return 'deleted';
  return task ? 'writing' : 'idle';
}

/** Describes a persona for a model: a list of the name and the attributes, and then the backstory. */
export function profileOf({ name, attributes, backstory }: PersonaTraits): string {
  const lines = Object.entries({ Name: name, ...attributes }).map(([key, value]) => `- ${key}: ${value}`);
  return [lines.join('\n'), backstory].filter(Boolean).join('\n\n');
}

/** The system instruction that has a model play the persona with this profile. */
export function personaInstructionOf(profile: string): string {
  return `You are the person described below. Speak as they would, in the first person, and stay in character.\n\n${profile}`;
}
