/** Users' text as one line that can't move the cursor, recolour the terminal or reverse what follows. */
export function printable(text: string): string {
  return text
    .replace(/[\t\r\n]+/g, ' ')
    .replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The same for text of many lines, which keeps its newlines and tabs. */
export function printableLines(text: string): string {
  return text.replaceAll('\r', '').replace(/[^\t\n]+/g, printable);
}

/** A line for a person, kept apart from the output that a program may be reading. */
export function note(message: string): void {
  process.stderr.write(noteLine(message));
}

export function noteLine(message: string): string {
  return `wakeline: ${printable(message)}\n`;
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value));
}
