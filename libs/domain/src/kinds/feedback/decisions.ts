import { z } from 'zod';
import { emit, fact, Id, inputHash, list, Pooled, refuse, stampOf, text, Text, unchanged } from '../../core/index.js';
import type { Asker, Context, Decision, Inflated, ValuesOf } from '../../core/index.js';
import { Image } from '../conversation/inputs.js';
import type { Brief, Job, JobResult } from '../conversation/job.js';
import { titleFrom } from '../conversation/title.js';
import { ifNoPersona, readPersonas } from '../persona/facts.js';
import { profileOf } from '../persona/state.js';
import { readSettings } from '../settings/facts.js';
import { whyNoImages } from '../settings/values.js';
import type { FeedbackChange } from './events.js';
import { opinionsIn, question } from './opinions.js';
import { hasFailed, type FeedbackRecord } from './state.js';

export const Request = Pooled.extend({
  personas: list(Id, 10).min(1, 'must name at least one').describe('Whose opinions to give'),
  context: text(32_768).regex(/\S/, 'must not be empty').describe('What they are asked about'),
  pageUrl: Text.optional().describe('Its address. It goes to the model as text, and is not fetched'),
  screenshot: Image.optional().describe('An image in base64, alone or as a data URL'),
  group: z.boolean().default(false).describe('Ask them together, and sum up'),
});

export const facts = {
  inputHash,
  personas: fact(({ input }: Asker<unknown, { personas: string[] }>, reader) => readPersonas(reader, input.personas)),
  settings: fact(({ input }: Asker<unknown, { pool: string }>, reader) => readSettings(reader, input.pool)),
};

export function request(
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

export function retry({ opinions }: FeedbackRecord): Decision<FeedbackChange> {
  return opinions.some(hasFailed) ? emit({ name: 'retried', data: {} }) : unchanged;
}

export function brief({ owner, pool, title, group, opinions, subject }: Inflated<FeedbackRecord>, job: Job): Brief {
  const nth = group ? undefined : opinions.findIndex(({ conversation }) => conversation === job.conversation);
  return { owner, pool, mode: 'feedback', title, said: question(subject ?? { context: '', personas: [] }, nth) };
}

export function collect({ jobs, opinions, group }: FeedbackRecord, result: JobResult): Decision<FeedbackChange> {
  const { conversation } = result;
  const job = jobs.find((open) => open.conversation === conversation);
  if (!job) return unchanged;
  const asked = opinions.filter((entry) => entry.conversation === conversation);
  const given = 'text' in result ? opinionsIn(result.text, asked, group) : { opinions: [], error: result.error };
  return emit({ name: 'given', data: { conversation, ...given } }, result.cause ?? job.cause);
}
