// The format of a segment, which is one file of a backup or an archive: gzipped JSON Lines, with one entry of the log
// on each line.
import { isUtf8 } from 'node:buffer';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { LOG_SUBJECT_PREFIX } from '@wakeline/domain';
import type { Entry } from '../entry.js';

const MIB = 1024 * 1024;
/** A segment is read and written whole, so its size bounds the memory of every command that uses a backup. */
export const TARGET_SEGMENT_BYTES = 4 * MIB;
const MAX_DECOMPRESSED_BYTES = 512 * MIB;
const NEWLINE = 0x0a;

export function compress(content: Uint8Array | string): Promise<Buffer> {
  return promisify(gzip)(content, { level: 3, chunkSize: MIB });
}

export function decompress(compressed: Uint8Array): Promise<Buffer> {
  return promisify(gunzip)(compressed, { chunkSize: MIB, maxOutputLength: MAX_DECOMPRESSED_BYTES });
}

export function serializeEntries(entries: readonly Entry[]): string {
  return entries.map(serializeEntry).join('');
}

export function* parseEntries(content: Buffer): Generator<Entry> {
  let lineStart = 0;
  while (lineStart < content.length) {
    const newlineIndex = content.indexOf(NEWLINE, lineStart);
    const lineEnd = newlineIndex < 0 ? content.length : newlineIndex;
    yield parseLine(content.toString('utf8', lineStart, lineEnd));
    lineStart = lineEnd + 1;
  }
}

/** A message that Wakeline did not write may have a body that is not UTF-8. Such a body is stored in base64. */
function serializeEntry({ position, subject, body }: Entry): string {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  const stored = isUtf8(bytes)
    ? { position, subject, body: bytes.toString() }
    : { position, subject, base64: bytes.toString('base64') };
  return `${JSON.stringify(stored)}\n`;
}

function parseLine(line: string): Entry {
  const { position, subject, body, base64 } = JSON.parse(line) as Record<string, unknown>;
  const text = body ?? base64;
  if (!Number.isSafeInteger(position) || typeof text !== 'string' || !isLogSubject(subject)) {
    throw new Error('a line is not a message of the log');
  }
  const encoding = body === undefined ? 'base64' : 'utf8';
  return { position: position as number, subject, body: Buffer.from(text, encoding) };
}

/** A restore publishes each entry on its subject, so a backup must not be able to name a subject outside the log. */
function isLogSubject(subject: unknown): subject is string {
  return typeof subject === 'string' && subject.startsWith(LOG_SUBJECT_PREFIX) && !/\s/.test(subject);
}
