import { messageOf, quote } from '@wakeline/domain';
import { jsonParser, type Token } from 'stream-json/core/parser.js';
import { throwInvalid, throwTruncatedJson } from './errors.js';
import type { Source } from './import-source.js';

const MAX_DEPTH = 1000;
const MAX_KEY_BYTES = 64 * 1024;
const MAX_QUOTED_CHARS = 256;
const THROUGH_NEXT_BRACKET = /[^{}[\]]*[{}[\]]?/y;
const SPACE_OR_NOT_ASCII = /[^!-~]+/g;
const SCALAR_TOKENS = new Set(['startString', 'startNumber', 'trueValue', 'falseValue', 'nullValue']);

/** The beginning of a JSON value, or the end of an object or an array. */
export interface JsonBoundary {
  type: 'object' | 'array' | 'scalar' | 'end';
  /** How many objects and arrays are around the value. */
  depth: number;
  /** The last key that came before this boundary. */
  key: string;
  /** The offset in the file of an opening bracket, or just after a closing bracket. It means nothing for a scalar. */
  offset: number;
}

/**
 * Walks through the JSON object or array that begins at an offset of an imported file. It checks the grammar and builds
 * no value, so it can find the parts of a record that is too large to hold in memory.
 *
 * To begin in the middle of a value, give a `prefix`: JSON text that stands in for the part before the offset.
 */
export function* walkJson(source: Source, start: number, prefix = ''): Generator<JsonBoundary> {
  const parser = jsonParser({ packValues: false, packKeys: true, streamKeys: false, maxPackedLength: MAX_KEY_BYTES });
  let depth = 0;
  let key = '';
  let offset = start - prefix.length;
  let text = prefix;
  let indexInText = 0;

  while (offset < source.size) {
    if (indexInText === text.length) {
      text = source.rawTextFrom(offset);
      indexInText = 0;
      if (!text) throwInvalid('The file got shorter while it was read');
    }

    // The parser reports no offsets. So each piece that it gets ends at a bracket, whose offset is then known.
    const piece = sliceThroughNextBracket(text, indexInText);
    indexInText += piece.length;
    offset += piece.length;

    for (const token of feedParser(parser, piece)) {
      if (token.name === 'keyValue') {
        key = token.value;
      } else if (SCALAR_TOKENS.has(token.name)) {
        yield { type: 'scalar', depth, key, offset };
      } else if (token.name === 'startObject' || token.name === 'startArray') {
        if (depth === MAX_DEPTH) throwInvalid(`Its nesting must be at most ${MAX_DEPTH} levels deep`);
        yield { type: token.name === 'startObject' ? 'object' : 'array', depth, key, offset: offset - 1 };
        depth++;
      } else if (token.name === 'endObject' || token.name === 'endArray') {
        depth--;
        yield { type: 'end', depth, key, offset };
        if (depth === 0) return;
      }
    }
  }
  throwTruncatedJson();
}

/** The text from an index through the next bracket, or to the end if there is no bracket. */
function sliceThroughNextBracket(text: string, index: number): string {
  THROUGH_NEXT_BRACKET.lastIndex = index;
  THROUGH_NEXT_BRACKET.test(text);
  return text.slice(index, THROUGH_NEXT_BRACKET.lastIndex);
}

/** Returns the tokens that this piece of text completes. */
function feedParser(parser: ReturnType<typeof jsonParser>, piece: string): Token[] {
  try {
    return (parser(piece) as { values?: Token[] }).values ?? [];
  } catch (error) {
    if (error instanceof RangeError) throwInvalid(`A key must be at most ${MAX_KEY_BYTES / 1024} KiB`);

    const reason = messageOf(error).replace('Parser cannot parse input: ', '');
    const excerpt = piece.slice(0, MAX_QUOTED_CHARS).replace(SPACE_OR_NOT_ASCII, ' ');
    return throwInvalid(`It is not valid JSON: ${reason}, in ${quote(excerpt)}`);
  }
}
