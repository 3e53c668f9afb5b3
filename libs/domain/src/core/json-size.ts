const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const LETTER_U = 0x75;
const SPACE = 0x20;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
/** `\u0041` may stand for a character of one byte. */
const MAX_SAVED_BY_ESCAPE = 5;

export interface JsonSize {
  /** How deep its lists and objects nest. */
  depth: number;
  /** The items of its lists and the fields of its objects, at any depth. An empty list or object counts as one more. */
  values: number;
  /** Written again with no spacing and no needless escapes, it takes at least this many bytes. */
  minBytes: number;
}

/**
 * Measures JSON in UTF-8 without building any of it, since a parser needs a hundred times the size of some texts.
 * It checks no grammar.
 */
export function measureJson(bytes: Uint8Array): JsonSize {
  const size = { depth: 0, values: 0, minBytes: bytes.length };
  let level = 0;
  let isInString = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    if (byte === QUOTE) {
      isInString = !isInString;
    } else if (isInString) {
      if (byte !== BACKSLASH) continue;
      at++;
      size.minBytes -= bytes[at] === LETTER_U ? MAX_SAVED_BY_ESCAPE : 1;
    } else if (byte === COMMA) {
      size.values++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      size.values++;
      level++;
      size.depth = Math.max(size.depth, level);
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      level--;
    } else if (byte <= SPACE) {
      size.minBytes--;
    }
  }
  return size;
}
