import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import { canonical, idFrom, jsonBytes, LargeNumber, LIMITS, titleFrom, WakelineError } from '@wakeline/domain';
import { readHead, type Head } from './head.js';
import { invalid, isFromUser, readMessage, type Fields, type OldMessage } from './message.js';
import type { Found } from './records.js';
import { BROKEN, BYTE, elements, keyOf, MAX_FIELDS, memberNamed, members, parse, type Span } from './skim.js';
import type { Source } from './source.js';

const MAX_LABEL_BYTES = 1024;
/** A request has room for this much besides the fields that every part has. */
const MAX_BYTES = LIMITS.httpBytes - 1024;

export interface OldRecord {
  id: string;
  head: Head;
  fingerprint: string;
  total: number;
  /** Of its head, or of one message. */
  largestBytes: number;
  /** Reads them from the file again. */
  messages(): Generator<OldMessage>;
}

/** Reads a record through once, so that nothing is stored of one that has a fault further on. */
export function readRecord(source: Source, found: Found): OldRecord {
  if (found.fault) invalid(found.fault);
  const spans = spansOf(source, found);
  if (spans.size > MAX_FIELDS) invalid(`A record must have at most ${MAX_FIELDS.toLocaleString('en')} fields`);
  const list = spans.get('messages');
  if (!list || source.byte(list.start) !== BYTE.openArray) {
    parse(source, found);
    invalid(source.byte(found.start) === BYTE.openObject ? 'messages must be an array' : 'A record must be an object');
  }
  const around = [
    { start: found.start, end: list.start + 1 },
    { start: list.end - 1, end: found.end },
  ];
  const fields = parse(source, ...around) as Fields;
  const own = ownId(source, fields.id, spans.get('id'));
  const mapped = own === undefined ? undefined : usableId(String(own));
  const head = readHead(fields, mapped === fields.id ? undefined : own);

  const digest = sha256.create().update(utf8ToBytes(canonical(head)));
  let [total, largestBytes] = [0, checkSize('The fields beside messages', head)];
  for (const given of elements(source, list)) {
    const message = readMessage(given, total);
    largestBytes = Math.max(largestBytes, checkSize(`messages.${total++}`, message));
    digest.update(utf8ToBytes(JSON.stringify(message)));
    if (isFromUser(given)) head.title ??= titleFrom(message.text);
  }
  const fingerprint = bytesToHex(digest.digest());
  return {
    ...{ id: mapped ?? `imported-${fingerprint.slice(0, 16)}`, head, fingerprint, total, largestBytes },
    *messages() {
      let index = 0;
      for (const given of elements(source, list)) yield readMessage(given, index++);
    },
  };
}

/** A record's id as its file has it, even where the rest of it can't be read. */
export function labelOf(source: Source, found: Found): string | undefined {
  const span = source.byte(found.start) === BYTE.openObject && memberNamed(source, found.start, 'id');
  if (!span || span.end === BROKEN || span.end > found.end || span.end - span.start > MAX_LABEL_BYTES) return undefined;
  try {
    return ownId(source, parse(source, span), span)?.toString();
  } catch {
    return undefined;
  }
}

function spansOf(source: Source, { start }: Span): Map<string, Span> {
  const found = source.byte(start) === BYTE.openObject ? [...members(source, start)] : [];
  return new Map(found.map((member) => [keyOf(source, member), member]));
}

function ownId(source: Source, id: unknown, span: Span | undefined): string | number | undefined {
  if (id === undefined || id === null || id === '') return undefined;
  if (typeof id === 'string' || Number.isSafeInteger(id)) return id as string | number;
  // Parsed, two long numbers could round to the same one.
  return (typeof id === 'number' || id instanceof LargeNumber) && span
    ? source.glimpse(span.start, span.end)
    : canonical(id);
}

function usableId(own: string): string {
  return idFrom(/[A-Za-z0-9]/.test(own) ? own : `imported ${own}`, (text) =>
    bytesToHex(sha256(utf8ToBytes(JSON.stringify(text)))),
  );
}

function checkSize(what: string, value: object): number {
  const bytes = jsonBytes(value);
  if (bytes <= MAX_BYTES) return bytes;
  throw new WakelineError('too_large', `${what} must be at most ${LIMITS.httpBytes / 2 ** 20} MiB`);
}
