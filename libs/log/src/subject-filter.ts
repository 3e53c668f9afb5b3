export function hasWildcard(filter: string): boolean {
  return filter.includes('*') || filter.endsWith('>');
}

/** In a filter, `*` stands for any one token of the subject, and a final `>` for one or more. */
export function matchesFilter(filter: string, subject: string): boolean {
  const wanted = filter.split('.');
  const tokens = subject.split('.');
  const isLengthRight = wanted.at(-1) === '>' ? tokens.length >= wanted.length : tokens.length === wanted.length;
  return isLengthRight && wanted.every((token, index) => token === '*' || token === '>' || token === tokens[index]);
}
