import { isObject, shorten } from '../../core/index.js';
import { jsonIn } from '../../protocol/reply-json.js';
import type { Opinion } from './events.js';

/** The end of a rating that a model wrote as text, such as "7/10". */
const OUT_OF_TEN = /\s*\/\s*10$/;

/**
 * Reads personas' opinions out of a model's reply. No rating is ever made up. A reply that is not the JSON that was
 * asked for is kept as text: as the comment of a single persona, or as the summary of a group.
 */
export function parseOpinions(
  reply: string,
  personas: readonly { persona: string; name: string }[],
  isGroup: boolean,
): { opinions: Opinion[]; summary?: string | undefined } {
  const fields = parseReplyFields(reply);
  if (!isGroup) return { opinions: personas.map(({ persona }) => toOpinion(persona, { comment: reply, ...fields })) };

  // The model is asked to give each persona's id, but may give the name instead.
  const entries = [fields.opinions].flat().filter(isObject);
  const findEntry = (idOrName: string): unknown =>
    entries.find((entry) => String(entry.persona).toLowerCase() === idOrName.toLowerCase());
  return {
    opinions: personas.map(({ persona, name }) => toOpinion(persona, findEntry(persona) ?? findEntry(name))),
    summary: shorten(typeof fields.summary === 'string' ? fields.summary : reply),
  };
}

/** A reply that holds no JSON has no fields. That is not an error, because the reply is then kept as text. */
function parseReplyFields(reply: string): Record<string, unknown> {
  try {
    return Object(jsonIn(reply)) as Record<string, unknown>;
  } catch {
    return {};
  }
}

function toOpinion(persona: string, entry: unknown): Opinion {
  const { rating, comment } = isObject(entry) ? entry : {};
  return { persona, rating: parseRating(rating), comment: typeof comment === 'string' ? shorten(comment) : null };
}

function parseRating(value: unknown): number | null {
  const rating = typeof value === 'string' ? Number(value.replace(OUT_OF_TEN, '')) : value;
  const isValid = typeof rating === 'number' && rating >= 1 && rating <= 10;
  return isValid ? rating : null;
}
