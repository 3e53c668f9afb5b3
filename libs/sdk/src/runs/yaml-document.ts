import { LIMITS } from '@wakeline/domain';
import { Composer, CST, isScalar, Lexer, LineCounter, Parser, type Document, type ParsedNode } from 'yaml';

/** A token is a key, a value, a mark or the end of a line. The parser needs about 700 bytes for each. */
const MAX_TOKENS = 100_000;
/** The library's own check of keys takes quadratic time. */
const OPTIONS = { uniqueKeys: false, resolveKnownTags: false, schema: 'core' };
/** Besides the open lists and mappings, the parser's stack holds the document and a scalar. */
const MAX_STACK = LIMITS.nesting + 2;

type LineAt = (offset: number) => number;

export class Unreadable extends Error {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

export function tooDeep(line: number): Unreadable {
  return new Unreadable(line, `It must nest at most ${LIMITS.nesting - 1} levels deep`);
}

/** Parses the one document of a YAML or JSON text. */
export function parseDocument(text: string): { contents: ParsedNode; lineAt: LineAt } {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const lineAt: LineAt = (offset) => lines.linePos(offset).line;
  // The library makes an error for each stray mark, and their stack traces would cost more than all the rest.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const documents = new Composer(OPTIONS).compose(syntaxOf(text, new Parser(lines.addNewLine), lineAt));
    return { contents: onlyContents(documents, text, lineAt), lineAt };
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Feeds the parser a token at a time, so that a text past a limit is refused before its tree grows. */
function* syntaxOf(text: string, parser: Parser, lineAt: LineAt): Generator<CST.Token> {
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    tokens += countOf(token);
    if (tokens > MAX_TOKENS) {
      const limit = `${MAX_TOKENS.toLocaleString('en')} tokens (keys, values, marks and lines)`;
      throw new Unreadable(lineAt(parser.offset), `It must have at most ${limit}`);
    }
    yield* parser.next(token);
    if (parser.stack.length > MAX_STACK) throw tooDeep(lineAt(parser.offset));
  }
  yield* parser.end();
}

/** Spacing counts for nothing, and a text of several lines once for each line. */
function countOf(token: string): number {
  if (token === CST.SCALAR || token === CST.DOCUMENT || /^[ \t]*$/.test(token)) return 0;
  let count = 1;
  for (let at = token.indexOf('\n', 1); at >= 0; at = token.indexOf('\n', at + 1)) count++;
  return count;
}

/** Documents with nothing in them are passed over. */
function onlyContents(documents: Iterable<Document.Parsed>, text: string, lineAt: LineAt): ParsedNode {
  let found: ParsedNode | undefined;
  for (const { errors, contents, range } of documents) {
    const [error] = errors;
    if (error) {
      const line = lineAt(error.pos[0]);
      throw new Unreadable(line, pastingFault(text.split('\n', line).at(-1) ?? '') ?? error.message.slice(0, 200));
    }
    if (!contents || (isScalar(contents) && contents.source === '')) continue;
    if (found) throw new Unreadable(lineAt(range[0]), 'A second document begins here; keep one in each file');
    found = contents;
  }
  if (!found) throw new Unreadable(1, 'It is empty');
  return found;
}

/** Names what a web page or a chat leaves in a line that is copied from it. The parser's own words would mislead. */
function pastingFault(line: string): string | undefined {
  if (line.startsWith('```')) return 'It is inside a Markdown code fence; remove the lines that start with ```';
  return /[:-]\u00a0/.test(line) ? 'It has a no-break space; type an ordinary one' : undefined;
}
