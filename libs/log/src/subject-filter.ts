export function hasWildcard(filter: string): boolean {
  return filter.includes('*') || filter.endsWith('>');
}

/**
 * Matches a subject as NATS does, for the log in memory. In a filter, `*` stands for any one token of the subject, and
 * a final `>` for one or more tokens.
 */
export function matchesFilter(filter: string, subject: string): boolean {
  const patterns = filter.split('.');
  const tokens = subject.split('.');
  const hasRightLength = patterns.at(-1) === '>' ? tokens.length >= patterns.length : tokens.length === patterns.length;
  if (!hasRightLength) return false;
  return patterns.every((pattern, index) => pattern === '*' || pattern === '>' || pattern === tokens[index]);
}
