import { parseWithUnsafeIntegersAsText } from './json-numbers.js';

/** A part of a reply that runs from an opening bracket or brace to the matching closing one. */
interface BracketedText {
  text: string;
  /** Whether the text is the whole content of a Markdown code block. */
  isCodeBlock: boolean;
  isAtLineStart: boolean;
}

const STARTS_LIKE_JSON = /^(\{\s*["'}]|\[\s*([-\d"'[{\]]|true|false|null))/;
const FOOTNOTE_OR_CHECKBOX = /^\[(\d+| )\]$/;
const ENDS_WITH_OPENING_FENCE = /```(json)?$/i;
const STARTS_WITH_CLOSING_FENCE = /^\s*```/;
const MAX_CHARS_TO_CLOSING_FENCE = 16;

/**
 * Extracts the JSON value from a model's reply. Models put words or a code block around the value, whatever they are
 * told. Throws unless exactly one value can be meant. The errors quote nothing of the reply, which may hold a secret.
 */
export function jsonIn(reply: string, parse = parseWithUnsafeIntegersAsText): unknown {
  const answer = withoutThinking(reply);
  try {
    return parse(answer);
  } catch {
    return parseWithSafeError(findOnlyCandidate(answer), parse);
  }
}

/** Drops the `<think>…</think>` section with which a reasoning model may begin its reply. */
function withoutThinking(reply: string): string {
  const hasOpeningTag = reply.trimStart().startsWith('<think>');
  // Some servers put the opening tag in the prompt, so the reply has only the closing tag. That tag counts only at the
  // end of a line, where it can't be inside a JSON string.
  const closingTagPattern = hasOpeningTag ? /<\/think>/ : /<\/think>\r?\n/;
  const closingTag = closingTagPattern.exec(reply);
  if (closingTag) return reply.slice(closingTag.index + closingTag[0].length);
  if (hasOpeningTag) throw new Error('it holds only thinking');
  return reply;
}

/** Finds the one text that may be the JSON answer. A code block takes precedence over JSON among words. */
function findOnlyCandidate(answer: string): string {
  const candidates = findBracketedTexts(answer).filter(mayBeTheAnswer);
  const codeBlocks = candidates.filter(({ isCodeBlock }) => isCodeBlock);
  const preferred = codeBlocks.length > 0 ? codeBlocks : candidates;

  const distinctTexts = new Set(preferred.map(({ text }) => text));
  const [first] = distinctTexts;
  if (first === undefined) throw new Error('it holds no JSON');
  if (distinctTexts.size > 1) throw new Error(`it holds ${distinctTexts.size} JSON values, and any may be the answer`);
  return first;
}

function mayBeTheAnswer({ text, isCodeBlock, isAtLineStart }: BracketedText): boolean {
  if (isCodeBlock) return true;
  return STARTS_LIKE_JSON.test(text) && (isAtLineStart || !FOOTNOTE_OR_CHECKBOX.test(text));
}

/** Finds only the outermost brackets, so that a valid part of a broken value is never taken for the whole answer. */
function findBracketedTexts(answer: string): BracketedText[] {
  const found: BracketedText[] = [];
  const openingBracket = /[{[]/g;
  let previousEnd = 0;
  for (let match = openingBracket.exec(answer); match; match = openingBracket.exec(answer)) {
    const start = match.index;
    const end = endOfBrackets(answer, start);

    const wordsBefore = answer.slice(previousEnd, start).trimEnd();
    const lastLineBefore = wordsBefore.slice(wordsBefore.lastIndexOf('\n') + 1);
    const spaceBefore = answer.slice(previousEnd + wordsBefore.length, start);
    const textAfter = answer.slice(end, end + MAX_CHARS_TO_CLOSING_FENCE);
    found.push({
      text: answer.slice(start, end),
      isCodeBlock: ENDS_WITH_OPENING_FENCE.test(lastLineBefore) && STARTS_WITH_CLOSING_FENCE.test(textAfter),
      isAtLineStart: spaceBefore.includes('\n'),
    });

    previousEnd = end;
    openingBracket.lastIndex = end;
  }
  return found;
}

/** The offset just after the bracket that closes the bracket at `start`, or the answer's end if none closes it. */
function endOfBrackets(answer: string, start: number): number {
  let depth = 0;
  let isInString = false;
  for (let index = start; index < answer.length; index++) {
    const character = answer.charAt(index);
    if (character === '"') {
      isInString = !isInString;
    } else if (isInString) {
      // The escaped character is skipped, since it may be a quote.
      if (character === '\\') index++;
    } else if ('{['.includes(character)) {
      depth++;
    } else if ('}]'.includes(character)) {
      depth--;
    }
    if (depth === 0) return index + 1;
  }
  return answer.length;
}

/** The parser's own error quotes the reply, so it is replaced, and is not even kept as the cause. */
function parseWithSafeError(json: string, parse: (json: string) => unknown): unknown {
  try {
    return parse(json);
  } catch (error) {
    const position = /position \d+/.exec(String(error))?.[0];
    throw new Error(position ? `its JSON is broken, at ${position}` : 'its JSON is broken');
  }
}
