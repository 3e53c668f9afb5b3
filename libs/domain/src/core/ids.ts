import { z } from 'zod';

/** @limit requests An id. */
export const MAX_ID_CHARS = 128;

/** The id of an entity or of a pool of workers. An entity's id is a part of NATS subjects and of URLs. */
export const Id = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$/,
    'must be 1 to 128 characters: letters, digits, "_" and "-", starting with a letter or digit',
  );

/** The name of a step, a skill, a memory, or a board's item or agent. */
export const Key = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, {
  error: 'must be 1 to 64 letters, digits, "_" and "-", starting with a letter or digit',
  // Later checks, of how a blueprint's names refer to each other, would only report the same mistake again.
  abort: true,
});

/** The id of the pool of workers that serves all work that names no other pool. */
export const DEFAULT_POOL = 'default';

const HASH_SUFFIX_CHARS = 8;
const MAX_READABLE_CHARS = MAX_ID_CHARS - '-'.length - HASH_SUFFIX_CHARS;

/**
 * Turns any text, such as a host name, into a valid id. A text that is a valid id already is returned as it is.
 * Any other text gets a part of its hash, in hex, as a suffix, so that `a.b` and `a-b` give different ids.
 */
export function toValidId(text: string, hash: (text: string) => string): string {
  if (Id.safeParse(text).success) return text;

  const readablePart = text
    .replace(/[^A-Za-z0-9_-]+/g, '-')
    .replace(/^[_-]+/, '')
    .slice(0, MAX_READABLE_CHARS);
  return `${readablePart || 'host'}-${hash(text).slice(0, HASH_SUFFIX_CHARS)}`;
}
