import { parseExactly } from './json-numbers.js';

/** What stands between a bracket of a reply and the one that closes it. */
interface Span {
  text: string;
  /** Whether it is all that a Markdown code block holds. */
  isFenced: boolean;
  /** Whether it begins a line. */
  beginsLine: boolean;
}

const LOOKS_LIKE_JSON = /^(\{\s*["'}]|\[\s*([-\d"'[{\]]|true|false|null))/;
const FOOTNOTE_OR_CHECKBOX = /^\[(\d+| )\]$/;

/**
 * The JSON value that a model has answered with. Models put words or a code block around it, whatever they are told.
 * It throws unless exactly one value can be meant. Its errors quote nothing of the reply, which may hold a secret.
 */
export function jsonIn(reply: string, parse = parseExactly): unknown {
  const answer = withoutThinking(reply);
  try {
    return parse(answer);
  } catch {
    return parseWithoutQuoting(onlyCandidate(answer), parse);
  }
}

function withoutThinking(reply: string): string {
  const isOpened = reply.trimStart().startsWith('<think>');
  // Some servers open the thinking in the prompt. A closing tag that ends a line can't be inside a JSON string.
  const closing = (isOpened ? /<\/think>/ : /<\/think>\r?\n/).exec(reply);
  if (closing) return reply.slice(closing.index + closing[0].length);
  if (isOpened) throw new Error('it holds only thinking');
  return reply;
}

function onlyCandidate(answer: string): string {
  const candidates = spansOf(answer).filter(mayBeTheAnswer);
  const fenced = candidates.filter(({ isFenced }) => isFenced);
  const [only, ...others] = new Set((fenced.length > 0 ? fenced : candidates).map(({ text }) => text));
  if (only === undefined) throw new Error('it holds no JSON');
  if (others.length > 0) throw new Error(`it holds ${others.length + 1} JSON values, and any may be the answer`);
  return only;
}

function mayBeTheAnswer({ text, isFenced, beginsLine }: Span): boolean {
  if (isFenced) return true;
  return LOOKS_LIKE_JSON.test(text) && (beginsLine || !FOOTNOTE_OR_CHECKBOX.test(text));
}

/** Only the outermost spans, so that a part of a broken value never passes for the whole. */
function spansOf(answer: string): Span[] {
  const spans: Span[] = [];
  const opening = /[{[]/g;
  let previousEnd = 0;
  for (let found = opening.exec(answer); found; found = opening.exec(answer)) {
    const end = endOfSpan(answer, found.index);
    const before = answer.slice(previousEnd, found.index);
    const lineBefore = before.trimEnd().slice(before.trimEnd().lastIndexOf('\n') + 1);
    spans.push({
      text: answer.slice(found.index, end),
      isFenced: /```(json)?$/i.test(lineBefore) && /^\s*```/.test(answer.slice(end, end + 16)),
      beginsLine: before.slice(before.trimEnd().length).includes('\n'),
    });
    previousEnd = end;
    opening.lastIndex = end;
  }
  return spans;
}

/** A bracket that is never closed takes the rest of the reply. */
function endOfSpan(answer: string, start: number): number {
  let depth = 0;
  let isInString = false;
  for (let at = start; at < answer.length; at++) {
    const character = answer.charAt(at);
    if (character === '"') isInString = !isInString;
    else if (isInString && character === '\\') at++;
    else if (!isInString && '{['.includes(character)) depth++;
    else if (!isInString && '}]'.includes(character)) depth--;
    if (depth === 0) return at + 1;
  }
  return answer.length;
}

function parseWithoutQuoting(json: string, parse: (json: string) => unknown): unknown {
  try {
    return parse(json);
  } catch (error) {
    const where = /position \d+/.exec(String(error))?.[0];
    // The parser's error is not kept as the cause, because it quotes the reply.
    throw new Error(`its JSON is broken${where ? `, at ${where}` : ''}`);
  }
}
