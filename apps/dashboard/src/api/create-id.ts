const MAX_SLUG_CHARS = 40;

/** An id for a new entity, such as `my-project-1x9k2fa`. Its random end makes it unlikely to be taken. */
export function createId(name: string): string {
  const hyphenated = name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  const slug = hyphenated.slice(0, MAX_SLUG_CHARS).replace(/^-|-$/g, '');

  const [random = 0] = crypto.getRandomValues(new Uint32Array(1));
  const suffix = random.toString(36);
  return slug ? `${slug}-${suffix}` : suffix;
}
