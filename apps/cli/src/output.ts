// How the CLI prints. Results go to stdout, notes for a person go to stderr, and untrusted text is sanitized first.

/** Control characters, halves of surrogate pairs, and the characters that change the direction of text. */
const UNSAFE_CHARACTERS = /[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu;

/** Turns untrusted text into one line that can't move the cursor, recolour the terminal or reverse what follows. */
export function sanitizeLine(text: string): string {
  return text.replace(/[\t\r\n]+/g, ' ').replace(UNSAFE_CHARACTERS, unicodeEscapeOf);
}

/** Like `sanitizeLine`, but keeps newlines and tabs. */
export function sanitizeText(text: string): string {
  return text.replaceAll('\r', '').replace(/[^\t\n]+/g, sanitizeLine);
}

/** Prints a line for a person on stderr, apart from the output that a program may be reading. */
export function printNote(message: string): void {
  process.stderr.write(formatNote(message));
}

export function formatNote(message: string): string {
  return `wakeline: ${sanitizeLine(message)}\n`;
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value));
}

function unicodeEscapeOf(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
