import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import { canonical, idFrom, jsonBytes, LargeNumber, LIMITS, titleFrom } from '@wakeline/domain';
import { fromApplication } from './applications/index.js';
import { invalid, type Fields, type OldMessage } from './fields.js';
import { readHead, type Head } from './head.js';
import { messagesAt, parse, parseWhole, tooLarge } from './json-value.js';
import { isFromUser, readMessage } from './message.js';
import type { Found } from './records.js';
import type { Source, Span } from './source.js';

const MAX_LABEL_BYTES = 1024;
const LEADING_ID = /^\{[^{[]*?"(?:id|uuid)"\s*:\s*(?:"([^"\\]+)"|(\d+))/;
/** A request has room for this much besides the fields that every part has. */
const MAX_BYTES = LIMITS.httpBytes - 1024;

export interface OldRecord {
  id: string;
  head: Head;
  fingerprint: string;
  total: number;
  /** The most of it that is in memory at once. */
  largestBytes: number;
  /** Reads them from the file again. */
  messages(): Generator<OldMessage>;
}

/** Reads a record through once, so that nothing is stored of one that has a fault further on. */
export function readRecord(source: Source, found: Found): OldRecord {
  const { fields, given } = contentsOf(source, found);
  const own = ownId(fields.id);
  const mapped = own === undefined ? undefined : usableId(String(own));
  const head = readHead(fields, mapped === fields.id ? undefined : own);

  const digest = sha256.create().update(utf8ToBytes(canonical(head)));
  let total = 0;
  let largestBytes = checkSize('The fields beside messages', head);
  for (const one of given()) {
    const message = readMessage(one, total);
    largestBytes = Math.max(largestBytes, checkSize(`messages.${total}`, message));
    digest.update(utf8ToBytes(JSON.stringify(message)));
    if (isFromUser(one)) head.title ??= titleFrom(message.text);
    total++;
  }
  const fingerprint = bytesToHex(digest.digest());
  return {
    id: mapped ?? `imported-${fingerprint.slice(0, 16)}`,
    head,
    fingerprint,
    total,
    largestBytes: found.messages ? largestBytes : found.end - found.start,
    *messages() {
      let index = 0;
      for (const one of given()) yield readMessage(one, index++);
    },
  };
}

/** A record's fields, and a way to go through its messages. */
function contentsOf(
  source: Source,
  { start, end, messages, fault }: Found,
): { fields: Fields; given: () => Iterable<unknown> } {
  if (fault) invalid(fault);
  if (!messages) {
    const fields = fromApplication(parseWhole(source, { start, end }));
    return { fields, given: () => fields.messages };
  }
  const around = [
    { start, end: messages.start + 1 },
    { start: messages.end - 1, end },
  ];
  const fields = parse(source, 'The fields beside messages', around) as Fields;
  return { fields, given: () => messagesAt(source, messages.start) };
}

/** A record's id as its file has it, if that comes before any list or object. The rest need not be readable. */
export function labelOf(source: Source, { start, end }: Span): string | undefined {
  const beginning = new TextDecoder().decode(source.bytes({ start, end: Math.min(end, start + MAX_LABEL_BYTES) }));
  const [, text, number] = LEADING_ID.exec(beginning) ?? [];
  return text ?? number;
}

function ownId(id: unknown): string | number | undefined {
  if (id === undefined || id === null || id === '') return undefined;
  if (typeof id === 'string' || Number.isSafeInteger(id)) return id as string | number;
  return id instanceof LargeNumber ? id.digits : canonical(id);
}

function usableId(own: string): string {
  return idFrom(/[A-Za-z0-9]/.test(own) ? own : `imported ${own}`, (text) =>
    bytesToHex(sha256(utf8ToBytes(JSON.stringify(text)))),
  );
}

function checkSize(what: string, value: object): number {
  const bytes = jsonBytes(value);
  if (bytes <= MAX_BYTES) return bytes;
  throw tooLarge(what);
}
