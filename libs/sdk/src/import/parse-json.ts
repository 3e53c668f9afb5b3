import { LIMITS, measureJson, messageOf, parseWithLargeNumbers } from '@wakeline/domain';
import { MAX_VALUES, throwInvalid, tooLargeError, tooManyValuesError } from './errors.js';
import type { ByteRange, ImportSource } from './import-source.js';
import { walkJson } from './walk-json.js';

/**
 * More than a request may have, because JSON can spell a character in six bytes that a request sends in two or three.
 */
const MAX_TEXT_BYTES = 3 * LIMITS.httpBytes;
const POSITION_IN_ERROR = / in JSON at .*/;

const strictUtf8 = new TextDecoder('utf-8', { fatal: true });

/**
 * Parses a part of an imported file, which is the text of the ranges joined together. A part that is too large is
 * refused before any value is built, so that a hostile file can't exhaust the memory. `subject` names the part in
 * errors.
 */
export function parseRanges(
  source: ImportSource,
  subject: string,
  ranges: ByteRange[],
  maxBytes: number = LIMITS.httpBytes,
): unknown {
  const textBytes = sum(ranges.map(({ start, end }) => end - start));
  if (textBytes > MAX_TEXT_BYTES) throw tooLargeError(subject, maxBytes);

  const parts = ranges.map((range) => source.readBytes(range));
  const sizes = parts.map(measureJson);
  if (sum(sizes.map(({ minBytes }) => minBytes)) > maxBytes) throw tooLargeError(subject, maxBytes);
  if (sum(sizes.map(({ values }) => values)) > MAX_VALUES) throw tooManyValuesError(subject);

  const text = parts.map(decodeUtf8).join('');
  try {
    // Unlike `JSON.parse`, this keeps every digit of a number that is too large for a float.
    return parseWithLargeNumbers(text);
  } catch (error) {
    // The parser's position counts from the beginning of this part, and would mislead a reader of the file.
    return throwInvalid(`It is not valid JSON: ${messageOf(error).replace(POSITION_IN_ERROR, '')}`);
  }
}

/** Parses a record that has no array of messages to read one at a time, and so must be in memory whole. */
export function parseWholeRecord(source: ImportSource, record: ByteRange): unknown {
  return parseRanges(source, 'A record with no array of messages', [record], MAX_TEXT_BYTES);
}

/**
 * Parses the items of the array that begins at an offset, one at a time. A scalar, which is no message, comes as null.
 */
export function* parseMessagesAt(source: ImportSource, arrayStart: number): Generator<unknown> {
  let messageStart = arrayStart;
  for (const { type, depth, offset } of walkJson(source, arrayStart)) {
    if (depth !== 1) continue;

    if (type === 'scalar') yield null;
    else if (type === 'end') yield parseRanges(source, 'A message', [{ start: messageStart, end: offset }]);
    else messageStart = offset;
  }
}

function decodeUtf8(bytes: Uint8Array): string {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    return throwInvalid('It is not valid UTF-8; save the file as UTF-8');
  }
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
