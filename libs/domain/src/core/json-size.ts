const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const LETTER_U = 0x75;
const SPACE = 0x20;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
/** An escape of six bytes, such as `\u0041`, may stand for a character of one byte. */
const MAX_UNICODE_ESCAPE_OVERHEAD = 5;

export interface JsonSize {
  /** How deep the lists and objects nest. */
  depth: number;
  /** The number of list items and object fields, at any depth. An empty list or object counts as one more. */
  values: number;
  /** A lower bound on the size of the same JSON, written with no spacing and no needless escapes. */
  minBytes: number;
}

/**
 * Measures JSON in UTF-8 without parsing it, so that an oversized request can be refused cheaply.
 * For some texts, a parser needs a hundred times the text's size in memory. The grammar is not checked.
 */
export function measureJson(bytes: Uint8Array): JsonSize {
  const size = { depth: 0, values: 0, minBytes: bytes.length };
  let currentDepth = 0;
  let isInString = false;
  for (let index = 0; index < bytes.length; index++) {
    const byte = bytes[index] ?? 0;
    if (byte === QUOTE) {
      isInString = !isInString;
    } else if (isInString) {
      if (byte !== BACKSLASH) continue;
      // The escaped byte is skipped, since it may be a quote.
      index++;
      size.minBytes -= bytes[index] === LETTER_U ? MAX_UNICODE_ESCAPE_OVERHEAD : 1;
    } else if (byte === COMMA) {
      size.values++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      size.values++;
      currentDepth++;
      size.depth = Math.max(size.depth, currentDepth);
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      currentDepth--;
    } else if (byte <= SPACE) {
      size.minBytes--;
    }
  }
  return size;
}
