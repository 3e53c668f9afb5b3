import { LIMITS } from '@wakeline/domain';
import { Composer, CST, isScalar, Lexer, LineCounter, Parser, type Document, type ParsedNode } from 'yaml';
import { tooDeepError, YamlError } from './yaml-error.js';

// A token is a key, a value, a punctuation mark or the end of a line. The parser needs about 700 bytes for each.
/** @limit runs The tokens of a YAML file: its keys, values, punctuation marks and lines. */
const MAX_TOKENS = 100_000;
/** Besides the open lists and mappings, the parser's stack holds the document and a scalar. */
const MAX_PARSER_STACK = LIMITS.nesting + 2;
const MAX_ERROR_CHARS = 200;
/** The library's check for duplicate keys takes quadratic time, so `buildYamlTree` does that check. */
const COMPOSER_OPTIONS = { uniqueKeys: false, resolveKnownTags: false, schema: 'core' };
const ONLY_SPACES = /^[ \t]*$/;
const NO_BREAK_SPACE_AFTER_MARK = /[:-]\u00a0/;

/** Returns the number of the line that an offset of the text is in. */
export type LineAt = (offset: number) => number;

/**
 * Parses a YAML or JSON text that must have exactly one document, into the `yaml` library's nodes. It drives the
 * library's lexer, parser and composer itself, to limit the time and memory that a hostile file can cost.
 */
export function parseDocument(text: string): { contents: ParsedNode; lineAt: LineAt } {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const lineAt: LineAt = (offset) => lines.linePos(offset).line;

  // The library creates an error for each misplaced mark, and their stack traces would cost more than all the rest.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const syntax = parseWithinLimits(text, new Parser(lines.addNewLine), lineAt);
    const documents = new Composer(COMPOSER_OPTIONS).compose(syntax);
    return { contents: contentsOfOnlyDocument(documents, text, lineAt), lineAt };
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Feeds the parser one token at a time, so that a text past a limit is refused before its tree grows. */
function* parseWithinLimits(text: string, parser: Parser, lineAt: LineAt): Generator<CST.Token> {
  let tokenCount = 0;
  for (const token of new Lexer().lex(text)) {
    tokenCount += weightOf(token);
    if (tokenCount > MAX_TOKENS) {
      const limit = `${MAX_TOKENS.toLocaleString('en')} tokens (keys, values, marks and lines)`;
      throw new YamlError(lineAt(parser.offset), `It must have at most ${limit}`);
    }

    yield* parser.next(token);
    if (parser.stack.length > MAX_PARSER_STACK) throw tooDeepError(lineAt(parser.offset));
  }
  yield* parser.end();
}

/** How much a token counts toward the limit. A text of several lines counts once for each line. */
function weightOf(token: string): number {
  const isLexerMarker = token === CST.SCALAR || token === CST.DOCUMENT;
  if (isLexerMarker || ONLY_SPACES.test(token)) return 0;

  let lineCount = 1;
  for (let index = token.indexOf('\n', 1); index >= 0; index = token.indexOf('\n', index + 1)) lineCount++;
  return lineCount;
}

/** Throws at the first syntax error, and unless there is exactly one document. Empty documents don't count. */
function contentsOfOnlyDocument(documents: Iterable<Document.Parsed>, text: string, lineAt: LineAt): ParsedNode {
  let firstContents: ParsedNode | undefined;
  for (const { errors, contents, range } of documents) {
    const [error] = errors;
    if (error) {
      const line = lineAt(error.pos[0]);
      const lineText = text.split('\n', line).at(-1) ?? '';
      throw new YamlError(line, explainPasteMistake(lineText) ?? error.message.slice(0, MAX_ERROR_CHARS));
    }

    const isEmpty = !contents || (isScalar(contents) && contents.source === '');
    if (isEmpty) continue;
    if (firstContents) throw new YamlError(lineAt(range[0]), 'A second document begins here; keep one in each file');
    firstContents = contents;
  }

  if (!firstContents) throw new YamlError(1, 'It is empty');
  return firstContents;
}

/** Names what a web page or a chat leaves in a line that is copied from it. The parser's own message would mislead. */
function explainPasteMistake(lineText: string): string | undefined {
  if (lineText.startsWith('```')) return 'It is inside a Markdown code fence; remove the lines that start with ```';
  if (NO_BREAK_SPACE_AFTER_MARK.test(lineText)) return 'It has a no-break space; type an ordinary one';
  return undefined;
}
