import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import { canonicalJson, toValidId, jsonBytes, LargeNumber, LIMITS, titleFrom } from '@wakeline/domain';
import { convertApplicationRecord } from './applications/convert-record.js';
import { throwInvalid, tooLargeError } from './errors.js';
import type { RecordLocation } from './find-records.js';
import type { ByteRange, ImportSource } from './import-source.js';
import type { ImportedMessage } from './imported-message.js';
import type { JsonObject } from './json-object.js';
import { parseMessagesAt, parseRanges, parseWholeRecord } from './parse-json.js';
import { readHeader, type RecordHeader } from './read-header.js';
import { isFromUser, readMessage } from './read-message.js';

/** The most for one message or one header. The rest of a request is for the fields that every `import` command has. */
const MAX_PART_BYTES = LIMITS.httpBytes - 1024;
const FINGERPRINT_CHARS_IN_ID = 16;
const MAX_PEEK_BYTES = 1024;
/** An `id` or a `uuid`, as a string or a number, that comes before any nested object or list. */
const LEADING_ID = /^\{[^{[]*?"(?:id|uuid)"\s*:\s*(?:"([^"\\]+)"|(\d+))/;

/** One conversation of an imported file, which has been checked and is ready to be stored. */
export interface ImportedRecord {
  id: string;
  header: RecordHeader;
  /** A hash of the header and the messages, by which Wakeline knows the same record when it is imported again. */
  fingerprint: string;
  messageCount: number;
  /** The size of the largest part of the record that is in memory at once. */
  peakBytes: number;
  /** Reads the messages from the file again, one at a time. */
  readMessages(): Generator<ImportedMessage>;
}

/**
 * Reads and checks one record of an imported file. It goes through every message without keeping any, so that nothing
 * is stored of a record that has an error further on.
 */
export function readRecord(source: ImportSource, location: RecordLocation): ImportedRecord {
  const { fields, readRawMessages } = openRecord(source, location);
  const idInFile = normalizeId(fields.id);
  const validId = idInFile === undefined ? undefined : conversationIdFor(String(idInFile));
  const header = readHeader(fields, validId === fields.id ? undefined : idInFile);

  const hash = sha256.create().update(utf8ToBytes(canonicalJson(header)));
  let messageCount = 0;
  let largestPartBytes = measureWithinLimit('The fields beside messages', header);
  for (const raw of readRawMessages()) {
    const message = readMessage(raw, messageCount);
    largestPartBytes = Math.max(largestPartBytes, measureWithinLimit(`messages.${messageCount}`, message));
    hash.update(utf8ToBytes(JSON.stringify(message)));
    if (isFromUser(raw)) header.title ??= titleFrom(message.text);
    messageCount++;
  }

  const fingerprint = bytesToHex(hash.digest());
  const isParsedWhole = !location.messages;
  return {
    id: validId ?? `imported-${fingerprint.slice(0, FINGERPRINT_CHARS_IN_ID)}`,
    header,
    fingerprint,
    messageCount,
    peakBytes: isParsedWhole ? location.end - location.start : largestPartBytes,
    *readMessages() {
      let index = 0;
      for (const raw of readRawMessages()) {
        yield readMessage(raw, index);
        index++;
      }
    },
  };
}

/** Finds a record's id near its beginning, to name the record in an error. The rest of the record need not be valid. */
export function peekRecordId(source: ImportSource, { start, end }: ByteRange): string | undefined {
  const bytes = source.readBytes({ start, end: Math.min(end, start + MAX_PEEK_BYTES) });
  const [, stringId, numberId] = LEADING_ID.exec(new TextDecoder().decode(bytes)) ?? [];
  return stringId ?? numberId;
}

/** Returns a record's fields, and a function that goes through its messages as the file has them. */
function openRecord(
  source: ImportSource,
  { start, end, messages, problem }: RecordLocation,
): { fields: JsonObject; readRawMessages: () => Iterable<unknown> } {
  if (problem) throwInvalid(problem);

  if (!messages) {
    const fields = convertApplicationRecord(parseWholeRecord(source, { start, end }));
    return { fields, readRawMessages: () => fields.messages };
  }

  // Joined, these two ranges are the record with an empty array of messages.
  const aroundMessages = [
    { start, end: messages.start + 1 },
    { start: messages.end - 1, end },
  ];
  const fields = parseRanges(source, 'The fields beside messages', aroundMessages) as JsonObject;
  return { fields, readRawMessages: () => parseMessagesAt(source, messages.start) };
}

/** A record's id may be any JSON value. This keeps a string or a safe integer, and turns any other value into text. */
function normalizeId(id: unknown): string | number | undefined {
  if (id === undefined || id === null || id === '') return undefined;
  if (typeof id === 'string' || Number.isSafeInteger(id)) return id as string | number;
  return id instanceof LargeNumber ? id.digits : canonicalJson(id);
}

/** Maps any text to a valid id, which is the same on every run. A text that is already a valid id stays as it is. */
function conversationIdFor(text: string): string {
  // `toValidId` would begin the id with "host" if nothing of the text were left.
  const hasLetterOrDigit = /[A-Za-z0-9]/.test(text);
  return toValidId(hasLetterOrDigit ? text : `imported ${text}`, hashText);
}

function hashText(text: string): string {
  return bytesToHex(sha256(utf8ToBytes(JSON.stringify(text))));
}

/** Returns a value's size as JSON, and throws if the value would not fit in one request. */
function measureWithinLimit(subject: string, value: object): number {
  const bytes = jsonBytes(value);
  if (bytes > MAX_PART_BYTES) throw tooLargeError(subject);
  return bytes;
}
