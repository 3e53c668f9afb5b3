import { measureJson, quote, WakelineError } from '@wakeline/domain';
import {
  BROKEN,
  BYTE,
  endOfValue,
  isSpace,
  keyOf,
  MAX_DEPTH,
  memberNamed,
  members,
  skipSpace,
  type Span,
} from './skim.js';
import type { Source } from './source.js';

const QUOTED_BYTES = 256;
/** This much of a broken record is enough to tell whether its nesting is what broke it. */
const MEASURED_BYTES = 1024 * 1024;
const TOO_DEEP = `Its nesting must be at most ${MAX_DEPTH} levels deep`;
const HISTORY = 'conversationHistory';
const CUT_SHORT = 'It is not valid JSON: it is cut short, or its quotes or brackets do not pair';

/** Where a record is in its file, or where one should have been. */
export interface Found extends Span {
  fault?: string;
}

/** The records of a file that holds one, an array, JSON Lines, or an object with them under `conversationHistory`. */
export function* findRecords(source: Source): Generator<Found> {
  let at = skipSpace(source, 0);
  if (at >= source.size) throw new WakelineError('validation', `There is nothing to import: ${source.name} is empty`);
  if (!looksLikeJson(source, at) && nextRecord(source, at, () => false) >= source.size) {
    const shapes = `a record, an array of them, JSON Lines, or an object with ${HISTORY}`;
    throw new WakelineError('validation', `Can't import ${source.name}: it is not JSON that holds ${shapes}`);
  }
  while (at < source.size) {
    const history = historyOf(source, at);
    if (history !== undefined) at = yield* inHolder(source, history);
    else if (source.byte(at) === BYTE.openArray) at = yield* inArray(source, at);
    else at = yield* one(source, at, true);
    at = skipCommas(source, at);
  }
}

function looksLikeJson(source: Source, at: number): boolean {
  const next = String.fromCharCode(source.byte(skipSpace(source, at + 1)));
  return source.byte(at) === BYTE.openObject || (source.byte(at) === BYTE.openArray && !/[A-Za-z]/.test(next));
}

function skipCommas(source: Source, at: number): number {
  for (at = skipSpace(source, at); source.byte(at) === BYTE.comma;) at = skipSpace(source, at + 1);
  return at;
}

function historyOf(source: Source, at: number): number | undefined {
  if (source.byte(at) !== BYTE.openObject) return undefined;
  const starts = new Map([...members(source, at)].map((member) => [keyOf(source, member), member.start]));
  const history = starts.has('id') && starts.has('messages') ? undefined : starts.get(HISTORY);
  return history !== undefined && source.byte(history) === BYTE.openArray ? history : undefined;
}

/** Like the two below, it returns the offset to go on from. */
function* inHolder(source: Source, history: number): Generator<Found, number> {
  let at = skipSpace(source, yield* inArray(source, history));
  if (source.byte(at) === BYTE.comma)
    for (const { end } of members(source, at)) at = end === BROKEN ? source.size : skipSpace(source, end);
  at = skipCommas(source, at);
  return source.byte(at) === BYTE.closeObject ? at + 1 : at;
}

function* inArray(source: Source, start: number): Generator<Found, number> {
  let mended = false;
  for (let at = skipCommas(source, start + 1); at < source.size; at = skipCommas(source, at)) {
    if (source.byte(at) === BYTE.closeArray) return at + 1;
    let end = endOfValue(source, at);
    // A record that was cut short can take those after it for its messages, and the file's last brackets for its own.
    if (end !== BROKEN && skipSpace(source, end) >= source.size && nextRecord(source, at, () => false) < end)
      end = BROKEN;
    mended ||= !isWhole(source, { start: at, end }, false);
    at = yield* one(source, at, false, end);
  }
  const end = source.size;
  if (!mended) yield { start: end, end, fault: 'The file ends inside its array, so records may be missing' };
  return end;
}

function* one(source: Source, start: number, top: boolean, end = endOfValue(source, start)): Generator<Found, number> {
  if (isWhole(source, { start, end }, top)) {
    yield { start, end };
    return end;
  }
  const indent = indentOf(source, start) ?? -1;
  const next = nextRecord(source, start, (at) => beginsItem(source, at, indent, top) || (!top && isBadToo(source, at)));
  const [line = ''] = source.glimpse(start, Math.min(next, start + QUOTED_BYTES)).split(/\r?\n/);
  const broken = line.startsWith('{') ? CUT_SHORT : `${quote(line)} is not a JSON record`;
  const { depth } = measureJson(source.bytes(start, Math.min(next, start + MEASURED_BYTES)));
  yield { start, end: next, fault: depth > MAX_DEPTH ? TOO_DEEP : broken };
  return next;
}

/** A bracket too many ends a value early, and then what follows it is no separator. */
function isWhole(source: Source, { start, end }: Span, top: boolean): boolean {
  if (end === BROKEN) return false;
  const at = skipSpace(source, end);
  const next = source.byte(at);
  if (next === BYTE.end || next === BYTE.openObject) return true;
  if (next === BYTE.comma) {
    // A key that it has already is the next record's, which has lost its brace.
    const [stray] = members(source, at);
    return !stray || [...members(source, start)].some((own) => keyOf(source, own) === keyOf(source, stray));
  }
  return top ? indentOf(source, at) !== undefined : next === BYTE.closeArray;
}

/** Nothing unless this is the first thing on its line. */
function indentOf(source: Source, start: number): number | undefined {
  let at = start;
  while (at > 0 && source.byte(at - 1) !== BYTE.newline && isSpace(source.byte(at - 1))) at--;
  const marked = at === 3 && skipSpace(source, 0) >= at;
  return at === 0 || marked || source.byte(at - 1) === BYTE.newline ? start - at : undefined;
}

function has(source: Source, at: number, name: string): boolean {
  const isEmpty = source.byte(at + 1) === BYTE.closeObject;
  return !isEmpty && memberNamed(source, at, name) !== undefined;
}

/** Whether a line begins here that is no deeper than the broken record's, and is no part of it. */
function beginsItem(source: Source, at: number, indent: number, top: boolean): boolean {
  const byte = source.byte(at);
  if (isSpace(byte) || (indentOf(source, at) ?? Infinity) > indent) return false;
  if (byte === BYTE.openObject) return !has(source, at, 'role');
  return top && byte !== BYTE.quote && byte !== BYTE.closeObject && byte !== BYTE.closeArray;
}

/** In an array on one line, this tells a second bad record from the rest of the broken one. */
function isBadToo(source: Source, at: number): boolean {
  if (source.byte(at) !== BYTE.openObject || source.byte(at - 1) === BYTE.colon) return false;
  const keys = [...members(source, at)].map((member) => keyOf(source, member));
  if (!keys.includes('id') || keys.includes('role')) return false;
  return (keys.includes('title') && keys.includes('timestamp')) || endOfValue(source, at) === BROKEN;
}

/** After broken JSON, brackets say nothing. The next record is known by its line, or else by having messages. */
function nextRecord(source: Source, broken: number, begins: (at: number) => boolean): number {
  let before = source.byte(broken);
  let depth = 0;
  let isFirstOnLine = false;
  for (let at = broken + 1; at < source.size; at++) {
    const byte = source.byte(at);
    if (byte === BYTE.newline) isFirstOnLine = true;
    if (isSpace(byte)) continue;
    // Looking into each of a million nested objects would take quadratic time.
    if (isFirstOnLine || (byte === BYTE.openObject && depth < MAX_DEPTH)) {
      if (begins(at) || (byte === BYTE.openObject && before !== BYTE.colon && has(source, at, 'messages'))) return at;
    }
    if (byte === BYTE.openObject || byte === BYTE.openArray) depth++;
    if (byte === BYTE.closeObject || byte === BYTE.closeArray) depth--;
    before = byte;
    isFirstOnLine = false;
  }
  return source.size;
}
