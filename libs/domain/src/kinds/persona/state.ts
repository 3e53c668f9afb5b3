import { z } from 'zod';
import type { KindRef, Owned } from '../../core/index.js';
import type { Job } from '../conversation/job.js';

export const Traits = z.object({
  name: z.string(),
  attributes: z.record(z.string(), z.string()),
  backstory: z.string(),
});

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
