/** A Markdown table. A cell's `|` is escaped, so that it doesn't end the cell. */
export function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [header, header.map(() => '-'), ...rows].map(line).join('\n');
}

export function code(text: string): string {
  return `\`${text}\``;
}

/** Help text is plain text, in which Markdown would take `<id>` for an HTML tag. */
export function escapeTags(text: string): string {
  return text.replace(/(`[^`]*`)|</g, (_, codeSpan: string | undefined) => codeSpan ?? '&lt;');
}

/** Joins a page's paragraphs, and leaves out those that are empty. */
export function paragraphs(...parts: string[]): string {
  return parts.filter((part) => part !== '').join('\n\n');
}
