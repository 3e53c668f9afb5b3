import { z } from 'zod';
import { ownedFold, OwnedSummary, ownedSummary, type CloudEvent, type Owned } from '../../core/index.js';
import { jobOf, type Job } from '../conversation/job.js';
import type { FeedbackChange } from './events.js';
import { Opinion, Subject } from './opinions.js';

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
export const fold = ownedFold<FeedbackRecord, FeedbackChange>(EMPTY, effect);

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

export function hasFailed({ error }: FeedbackRecord['opinions'][number]): boolean {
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

function stateOf({ erasure, jobs, opinions }: FeedbackRecord): FeedbackSummary['state'] {
  if (erasure) return 'deleted';
  if (jobs.length > 0) return 'writing';
  return opinions.some(hasFailed) ? 'failed' : 'done';
}

/** The mean is rounded to one decimal place. */
function meanRating({ opinions }: FeedbackRecord): number | null {
  const ratings = opinions.flatMap(({ rating }) => rating ?? []);
  if (ratings.length === 0) return null;
  const total = ratings.reduce((sum, rating) => sum + rating);
  return Math.round((10 * total) / ratings.length) / 10;
}

export function summarize(record: FeedbackRecord): FeedbackSummary {
  const { title, pageUrl, hasScreenshot, group, opinions, summary } = record;
  const state = stateOf(record);
  const rating = meanRating(record);
  return { ...ownedSummary(record), state, title, pageUrl, hasScreenshot, group, opinions, rating, summary };
}
