import { checkJsonSize, LIMITS, measureJson, messageOf, parseExact, WakelineError } from '@wakeline/domain';
import { decode, type Source } from './source.js';

export const BYTE = {
  tab: 0x09,
  newline: 0x0a,
  return: 0x0d,
  space: 0x20,
  quote: 0x22,
  comma: 0x2c,
  colon: 0x3a,
  escape: 0x5c,
  openArray: 0x5b,
  closeArray: 0x5d,
  openObject: 0x7b,
  closeObject: 0x7d,
  end: -1,
} as const;

/** In place of an offset: the JSON breaks off, or its quotes and brackets don't pair. */
export const BROKEN = -1;
const AFTER_STRING: number[] = [BYTE.comma, BYTE.colon, BYTE.closeArray, BYTE.closeObject];
export const MAX_DEPTH = 1000;
export const MAX_FIELDS = 10_000;
const MAX_VALUES = 500_000;
const IS_IN_WORD = Array.from({ length: 128 }, (_, byte) => /[\w.+-]/.test(String.fromCharCode(byte)));
const MAX_KEY_BYTES = 256;
/** JSON can spell a character in six bytes that a request sends in two or three. */
const MAX_VALUE_BYTES = 3 * LIMITS.httpBytes;

export interface Span {
  start: number;
  end: number;
}

/** A field of an object: where its value is, and where its key is, without the quotes. */
export interface Member extends Span {
  key: Span;
}

export function keyOf(source: Source, { key }: Member): string {
  return source.glimpse(key.start, Math.min(key.end, key.start + MAX_KEY_BYTES));
}

/** An object's first member with this key, which must be in ASCII. Only keys of that length are decoded. */
export function memberNamed(source: Source, start: number, name: string): Member | undefined {
  for (const member of members(source, start)) {
    if (member.key.end - member.key.start === name.length && keyOf(source, member) === name) return member;
  }
  return undefined;
}

export function isSpace(byte: number): boolean {
  return byte === BYTE.space || byte === BYTE.newline || byte === BYTE.return || byte === BYTE.tab;
}

/** Byte order marks count as space: files that were joined have one at each joint. */
export function skipSpace(source: Source, at: number): number {
  for (; ; at++) {
    const byte = source.byte(at);
    if (byte === 0xef && source.byte(at + 1) === 0xbb && source.byte(at + 2) === 0xbf) at += 2;
    else if (!isSpace(byte)) return at;
  }
}

function endOfString(source: Source, at: number): number {
  for (let escaped = false; ;) {
    const byte = source.byte(++at);
    if (byte === BYTE.newline || byte === BYTE.end) return BROKEN;
    if (byte === BYTE.quote && !escaped) return at + 1;
    escaped = byte === BYTE.escape && !escaped;
  }
}

function endOfWord(source: Source, start: number): number {
  let at = start;
  while (IS_IN_WORD[source.byte(at)]) at++;
  return at > start ? at : BROKEN;
}

/** Finds where a value ends without building it. `parse` checks the rest of the grammar. */
export function endOfValue(source: Source, at: number): number {
  const first = source.byte(at);
  if (first === BYTE.quote) return endOfString(source, at);
  if (first !== BYTE.openObject && first !== BYTE.openArray) return endOfWord(source, at);
  return endOfCollection(source, at);
}

/** The brackets that `endOfCollection` waits for, the outermost first. One array serves every call. */
const closers = new Uint8Array(MAX_DEPTH);

function endOfCollection(source: Source, start: number): number {
  let depth = 0;
  let before: number = BYTE.colon;
  for (let at = start; ; at++) {
    const byte = source.byte(at);
    if (byte <= BYTE.space && isSpace(byte)) continue;
    // Without the second check, two lost quotes would pair up around the good records between them.
    if (byte === BYTE.end || (before === BYTE.quote && !AFTER_STRING.includes(byte))) return BROKEN;
    if (byte === BYTE.quote) {
      const end = endOfString(source, at);
      if (end === BROKEN) return BROKEN;
      at = end - 1;
    } else if (byte === BYTE.openObject || byte === BYTE.openArray) {
      // This is what stops a line that was cut short from swallowing all the lines after it.
      const listed = (before === BYTE.comma || before === BYTE.openArray) && closers[depth - 1] === BYTE.closeArray;
      if ((!listed && before !== BYTE.colon) || depth === MAX_DEPTH) return BROKEN;
      closers[depth++] = byte === BYTE.openObject ? BYTE.closeObject : BYTE.closeArray;
    } else if (byte === BYTE.closeObject || byte === BYTE.closeArray) {
      if (closers[--depth] !== byte) return BROKEN;
      if (depth === 0) return at + 1;
    }
    before = byte;
  }
}

/** An object's members, up to the first that is broken, or to the first past the limit. */
export function* members(source: Source, start: number): Generator<Member> {
  let at = start;
  for (let count = 0; count <= MAX_FIELDS && (at === start || source.byte(at) === BYTE.comma); count++) {
    const keyAt = skipSpace(source, at + 1);
    const keyEnd = source.byte(keyAt) === BYTE.quote ? endOfString(source, keyAt) : BROKEN;
    if (keyEnd === BROKEN) return;
    const colon = skipSpace(source, keyEnd);
    if (source.byte(colon) !== BYTE.colon) return;
    const valueAt = skipSpace(source, colon + 1);
    const end = endOfValue(source, valueAt);
    yield { key: { start: keyAt + 1, end: keyEnd - 1 }, start: valueAt, end };
    if (end === BROKEN) return;
    at = skipSpace(source, end);
  }
}

/** The values of an array, parsed one at a time. */
export function* elements(source: Source, array: Span): Generator<unknown> {
  for (let start = skipSpace(source, array.start + 1); start < array.end - 1;) {
    const end = endOfValue(source, start);
    const after = end === BROKEN ? start : skipSpace(source, end);
    if (end === BROKEN || (after < array.end - 1 && source.byte(after) !== BYTE.comma))
      throw new WakelineError('validation', 'It is not valid JSON: its messages must have one comma between each two');
    yield parse(source, { start, end });
    start = skipSpace(source, after + 1);
  }
}

function tooLarge(): WakelineError {
  return new WakelineError('too_large', `A message or a field must be at most ${LIMITS.httpBytes / 2 ** 20} MiB`);
}

/** Parses the text of these spans, joined. */
export function parse(source: Source, ...spans: Span[]): unknown {
  if (spans.reduce((bytes, { start, end }) => bytes + end - start, 0) > MAX_VALUE_BYTES) throw tooLarge();
  const bytes = source.joined(spans);
  const size = measureJson(bytes);
  checkJsonSize('A message or a field', size, { nesting: MAX_DEPTH, jsonValues: MAX_VALUES });
  if (size.minBytes > LIMITS.httpBytes) throw tooLarge();
  const text = decode(bytes);
  try {
    return parseExact(text);
  } catch (error) {
    // The position would be one in this part alone.
    throw new WakelineError('validation', `It is not valid JSON: ${messageOf(error).replace(/ in JSON at .*/, '')}`);
  }
}
