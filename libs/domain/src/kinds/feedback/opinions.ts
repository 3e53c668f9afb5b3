import { z } from 'zod';
import { Content, isObject, shorten, type Inflated } from '../../core/index.js';
import { jsonIn } from '../../protocol/reply-json.js';
import type { Brief } from '../conversation/job.js';
import { promptOf } from '../persona/state.js';

export const Subject = z.object({
  context: Content,
  pageUrl: z.string().optional(),
  screenshot: Content.optional(),
  /** As they were when it was asked for. */
  personas: z.array(z.object({ id: z.string(), name: z.string(), profile: Content })),
});
export type Subject = z.infer<typeof Subject>;

export const Opinion = z.object({
  persona: z.string(),
  rating: z.number().nullable().describe('From 1 to 10. Null where the model gave none'),
  comment: z.string().nullable(),
});
export type Opinion = z.infer<typeof Opinion>;

const FIELDS = '"rating": <from 1 to 10>, "comment": <a few sentences in the first person>';
const Rating = z.object({ rating: z.int().min(1).max(10), comment: z.string() });
const GroupRatings = z.object({
  opinions: z.array(z.object({ persona: z.string(), ...Rating.shape })),
  summary: z.string(),
});

/** One persona plays itself, and a group is played together, so that its summary can weigh them. */
export function question(
  { context, pageUrl, screenshot, personas }: Inflated<Subject>,
  nth: number | undefined,
): Brief['said'] {
  const [alone] = nth === undefined ? [] : personas.slice(nth);
  const form = alone
    ? `Give your honest opinion of this. Reply with JSON alone: {${FIELDS}}`
    : `Give each person's honest opinion of this, and sum up where they agree and differ. Reply with JSON alone: ` +
      `{"opinions": [{"persona": <its id>, ${FIELDS}}], "summary": <a paragraph>}`;
  const group = personas.map(({ id, profile }) => `The person with the id ${id}:\n${profile}`);
  return {
    system: alone ? promptOf(alone.profile) : ['You speak for each of these people in turn.', ...group].join('\n\n'),
    text: [context, pageUrl && `Its address, which you can't open: ${pageUrl}`, form].filter(Boolean).join('\n\n'),
    replySchema: JSON.stringify(z.toJSONSchema(alone ? Rating : GroupRatings, { target: 'draft-7' })),
    ...(screenshot && { images: [screenshot] }),
  };
}

function plain(value: unknown): string | null {
  return typeof value === 'string' ? shorten(value) : null;
}

function opinionOf(persona: string, given: unknown): Opinion {
  const { rating, comment } = isObject(given) ? given : {};
  const number = typeof rating === 'string' ? Number(rating.replace(/\s*\/\s*10$/, '')) : rating;
  return {
    persona,
    rating: typeof number === 'number' && number >= 1 && number <= 10 ? number : null,
    comment: plain(comment),
  };
}

/** No rating is made up. A reply that is not in the form that was asked for is kept as the comment, or as the summary. */
export function opinionsIn(
  reply: string,
  personas: readonly { persona: string; name: string }[],
  group: boolean,
): { opinions: Opinion[]; summary?: string | undefined } {
  let given: Record<string, unknown> = {};
  try {
    given = Object(jsonIn(reply)) as typeof given;
  } catch {
    // It is kept as text.
  }
  if (!group) return { opinions: personas.map(({ persona }) => opinionOf(persona, { comment: reply, ...given })) };
  const all = [given.opinions].flat().filter(isObject);
  const by = (name: string): unknown => all.find((one) => String(one.persona).toLowerCase() === name.toLowerCase());
  return {
    opinions: personas.map(({ persona, name }) => opinionOf(persona, by(persona) ?? by(name))),
    summary: plain(given.summary) ?? plain(reply) ?? undefined,
  };
}
