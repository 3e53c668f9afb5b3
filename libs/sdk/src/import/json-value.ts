import { LIMITS, measureJson, messageOf, parseExact, WakelineError } from '@wakeline/domain';
import { invalid } from './fields.js';
import { walk } from './json-walk.js';
import type { Source, Span } from './source.js';

export const MAX_VALUES = 500_000;
/** JSON can spell a character in six bytes that a request sends in two or three. */
const MAX_TEXT_BYTES = 3 * LIMITS.httpBytes;

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function tooLarge(what: string, mostBytes: number = LIMITS.httpBytes): WakelineError {
  return new WakelineError('too_large', `${what} must be at most ${mostBytes / 2 ** 20} MiB`);
}

export function tooManyValues(what: string): WakelineError {
  return new WakelineError('too_large', `${what} must have at most ${MAX_VALUES.toLocaleString('en')} values`);
}

/** Parses the text of some spans, joined. What is too large is refused before anything is built. */
export function parse(source: Source, what: string, spans: Span[], mostBytes: number = LIMITS.httpBytes): unknown {
  if (spans.reduce((bytes, { start, end }) => bytes + end - start, 0) > MAX_TEXT_BYTES) throw tooLarge(what, mostBytes);
  const parts = spans.map((span) => source.bytes(span));
  const sizes = parts.map(measureJson);
  if (sizes.reduce((bytes, { minBytes }) => bytes + minBytes, 0) > mostBytes) throw tooLarge(what, mostBytes);
  if (sizes.reduce((count, { values }) => count + values, 0) > MAX_VALUES) throw tooManyValues(what);
  const text = parts.map(decode).join('');
  try {
    return parseExact(text);
  } catch (error) {
    // The position would be one in this part alone.
    return invalid(`It is not valid JSON: ${messageOf(error).replace(/ in JSON at .*/, '')}`);
  }
}

/** Parses a record that has to be in memory whole. */
export function parseWhole(source: Source, record: Span): unknown {
  return parse(source, 'A record with no array of messages', [record], MAX_TEXT_BYTES);
}

/** The messages of the array at an offset, parsed one at a time. Any that is no object or array comes as null. */
export function* messagesAt(source: Source, array: number): Generator<unknown> {
  let start = array;
  for (const { type, depth, at } of walk(source, array)) {
    if (depth !== 1) continue;
    if (type === 'scalar') yield null;
    else if (type === 'end') yield parse(source, 'A message', [{ start, end: at }]);
    else start = at;
  }
}

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    return invalid('It is not valid UTF-8; save the file as UTF-8');
  }
}
