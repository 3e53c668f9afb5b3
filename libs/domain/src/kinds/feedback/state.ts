import { z } from 'zod';
import { OwnedSummary, summarizeOwned, type OwnedRecord } from '../../core/index.js';
import type { WritingTask } from '../conversation/writing-tasks/task.js';
import { Opinion, type FeedbackSubject } from './events.js';

/** The folded state of one request for feedback: the personas' opinions so far, and the tasks that write the rest. */
export interface FeedbackRecord extends OwnedRecord, Omit<FeedbackSummary, 'state' | 'rating'> {
  /** These are the writing tasks that have no result yet. `jobs` is their stored name, and not a worker's jobs. */
  jobs: WritingTask[];
  /**
   * Kept only while a prompt may still be needed: while a task is open, or an opinion has failed and can be retried.
   */
  subject: FeedbackSubject | null;
}

/** One persona's opinion, from when it is requested. */
const OpinionEntry = Opinion.extend({
  name: z.string(),
  conversation: z.string().describe('The conversation in which the opinion is written, which has the whole prompt'),
  error: z.string().nullable(),
});
type OpinionEntry = z.infer<typeof OpinionEntry>;

/** Feedback as queries and commands' replies show it. */
export const FeedbackSummary = OwnedSummary.extend({
  state: z.enum(['writing', 'done', 'failed', 'deleted']).describe('Feedback has failed if any opinion has an error'),
  title: z.string().describe('The beginning of the context'),
  pageUrl: z.string().nullable(),
  hasScreenshot: z.boolean(),
  group: z.boolean().describe('Whether the personas were asked together, in one writing task'),
  opinions: z.array(OpinionEntry),
  rating: z.number().nullable().describe('The mean of the ratings that were given'),
  summary: z.string().nullable().describe("The model's summary of a group's opinions"),
});
export type FeedbackSummary = z.infer<typeof FeedbackSummary>;

export function hasFailed({ error }: OpinionEntry): boolean {
  return Boolean(error);
}

export function summarize(feedback: FeedbackRecord): FeedbackSummary {
  const { title, pageUrl, hasScreenshot, group, opinions, summary } = feedback;
  const state = statusOf(feedback);
  const rating = meanRatingOf(opinions);
  return { ...summarizeOwned(feedback), state, title, pageUrl, hasScreenshot, group, opinions, rating, summary };
}

function statusOf({ erasure, jobs: openTasks, opinions }: FeedbackRecord): FeedbackSummary['state'] {
  if (erasure) return 'deleted';
  if (openTasks.length > 0) return 'writing';
  return opinions.some(hasFailed) ? 'failed' : 'done';
}

/** The mean is rounded to one decimal place. */
function meanRatingOf(opinions: OpinionEntry[]): number | null {
  const ratings = opinions.map(({ rating }) => rating).filter((rating) => rating !== null);
  if (ratings.length === 0) return null;
  const total = ratings.reduce((sum, rating) => sum + rating);
  return Math.round((10 * total) / ratings.length) / 10;
}
