import { messageOf, quote } from '@wakeline/domain';
import { invalid } from './fields.js';
import { MAX_VALUES, tooManyValues } from './json-value.js';
import { walk } from './json-walk.js';
import type { Source, Span } from './source.js';

const HISTORY = 'conversationHistory';
/** As much of a line as it takes to see its indentation, or to quote it. */
const PEEK_BYTES = 256;
/** Between records are space, commas, and the byte order mark of each file that was joined. */
const NO_SEPARATOR = /[^\s,\xef\xbb\xbf]/;
const SCALAR = /^([-\w.]+|"[^"\\]*")(?=\s*[,\]])/;
const INDENT_BEFORE_RECORD = /^[ \t]*(?=[^\s",\]}])/;

/** Where a record is in its file, or where one should have been. */
export interface Found extends Span {
  /** Its array of messages, if it has one. */
  messages?: Span | undefined;
  /** Why it can't be read. */
  fault?: string;
}

/** The records of a file that holds one, an array, JSON Lines, or an object with them under `conversationHistory`. */
export function* findRecords(source: Source): Generator<Found> {
  let at = source.find(NO_SEPARATOR, 0);
  checkBeginning(source, at);
  while (at < source.size) {
    if (source.textFrom(at).startsWith('[')) {
      at = yield* recordsInArray(source, at + 1);
    } else {
      const found = recordAt(source, at, 'alone');
      if ('history' in found) {
        at = endOfHolder(source, yield* recordsInArray(source, found.history + 1));
      } else {
        yield found;
        at = found.end;
      }
    }
    at = source.find(NO_SEPARATOR, at);
  }
}

function checkBeginning(source: Source, at: number): void {
  if (at === source.size) invalid(`There is nothing to import: ${source.name} is empty`);
  const refuse = (why: string): never => invalid(`Can't import ${source.name}: ${why}`);
  const beginning = source.textFrom(at);
  if (beginning.startsWith('PK\x03\x04')) refuse('it is a ZIP archive. Unpack it, and import its conversations.json');
  if (beginning.slice(0, 2).includes('\0')) refuse('it is not in UTF-8; save it as that');
  if (!/^(\{|\[(?![A-Za-z]))/m.test(beginning))
    refuse(`it is not JSON that holds a record, an array of them, JSON Lines, or an object with ${HISTORY}`);
}

/** Returns the offset after the array. */
function* recordsInArray(source: Source, start: number): Generator<Found, number> {
  let found: Found | undefined;
  for (let at = source.find(NO_SEPARATOR, start); at < source.size; at = source.find(NO_SEPARATOR, found.end)) {
    if (source.textFrom(at).startsWith(']')) return at + 1;
    found = recordAt(source, at, 'listed') as Found;
    yield found;
  }
  const end = source.size;
  if (!found?.fault) yield { start: end, end, fault: 'The file ends inside its array, so records may be missing' };
  return end;
}

/** The fields after a holder's records are not used, so it doesn't matter if they are broken. */
function endOfHolder(source: Source, afterHistory: number): number {
  let end = afterHistory;
  try {
    for (const { at } of walk(source, afterHistory, `{"${HISTORY}":[]`)) end = at;
    return end;
  } catch {
    return nextRecordLine(source, afterHistory, 0);
  }
}

/** An object that is alone may turn out to hold the records. It then gives the offset of their array. */
function recordAt(source: Source, start: number, place: 'alone' | 'listed'): Found | { history: number } {
  const beginning = source.textFrom(start, PEEK_BYTES).slice(0, PEEK_BYTES);
  const scalar = place === 'listed' && SCALAR.exec(beginning);
  if (scalar) return { start, end: start + scalar[0].length, fault: 'A record must be an object' };
  try {
    if (!/^[{[]/.test(beginning)) invalid(`${quote(firstLineAt(source, start))} is not a JSON record`);
    return outline(source, start, place);
  } catch (error) {
    const end = nextRecordLine(source, start, indentOf(source, start));
    const isRestLost = place === 'listed' && end === source.size;
    return { start, end, fault: messageOf(error) + (isRestLost ? '. Whatever follows it is left out too' : '') };
  }
}

function outline(source: Source, start: number, place: 'alone' | 'listed'): Found | { history: number } {
  let messages: Span | undefined;
  let end = start;
  let fields = 0;
  let valuesInMessage = 0;
  for (const { type, depth, key, at } of walk(source, start)) {
    end = at;
    if (depth === 1 && type === 'array' && key === HISTORY && place === 'alone' && !messages) return { history: at };
    if (depth === 1 && type !== 'end') fields++;
    if (messages?.end === Infinity) {
      if (depth === 1) messages.end = at;
      if (depth <= 2) valuesInMessage = 0;
      else if (type !== 'end') valuesInMessage++;
    } else if (depth === 1 && type === 'array' && key === 'messages') {
      messages = { start: at, end: Infinity };
    }
    if (fields > MAX_VALUES) throw tooManyValues('A record');
    if (valuesInMessage > MAX_VALUES) throw tooManyValues('A message');
  }
  // A record that was cut short can take those after it for its messages, and the file's last brackets for its own.
  if (
    place === 'listed' &&
    source.find(NO_SEPARATOR, end) === source.size &&
    nextRecordLine(source, start, indentOf(source, start)) < end
  )
    invalid('It is not valid JSON: it is cut short');
  return { start, end, messages };
}

function firstLineAt(source: Source, start: number): string {
  const [line = ''] = new TextDecoder().decode(source.bytes({ start, end: start + PEEK_BYTES })).split(/\r?\n/);
  return line;
}

function indentOf(source: Source, start: number): number {
  const from = Math.max(0, start - PEEK_BYTES);
  const before = source.textFrom(from, PEEK_BYTES).slice(0, start - from);
  return /\n([ \t]*)[^\n]*$/.exec(before)?.[1]?.length ?? 0;
}

/** After broken JSON, brackets say nothing. The next record begins a line that is indented no further than this one. */
function nextRecordLine(source: Source, broken: number, indent: number): number {
  for (let at = source.find(/\n/, broken) + 1; at < source.size; at = source.find(/\n/, at) + 1) {
    const found = INDENT_BEFORE_RECORD.exec(source.textFrom(at, PEEK_BYTES))?.[0].length;
    if (found !== undefined && found <= indent) return at + found;
  }
  return source.size;
}
