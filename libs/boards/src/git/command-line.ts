const NEEDS_NO_QUOTES = /^[\w@%+=:,./-]+$/;

/** Joins a command's words into one line, for a person to read or to paste into a shell. Dry runs print such lines. */
export function formatCommandLine(words: readonly string[]): string {
  return words.map(quoteForShell).join(' ');
}

function quoteForShell(word: string): string {
  return NEEDS_NO_QUOTES.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
