import { z } from 'zod';
import {
  canonical,
  emit,
  ifChangedSince,
  ifRevision,
  jsonBytes,
  Name,
  Pooled,
  refuse,
  stampOf,
  stringMap,
  text,
  Text,
  unchanged,
} from '../../core/index.js';
import type { Decision, Making } from '../../core/index.js';
import { tooLong, type Brief, type JobResult } from '../conversation/job.js';
import type { PersonaChange } from './events.js';
import { profileOf, type PersonaRecord } from './state.js';

const PERSONA_LIMITS = { attributeBytes: 8 * 1024, backstoryChars: 8192 };

const Given = z
  .strictObject({
    name: Name.describe('What it is called'),
    attributes: stringMap(Name, Text)
      .refine(
        (all) => jsonBytes(all) <= PERSONA_LIMITS.attributeBytes,
        `must be at most ${PERSONA_LIMITS.attributeBytes / 1024} KiB`,
      )
      .describe('All that is known of it, such as age=34'),
    backstory: text(PERSONA_LIMITS.backstoryChars).describe('Its story; `backstory` has an agent write one'),
  })
  .partial();
export const Change = Given.extend({ ifRevision });
export const Create = Given.required({ name: true }).extend(Pooled.shape);
export const Backstory = z.strictObject({ hint: Text.optional().describe('What the story should have in it') });

export function create(input: z.output<typeof Create>, now: Making): Decision<PersonaChange> {
  const { attributes = {}, backstory = '', ...rest } = input;
  return emit({ name: 'created', data: { ...stampOf(now), ...rest, attributes, backstory } });
}

export function change(
  known: PersonaRecord,
  { ifRevision, ...data }: z.output<typeof Change>,
): Decision<PersonaChange> {
  if (canonical({ ...known, ...data }) === canonical(known)) return unchanged;
  return ifChangedSince(known, ifRevision) ?? emit({ name: 'changed', data });
}

export function askForBackstory({ id, job }: PersonaRecord, data: z.output<typeof Backstory>): Decision<PersonaChange> {
  if (job) return refuse('busy', `The backstory of ${id} is being written, in ${job.conversation}`);
  return emit({ name: 'asked', data });
}

export function brief({ owner, pool, name, attributes, job }: PersonaRecord): Brief {
  const task =
    'Write a believable backstory for this person, in the third person, in at most 300 words. Reply with the story alone.';
  const text = [task, profileOf({ name, attributes, backstory: '' }), job?.hint].filter(Boolean).join('\n\n');
  return { owner, pool, mode: 'chat', title: `The backstory of ${name}`, said: { text } };
}

export function collect({ job }: PersonaRecord, result: JobResult): Decision<PersonaChange> {
  if (job?.conversation !== result.conversation) return unchanged;
  const data = { conversation: job.conversation, ...backstoryIn(result) };
  return emit({ name: 'written', data }, result.cause ?? job.cause);
}

function backstoryIn(result: JobResult): { backstory: string } | { error: string } {
  if ('error' in result) return { error: result.error };
  const { backstoryChars } = PERSONA_LIMITS;
  if (result.text.length > backstoryChars) return { error: tooLong(backstoryChars, result.conversation) };
  return { backstory: result.text.trim() };
}
