const SHOWN_FILES = 10;

export function someOf(files: readonly string[]): string {
  return (
    files.slice(0, SHOWN_FILES).join(', ') +
    (files.length > SHOWN_FILES ? `, and ${files.length - SHOWN_FILES} more` : '')
  );
}
