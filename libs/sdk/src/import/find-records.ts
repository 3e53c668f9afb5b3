import { messageOf, quote } from '@wakeline/domain';
import { MAX_VALUES, throwInvalid, throwTruncatedJson, tooManyValuesError } from './errors.js';
import type { ByteRange, ImportSource } from './import-source.js';
import { walkJson } from './walk-json.js';

const HISTORY_KEY = 'conversationHistory';
/** Enough of a line to see its indentation, or to quote it. */
const PEEK_BYTES = 256;
const ZIP_SIGNATURE = 'PK\x03\x04';

/**
 * Records are separated by white space, by commas, and by the byte order marks (EF BB BF) of files that were
 * concatenated. The patterns here match raw text, which has one character for each byte of the file.
 */
const NOT_A_SEPARATOR = /[^\s,\xef\xbb\xbf]/;
/** A line that begins an object or an array. A bracket before a letter, as in `[section]` or `[INFO]`, is not JSON. */
const LINE_THAT_BEGINS_JSON = /^(\{|\[(?![A-Za-z]))/m;
const OPENING_BRACKET = /^[{[]/;
/** A number, a word or a simple string, as a whole item of an array. */
const SCALAR_ITEM = /^([-\w.]+|"[^"\\]*")(?=\s*[,\]])/;
/**
 * The indentation of a line that may begin a record. A key, a comma or a closing bracket continues an earlier record.
 */
const INDENT_BEFORE_RECORD = /^[ \t]*(?=[^\s",\]}])/;
const INDENT_OF_LAST_LINE = /\n([ \t]*)[^\n]*$/;

/** Where a record is in its file, or where a record should have been. */
export interface RecordLocation extends ByteRange {
  /** The record's array of messages, if it has one. */
  messages?: ByteRange | undefined;
  /** Why the record can't be read. */
  problem?: string;
}

/** A top-level object that is no record, but has the array of records under `conversationHistory`. */
interface HistoryWrapper {
  historyArrayStart: number;
}

type Placement = 'top-level' | 'in-array';

/**
 * Finds where each record (one conversation) is in an imported file, without parsing any. The file may hold one record,
 * an array of records, JSON Lines, or an object with an array under `conversationHistory`.
 *
 * A record with broken JSON is yielded with a `problem`, and the search continues at the next line that begins a
 * record.
 */
export function* findRecords(source: ImportSource): Generator<RecordLocation> {
  let offset = skipSeparators(source, 0);
  checkLooksLikeJson(source, offset);

  while (offset < source.size) {
    const end = yield* findRecordsInTopLevelValue(source, offset);
    offset = skipSeparators(source, end);
  }
}

function checkLooksLikeJson(source: ImportSource, start: number): void {
  if (start === source.size) throwInvalid(`There is nothing to import: ${source.name} is empty`);

  const refuse = (reason: string): never => throwInvalid(`Can't import ${source.name}: ${reason}`);
  const beginning = source.rawTextFrom(start);
  if (beginning.startsWith(ZIP_SIGNATURE)) refuse('it is a ZIP archive. Unpack it, and import its conversations.json');

  const isUtf16WithoutMark = beginning.slice(0, 2).includes('\0');
  if (isUtf16WithoutMark) refuse('it is not in UTF-8; save it as that');

  if (!LINE_THAT_BEGINS_JSON.test(beginning)) {
    refuse(`it is not JSON that holds a record, an array of them, JSON Lines, or an object with ${HISTORY_KEY}`);
  }
}

/** Returns the offset after the value. */
function* findRecordsInTopLevelValue(source: ImportSource, start: number): Generator<RecordLocation, number> {
  if (source.rawTextFrom(start).startsWith('[')) return yield* findRecordsInArray(source, start);

  const found = locateRecord(source, start, 'top-level');
  if ('historyArrayStart' in found) {
    const historyEnd = yield* findRecordsInArray(source, found.historyArrayStart);
    return findEndOfWrapper(source, historyEnd);
  }

  yield found;
  return found.end;
}

/** Returns the offset after the array. */
function* findRecordsInArray(source: ImportSource, arrayStart: number): Generator<RecordLocation, number> {
  let lastRecord: RecordLocation | undefined;
  let offset = skipSeparators(source, arrayStart + 1);
  while (offset < source.size) {
    if (source.rawTextFrom(offset).startsWith(']')) return offset + 1;

    lastRecord = locateRecord(source, offset, 'in-array') as RecordLocation;
    yield lastRecord;
    offset = skipSeparators(source, lastRecord.end);
  }

  // The array was never closed. If its last record was broken, that record's problem already accounts for this.
  const end = source.size;
  if (!lastRecord?.problem) {
    yield { start: end, end, problem: 'The file ends inside its array, so records may be missing' };
  }
  return end;
}

/** The wrapper's fields after its array of records are not used, so it doesn't matter if their JSON is broken. */
function findEndOfWrapper(source: ImportSource, historyEnd: number): number {
  let end = historyEnd;
  try {
    // The walk begins in the middle of the wrapper, and the last argument stands in for the part before that point.
    for (const { offset } of walkJson(source, historyEnd, `{"${HISTORY_KEY}":[]`)) end = offset;
    return end;
  } catch {
    return findNextRecordLine(source, historyEnd, 0);
  }
}

/** Finds the extent of the record that begins at an offset. Only a top-level object can turn out to be a wrapper. */
function locateRecord(source: ImportSource, start: number, placement: Placement): RecordLocation | HistoryWrapper {
  const beginning = source.rawTextFrom(start, PEEK_BYTES).slice(0, PEEK_BYTES);
  const scalar = placement === 'in-array' ? SCALAR_ITEM.exec(beginning)?.[0] : undefined;
  if (scalar) return { start, end: start + scalar.length, problem: 'A record must be an object' };

  try {
    if (!OPENING_BRACKET.test(beginning)) throwInvalid(`${quote(peekLine(source, start))} is not a JSON record`);
    return scanRecord(source, start, placement);
  } catch (error) {
    const end = findNextRecordLine(source, start, indentAt(source, start));
    const isRestOfArrayLost = placement === 'in-array' && end === source.size;
    const consequence = isRestOfArrayLost ? '. Whatever follows it is left out too' : '';
    return { start, end, problem: messageOf(error) + consequence };
  }
}

/** Walks through a record to find its end and its array of messages. It throws if the JSON is broken or too large. */
function scanRecord(source: ImportSource, start: number, placement: Placement): RecordLocation | HistoryWrapper {
  let end = start;
  let messages: ByteRange | undefined;
  let isInsideMessages = false;
  let fieldCount = 0;
  let valuesInMessage = 0;

  // The record's fields are at depth 1, and its messages at depth 2.
  for (const { type, depth, key, offset } of walkJson(source, start)) {
    end = offset;
    const beginsArrayField = depth === 1 && type === 'array';
    const isWrapper = beginsArrayField && key === HISTORY_KEY && placement === 'top-level' && !messages;
    if (isWrapper) return { historyArrayStart: offset };

    if (beginsArrayField && key === 'messages') {
      messages = { start: offset, end: offset };
      isInsideMessages = true;
    } else if (messages && isInsideMessages && depth === 1) {
      messages.end = offset;
      isInsideMessages = false;
    }

    if (depth === 1 && type !== 'end') fieldCount++;
    if (depth <= 2) valuesInMessage = 0;
    else if (isInsideMessages && type !== 'end') valuesInMessage++;
    if (fieldCount > MAX_VALUES) throw tooManyValuesError('A record');
    if (valuesInMessage > MAX_VALUES) throw tooManyValuesError('A message');
  }

  if (placement === 'in-array' && hasSwallowedLaterRecords(source, { start, end })) throwTruncatedJson();
  return { start, end, messages };
}

/**
 * A truncated record in an array can still look like valid JSON: it takes the later records for its messages, and the
 * file's last brackets for its own. It then ends the file, and has a line inside it that begins another record.
 */
function hasSwallowedLaterRecords(source: ImportSource, { start, end }: ByteRange): boolean {
  const endsFile = skipSeparators(source, end) === source.size;
  return endsFile && findNextRecordLine(source, start, indentAt(source, start)) < end;
}

/**
 * After broken JSON, brackets no longer show where a record ends. So the next record is taken to begin at the next line
 * that is indented no further than the broken record. Returns the size of the file if there is no such line.
 */
function findNextRecordLine(source: ImportSource, from: number, maxIndent: number): number {
  let lineStart = startOfNextLine(source, from);
  while (lineStart < source.size) {
    const indent = INDENT_BEFORE_RECORD.exec(source.rawTextFrom(lineStart, PEEK_BYTES))?.[0].length;
    if (indent !== undefined && indent <= maxIndent) return lineStart + indent;
    lineStart = startOfNextLine(source, lineStart);
  }
  return source.size;
}

function startOfNextLine(source: ImportSource, from: number): number {
  return source.findCharacter(/\n/, from) + 1;
}

function skipSeparators(source: ImportSource, from: number): number {
  return source.findCharacter(NOT_A_SEPARATOR, from);
}

/** The indentation of the line that an offset is in. It is 0 if that line begins too far back to see. */
function indentAt(source: ImportSource, offset: number): number {
  const from = Math.max(0, offset - PEEK_BYTES);
  const textBefore = source.rawTextFrom(from, PEEK_BYTES).slice(0, offset - from);
  return INDENT_OF_LAST_LINE.exec(textBefore)?.[1]?.length ?? 0;
}

function peekLine(source: ImportSource, start: number): string {
  const text = new TextDecoder().decode(source.readBytes({ start, end: start + PEEK_BYTES }));
  const [line = ''] = text.split(/\r?\n/);
  return line;
}
