import { z } from 'zod';
import {
  BlobPart,
  CloudEvent,
  defineKind,
  emit,
  entityEvents,
  fact,
  Id,
  inputHash,
  list,
  Made,
  makeAgain,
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
  ReadBlob,
  refuse,
  remove,
  stampOf,
  text,
  Text,
  unchanged,
} from '../../core/index.js';
import type { Asker, ChangeOf, Context, Decision, Inflated, Owned, CommandResult, ValuesOf } from '../../core/index.js';
import { Image } from '../conversation/inputs.js';
import { jobOf, type Brief, type Job, type JobResult } from '../conversation/job.js';
import { jobOutbox } from '../conversation/job-outbox.js';
import { titleFrom } from '../conversation/title.js';
import { ifNoPersona, readPersonas } from '../persona/facts.js';
import { profileOf } from '../persona/state.js';
import { readSettings } from '../settings/facts.js';
import { whyNoImages } from '../settings/values.js';
import { Opinion, opinionsIn, question, Subject } from './opinions.js';

const events = {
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
type FeedbackChange = ChangeOf<typeof events>;

const Request = Pooled.extend({
  personas: list(Id, 10).min(1, 'must name at least one').describe('Whose opinions to give'),
  context: text(32_768).regex(/\S/, 'must not be empty').describe('What they are asked about'),
  pageUrl: Text.optional().describe('Its address. It goes to the model as text, and is not fetched'),
  screenshot: Image.optional().describe('An image in base64, alone or as a data URL'),
  group: z.boolean().default(false).describe('Ask them together, and sum up'),
});

const Entry = Opinion.extend({
  name: z.string(),
  conversation: z.string().describe('Where it is written, with the whole question'),
  error: z.string().nullable(),
});

export const FeedbackSummary = OwnedSummary.extend({
  state: z.enum(['writing', 'done', 'failed', 'deleted']).describe('It has failed if any opinion has an error'),
  title: z.string().describe('The beginning of its context'),
  pageUrl: z.string().nullable(),
  hasScreenshot: z.boolean(),
  group: z.boolean(),
  opinions: z.array(Entry),
  rating: z.number().nullable().describe('The mean of those that were given'),
  summary: z.string().nullable(),
});
export type FeedbackSummary = z.infer<typeof FeedbackSummary>;

export interface FeedbackRecord extends Owned, Omit<FeedbackSummary, 'state' | 'rating'> {
  jobs: Job[];
  /** Only while a job is open, or an opinion has failed. */
  subject: Subject | null;
}

function effect(known: FeedbackRecord, { name, data }: FeedbackChange, event: CloudEvent): Partial<FeedbackRecord> {
  if (name === 'requested') {
    const { title, group, pageUrl = null, screenshot, personas } = data;
    const jobs = group ? [jobOf('feedback', event)] : personas.map((_, at) => jobOf('feedback', event, at + 1));
    const opinions = personas.map(({ id: persona, name }, at) => {
      const conversation = jobs[group ? 0 : at]?.conversation ?? '';
      return { persona, name, rating: null, comment: null, conversation, error: null };
    });
    return {
      title,
      group,
      pageUrl,
      hasScreenshot: screenshot !== undefined,
      opinions,
      jobs,
      subject: Subject.parse(data),
    };
  }
  if (name === 'retried') return reopened(known, event);
  if (name !== 'given') return {};
  const { conversation, summary = null, error = null } = data;
  const jobs = known.jobs.filter((job) => job.conversation !== conversation);
  const opinions = known.opinions.map((entry) =>
    entry.conversation === conversation
      ? { ...entry, ...data.opinions.find(({ persona }) => persona === entry.persona), error }
      : entry,
  );
  return { jobs, opinions, summary, subject: jobs.length > 0 || opinions.some(hasFailed) ? known.subject : null };
}

function hasFailed({ error }: FeedbackRecord['opinions'][number]): boolean {
  return Boolean(error);
}

function reopened({ jobs, opinions, group }: FeedbackRecord, event: CloudEvent): Partial<FeedbackRecord> {
  const again = opinions.map((entry, at) =>
    hasFailed(entry) ? jobOf('feedback', event, group ? 0 : at + 1) : undefined,
  );
  return {
    jobs: [...jobs, ...again.filter((job) => job !== undefined).slice(0, group ? 1 : undefined)],
    opinions: opinions.map((entry, at) =>
      again[at] ? { ...entry, conversation: again[at].conversation, error: null } : entry,
    ),
  };
}

const facts = {
  inputHash,
  personas: fact(({ input }: Asker<unknown, { personas: string[] }>, reader) => readPersonas(reader, input.personas)),
  settings: fact(({ input }: Asker<unknown, { pool: string }>, reader) => readSettings(reader, input.pool)),
};

function request(
  input: Inflated<z.output<typeof Request>>,
  now: Context<ValuesOf<typeof facts>>,
): Decision<FeedbackChange> {
  const { personas: known, settings } = now.facts;
  const blind = input.screenshot && whyNoImages(settings.provider, settings.takesImages);
  if (blind) return refuse('no_images', blind, 'validation');
  const personas = known.map((one) => ({ id: one.id, name: one.name, profile: profileOf(one) }));
  const data = { ...stampOf(now), ...input, title: titleFrom(input.context), personas };
  return ifNoPersona(input.personas, now) ?? emit({ name: 'requested', data });
}

function brief({ owner, pool, title, group, opinions, subject }: Inflated<FeedbackRecord>, job: Job): Brief {
  const nth = group ? undefined : opinions.findIndex(({ conversation }) => conversation === job.conversation);
  return { owner, pool, mode: 'feedback', title, said: question(subject ?? { context: '', personas: [] }, nth) };
}

function collect({ jobs, opinions, group }: FeedbackRecord, result: JobResult): Decision<FeedbackChange> {
  const { conversation } = result;
  const job = jobs.find((open) => open.conversation === conversation);
  if (!job) return unchanged;
  const asked = opinions.filter((entry) => entry.conversation === conversation);
  const given = 'text' in result ? opinionsIn(result.text, asked, group) : { opinions: [], error: result.error };
  return emit({ name: 'given', data: { conversation, ...given } }, result.cause ?? job.cause);
}

function summarize(record: FeedbackRecord): FeedbackSummary {
  const { title, pageUrl, hasScreenshot, group, opinions, summary, jobs, erasure } = record;
  const state = erasure ? 'deleted' : jobs.length > 0 ? 'writing' : opinions.some(hasFailed) ? 'failed' : 'done';
  const ratings = opinions.flatMap(({ rating }) => rating ?? []);
  const rating =
    ratings.length > 0 ? Math.round((10 * ratings.reduce((sum, one) => sum + one)) / ratings.length) / 10 : null;
  return { ...ownedSummary(record), state, title, pageUrl, hasScreenshot, group, opinions, rating, summary };
}

const jobsOf = ({ jobs }: FeedbackRecord): Job[] => jobs;
const EMPTY = {
  title: '',
  pageUrl: null,
  hasScreenshot: false,
  group: false,
  opinions: [],
  summary: null,
  jobs: [],
  subject: null,
};
const fold = ownedFold<FeedbackRecord, FeedbackChange>(EMPTY, effect);
const read = { role: 'viewer', service: 'persistence' } as const;
const writing = {
  schema: Reached.extend({
    conversations: z.array(z.string()).describe('Their streams have the replies as they are written'),
  }),
  of: ({ state: { opinions } }: CommandResult<FeedbackRecord>) => ({
    conversations: [...new Set(opinions.map(({ conversation }) => conversation))],
  }),
};

export const feedback = defineKind({
  name: 'feedback',
  plural: 'feedback',
  help: "Personas' ratings of something, and their comments",
  events,
  opensWith: 'requested',
  foldVersion: 2,
  fold,
  ...jobOutbox({
    kind: { name: 'feedback' },
    fold,
    open: jobsOf,
    blobs: z.object({ subject: Subject }),
    brief,
    collect,
  }),
  ownerOf,
  view: { service: 'persistence' },
  summary: FeedbackSummary,
  summarize,
  columns: ['id', 'title', 'state', 'rating', 'summary', 'createdAt'],
  decisive: ['requested', 'given'],
  narrate: ({ name, data }: FeedbackChange) =>
    name === 'given'
      ? data.error
        ? `was not given: ${data.error}`
        : `was given by ${data.opinions.map(({ persona }) => persona).join(', ')}`
      : `was ${name}`,
  commands: {
    request: {
      role: 'operator',
      help: 'Ask personas what they think',
      input: Request,
      blobs: 'text',
      facts,
      create: request,
      decide: makeAgain,
      waitsForOutbox: true,
      adds: writing,
    },
    retry: {
      role: 'operator',
      help: 'Ask again for the opinions that failed',
      input: z.strictObject({}),
      decide: ({ opinions }: FeedbackRecord) =>
        opinions.some(hasFailed) ? emit({ name: 'retried', data: {} }) : unchanged,
      waitsForOutbox: true,
      adds: writing,
    },
    delete: remove,
  },
  queries: {
    list: {
      ...read,
      help: 'List feedback, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(FeedbackSummary),
    },
    get: { ...read, help: 'Show one, with its opinions', path: '/{id}', input: One, output: FeedbackSummary },
    blob: { ...read, help: 'Read a part of a blob', path: '/{id}/blob', input: ReadBlob, output: BlobPart },
    events: entityEvents,
  },
});
