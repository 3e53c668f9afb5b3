import { z } from 'zod';
import { ownedFold, OwnedSummary, ownedSummary, type CloudEvent, type KindRef, type Owned } from '../../core/index.js';
import { jobOf, type Job } from '../conversation/job.js';
import { Traits, type PersonaChange } from './events.js';

export const PersonaSummary = OwnedSummary.extend({
  ...Traits.shape,
  state: z.enum(['idle', 'writing', 'deleted']),
  prompt: z.string().describe('The system instruction that makes a model this persona'),
  conversation: z.string().nullable().describe('Where its backstory is being written'),
  error: z.string().nullable().describe('Why the last one was not'),
});
export type PersonaSummary = z.infer<typeof PersonaSummary>;

export interface PersonaRecord extends Owned, z.infer<typeof Traits> {
  job: (Job & { hint?: string | undefined }) | null;
  error: string | null;
}

export const PERSONA: KindRef<PersonaRecord> = { name: 'persona' };

export function profileOf({ name, attributes, backstory }: z.infer<typeof Traits>): string {
  const facts = Object.entries({ Name: name, ...attributes }).map(([key, value]) => `- ${key}: ${value}`);
  return [facts.join('\n'), backstory].filter(Boolean).join('\n\n');
}

export function promptOf(profile: string): string {
  return `You are the person described below. Speak as they would, in the first person, and stay in character.\n\n${profile}`;
}

function effect(persona: PersonaRecord, { name, data }: PersonaChange, event: CloudEvent): Partial<PersonaRecord> {
  if (name === 'asked') return { job: { ...jobOf('persona', event), ...data }, error: null };
  if (name === 'written')
    return { job: null, backstory: data.backstory ?? persona.backstory, error: data.error ?? null };
  if (!('backstory' in data)) return data;
  // What a person has written is not overwritten by an agent that began before.
  return { ...data, job: null, error: null };
}

export const fold = ownedFold<PersonaRecord, PersonaChange>(
  { name: '', attributes: {}, backstory: '', job: null, error: null },
  effect,
);

function stateOf({ erasure, job }: PersonaRecord): PersonaSummary['state'] {
  if (erasure) return 'deleted';
  return job ? 'writing' : 'idle';
}

export function summarize(record: PersonaRecord): PersonaSummary {
  const { name, attributes, backstory, job, error } = record;
  const state = stateOf(record);
  const prompt = promptOf(profileOf(record));
  const conversation = job?.conversation ?? null;
  return { ...ownedSummary(record), name, attributes, backstory, state, prompt, conversation, error };
}
