import { messageOf, quote } from '@wakeline/domain';
import { jsonParser, type Token } from 'stream-json/core/parser.js';
import { invalid } from './fields.js';
import type { Source } from './source.js';

const MAX_DEPTH = 1000;
const MAX_KEY_BYTES = 64 * 1024;
const QUOTED_CHARS = 256;
const UP_TO_BRACKET = /[^{}[\]]*[{}[\]]?/y;
const SCALARS = new Set(['startString', 'startNumber', 'trueValue', 'falseValue', 'nullValue']);

/** The beginning of a value, or the end of an object or an array. */
export interface Step {
  type: 'object' | 'array' | 'scalar' | 'end';
  /** How many objects and arrays are around the value. */
  depth: number;
  /** The last key before it. */
  key: string;
  /** The offset of its opening bracket, or the one after its closing bracket. A scalar has none of its own. */
  at: number;
}

/**
 * Walks through the object or array at an offset, checks its grammar, and builds none of it.
 * The parser reports no offsets. So it is fed up to one bracket at a time, and that bracket's offset is known.
 * `opening` stands for the beginning of a value that the offset is in the middle of.
 */
export function* walk(source: Source, start: number, opening = ''): Generator<Step> {
  const parser = jsonParser({ packValues: false, packKeys: true, streamKeys: false, maxPackedLength: MAX_KEY_BYTES });
  let depth = 0;
  let key = '';
  let at = start - opening.length;
  let text = opening;
  let index = 0;
  while (at < source.size) {
    if (index === text.length) {
      text = source.textFrom(at) || invalid('The file got shorter while it was read');
      index = 0;
    }
    UP_TO_BRACKET.lastIndex = index;
    UP_TO_BRACKET.test(text);
    const piece = text.slice(index, UP_TO_BRACKET.lastIndex);
    index += piece.length;
    at += piece.length;
    for (const token of tokensOf(parser, piece)) {
      if (token.name === 'keyValue') {
        key = token.value;
      } else if (SCALARS.has(token.name)) {
        yield { type: 'scalar', depth, key, at };
      } else if (token.name === 'startObject' || token.name === 'startArray') {
        if (depth === MAX_DEPTH) invalid(`Its nesting must be at most ${MAX_DEPTH} levels deep`);
        yield { type: token.name === 'startObject' ? 'object' : 'array', depth, key, at: at - 1 };
        depth++;
      } else if (token.name === 'endObject' || token.name === 'endArray') {
        depth--;
        yield { type: 'end', depth, key, at };
        if (depth === 0) return;
      }
    }
  }
  invalid('It is not valid JSON: it is cut short');
}

function tokensOf(parser: ReturnType<typeof jsonParser>, text: string): Token[] {
  try {
    return (parser(text) as { values?: Token[] }).values ?? [];
  } catch (error) {
    if (error instanceof RangeError) invalid(`A key must be at most ${MAX_KEY_BYTES >> 10} KiB`);
    const reason = messageOf(error).replace('Parser cannot parse input: ', '');
    return invalid(
      `It is not valid JSON: ${reason}, in ${quote(text.slice(0, QUOTED_CHARS).replace(/[^!-~]+/g, ' '))}`,
    );
  }
}
