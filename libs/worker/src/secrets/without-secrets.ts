/** Makes a function that takes these out of a text, also as a URL or JSON would have them. */
export function withoutSecrets(secrets: readonly string[], mark: string): (text: string) => string {
  const forms = secrets.flatMap((key) => [key, encodeURIComponent(key), JSON.stringify(key).slice(1, -1)]);
  // Longest first, since one may hold another.
  const patterns = [...new Set(forms)].sort((a, b) => b.length - a.length).map(patternOf);
  const any = new RegExp(patterns.join('|'), 'g');
  return (text) => (forms.length > 0 ? text.replace(any, mark) : text);
}

/** Local servers are often given a stand-in such as "x", which must not be cut out of other words. */
function patternOf(key: string): string {
  const literal = key.replace(/\W/g, '\\$&');
  return key.length < 8 ? `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])` : literal;
}
