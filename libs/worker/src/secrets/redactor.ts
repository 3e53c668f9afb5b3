/** A shorter key is probably a placeholder, such as the "x" that a local model server is often given. */
export const MIN_KEY_CHARS = 8;

/**
 * Creates a function that replaces each of these secrets in a text. The function also finds a secret that is escaped
 * as it would be in a URL or in a JSON string.
 */
export function withoutSecrets(secrets: readonly string[], replacement: string): (text: string) => string {
  if (secrets.length === 0) return (text) => text;

  const spellings = new Set(secrets.flatMap(spellingsOf));
  // The longest must match first, because one secret may contain another.
  const longestFirst = [...spellings].sort((a, b) => b.length - a.length);
  const anySecret = new RegExp(longestFirst.map(patternOf).join('|'), 'g');
  return (text) => text.replace(anySecret, replacement);
}

function spellingsOf(secret: string): string[] {
  const inJsonString = JSON.stringify(secret).slice(1, -1);
  return [secret, encodeURIComponent(secret), inJsonString];
}

/** A short secret matches only as a whole word, so that a placeholder such as "x" is not cut out of other words. */
function patternOf(secret: string): string {
  const escaped = secret.replace(/\W/g, '\\$&');
  return secret.length < MIN_KEY_CHARS ? `(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])` : escaped;
}
