import { z } from 'zod';
import {
  canonical,
  CloudEvent,
  defineKind,
  emit,
  entityEvents,
  ifChangedSince,
  ifRevision,
  inputHash,
  jsonBytes,
  Made,
  makeAgain,
  Name,
  One,
  ownedEvents,
  OwnedFilter,
  ownedFold,
  OwnedSummary,
  ownedSummary,
  ownerOf,
  page,
  Pooled,
  Reached,
  refuse,
  remove,
  stampOf,
  stringMap,
  text,
  Text,
  unchanged,
} from '../../core/index.js';
import type { ChangeOf, Decision, Making, CommandResult } from '../../core/index.js';
import { jobOf, tooLong, type Brief, type Job, type JobResult } from '../conversation/job.js';
import { jobOutbox } from '../conversation/job-outbox.js';
import { PERSONA, profileOf, promptOf, Traits, type PersonaRecord } from './state.js';

const PERSONA_LIMITS = { attributeBytes: 8 * 1024, backstoryChars: 8192 };

const events = {
  created: Traits.extend(Made.shape),
  changed: Traits.partial(),
  /** An agent is to write its backstory. */
  asked: z.object({ hint: z.string().optional() }),
  written: z.object({ conversation: z.string(), backstory: z.string().optional(), error: z.string().optional() }),
  ...ownedEvents,
};
type PersonaChange = ChangeOf<typeof events>;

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
const Change = Given.extend({ ifRevision });
const Create = Given.required({ name: true }).extend(Pooled.shape);
const Backstory = z.strictObject({ hint: Text.optional().describe('What the story should have in it') });

export const PersonaSummary = OwnedSummary.extend({
  ...Traits.shape,
  state: z.enum(['idle', 'writing', 'deleted']),
  prompt: z.string().describe('The system instruction that makes a model this persona'),
  conversation: z.string().nullable().describe('Where its backstory is being written'),
  error: z.string().nullable().describe('Why the last one was not'),
});
export type PersonaSummary = z.infer<typeof PersonaSummary>;

function effect(persona: PersonaRecord, { name, data }: PersonaChange, event: CloudEvent): Partial<PersonaRecord> {
  if (name === 'asked') return { job: { ...jobOf('persona', event), ...data }, error: null };
  if (name === 'written')
    return { job: null, backstory: data.backstory ?? persona.backstory, error: data.error ?? null };
  // What a person has written is not overwritten by an agent that began before.
  return { ...data, ...('backstory' in data && { job: null, error: null }) };
}

const fold = ownedFold<PersonaRecord, PersonaChange>(
  { name: '', attributes: {}, backstory: '', job: null, error: null },
  effect,
);

function change(known: PersonaRecord, { ifRevision, ...data }: z.output<typeof Change>): Decision<PersonaChange> {
  if (canonical({ ...known, ...data }) === canonical(known)) return unchanged;
  return ifChangedSince(known, ifRevision) ?? emit({ name: 'changed', data });
}

function brief({ owner, pool, name, attributes, job }: PersonaRecord): Brief {
  const task =
    'Write a believable backstory for this person, in the third person, in at most 300 words. Reply with the story alone.';
  const text = [task, profileOf({ name, attributes, backstory: '' }), job?.hint].filter(Boolean).join('\n\n');
  return { owner, pool, mode: 'chat', title: `The backstory of ${name}`, said: { text } };
}

function collect({ job }: PersonaRecord, result: JobResult): Decision<PersonaChange> {
  if (job?.conversation !== result.conversation) return unchanged;
  const fits = 'text' in result && result.text.length <= PERSONA_LIMITS.backstoryChars;
  const error = 'error' in result ? result.error : tooLong(PERSONA_LIMITS.backstoryChars, job.conversation);
  return emit(
    {
      name: 'written',
      data: { conversation: job.conversation, ...(fits ? { backstory: result.text.trim() } : { error }) },
    },
    result.cause ?? job.cause,
  );
}

function narrate({ name, data }: PersonaChange): string {
  if (name === 'asked') return 'was to get a backstory';
  if (name !== 'written') return `was ${name}`;
  return data.error ? `got no backstory: ${data.error}` : 'got its backstory';
}

const jobsOf = ({ job }: PersonaRecord): Job[] => (job ? [job] : []);
const user = { role: 'operator' } as const;
const read = { role: 'viewer', service: 'persistence' } as const;

export const persona = defineKind({
  name: 'persona',
  plural: 'personas',
  help: 'People for a model to play, in a chat or for feedback',
  events,
  opensWith: 'created',
  foldVersion: 1,
  fold,
  ...jobOutbox({ kind: PERSONA, fold, open: jobsOf, brief, collect }),
  ownerOf,
  view: { service: 'persistence' },
  summary: PersonaSummary,
  summarize(record: PersonaRecord): PersonaSummary {
    const { name, attributes, backstory, job, error, erasure } = record;
    const state = erasure ? 'deleted' : job ? 'writing' : 'idle';
    const [prompt, conversation] = [promptOf(profileOf(record)), job?.conversation ?? null];
    return { ...ownedSummary(record), name, attributes, backstory, state, prompt, conversation, error };
  },
  columns: ['id', 'name', 'state', 'attributes', 'backstory'],
  decisive: ['created', 'changed', 'asked', 'written'],
  narrate,
  commands: {
    create: {
      ...user,
      help: 'Make a persona, which you then own',
      input: Create,
      facts: { inputHash },
      create: ({ attributes = {}, backstory = '', ...input }: z.output<typeof Create>, now: Making) =>
        emit({ name: 'created', data: { ...stampOf(now), ...input, attributes, backstory } }),
      decide: makeAgain,
    },
    change: {
      ...user,
      help: 'Change its name, attributes or backstory',
      input: Change,
      decide: change,
    },
    backstory: {
      ...user,
      help: 'Have an agent write its backstory',
      input: Backstory,
      decide: ({ id, job }: PersonaRecord, data: z.output<typeof Backstory>) =>
        job
          ? refuse('busy', `The backstory of ${id} is being written, in ${job.conversation}`)
          : emit({ name: 'asked', data }),
      waitsForOutbox: true,
      adds: {
        schema: Reached.extend({ conversation: z.string().describe('Its stream has the text as it is written') }),
        of: ({ event }: CommandResult) => ({
          conversation: event && jobOf('persona', event).conversation,
        }),
      },
    },
    delete: remove,
  },
  queries: {
    list: {
      ...read,
      help: 'List personas, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(PersonaSummary),
    },
    get: { ...read, help: 'Show one persona', path: '/{id}', input: One, output: PersonaSummary },
    events: entityEvents,
  },
});
