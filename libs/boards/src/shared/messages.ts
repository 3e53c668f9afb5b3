// Pieces of text that the messages of both agents and the bundler use.

const MAX_LISTED_PATHS = 10;
const SHORT_HASH_CHARS = 12;

/** Lists the first few paths, and counts the rest: "a, b, c, and 5 more". */
export function formatPaths(paths: readonly string[]): string {
  const listed = paths.slice(0, MAX_LISTED_PATHS).join(', ');
  const moreCount = paths.length - MAX_LISTED_PATHS;
  return moreCount > 0 ? `${listed}, and ${moreCount} more` : listed;
}

/** Tells an agent that its work conflicts with the base branch, and how to fix that. */
export function formatConflictAdvice(base: string, files: readonly string[]): string {
  return `It conflicts with ${base} in ${formatPaths(files)}. Run \`git merge origin/${base}\`, resolve the conflicts, and commit`;
}

export function shortHashOf(commit: string): string {
  return commit.slice(0, SHORT_HASH_CHARS);
}
