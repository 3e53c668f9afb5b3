export const UNTITLED = 'New conversation';

const MAX_TITLE_CHARS = 50;
/** Only this much of a message is read for its title, because a message can be very long. */
const MAX_SOURCE_CHARS = 1000;

const LONE_SURROGATES = /\p{Cs}/gu;
const REPLACEMENT_CHARACTER = '\ufffd';
const SPACES_AND_CONTROLS = /[\s\p{Cc}]+/gu;

let graphemeSegmenter: Intl.Segmenter | undefined;

/**
 * Derives a title from the beginning of a message: one line of at most 50 UTF-16 units. A longer line is truncated
 * between whole characters as a reader sees them, so an emoji is never split.
 */
export function titleFrom(text: string): string {
  const beginning = text.trimStart().slice(0, MAX_SOURCE_CHARS);
  const line = beginning.replace(LONE_SURROGATES, REPLACEMENT_CHARACTER).replace(SPACES_AND_CONTROLS, ' ').trim();
  if (line.length <= MAX_TITLE_CHARS) return line || UNTITLED;

  graphemeSegmenter ??= new Intl.Segmenter('en');
  let title = '';
  for (const { segment } of graphemeSegmenter.segment(line)) {
    // One unit must stay free for the ellipsis.
    if (title.length + segment.length >= MAX_TITLE_CHARS) break;
    title += segment;
  }
  return `${title.trimEnd()}…`;
}
