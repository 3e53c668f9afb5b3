export const UNTITLED = 'New conversation';
const TITLE_CHARS = 50;
/** A title needs no more of a message than this. */
const HEAD_CHARS = 1000;

let segmenter: Intl.Segmenter | undefined;

/** One line, of at most 50 UTF-16 units, cut between whole characters as a reader sees them. */
export function titleFrom(text: string): string {
  const line = text
    .trimStart()
    .slice(0, HEAD_CHARS)
    .replace(/\p{Cs}/gu, '\ufffd')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  if (line.length <= TITLE_CHARS) return line || UNTITLED;
  let title = '';
  for (const { segment } of (segmenter ??= new Intl.Segmenter('en')).segment(line)) {
    if (title.length + segment.length >= TITLE_CHARS) break;
    title += segment;
  }
  return `${title.trimEnd()}…`;
}
