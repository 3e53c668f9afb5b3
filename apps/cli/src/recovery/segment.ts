import { isUtf8 } from 'node:buffer';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { LOG } from '@wakeline/domain';
import type { Entry } from '@wakeline/log';

/** A segment is read and written whole, so this bounds the memory of every command that uses one. */
export const SEGMENT_BYTES = 4 * 1024 * 1024;
const MAX_UNPACKED_BYTES = 512 * 1024 * 1024;

export const pack = (content: Uint8Array | string): Promise<Buffer> =>
  promisify(gzip)(content, { level: 3, chunkSize: 2 ** 20 });
export const unpack = (packed: Uint8Array): Promise<Buffer> =>
  promisify(gunzip)(packed, { chunkSize: 2 ** 20, maxOutputLength: MAX_UNPACKED_BYTES });

/** One line of a segment. A body that is no UTF-8, as a foreign message's may be, is kept in base64. */
export function toLine({ position, subject, body }: Entry): string {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  const stored = isUtf8(bytes)
    ? { position, subject, body: bytes.toString() }
    : { position, subject, base64: bytes.toString('base64') };
  return `${JSON.stringify(stored)}\n`;
}

export function* fromLines(content: Buffer): Generator<Entry> {
  for (let start = 0, end; start < content.length; start = end + 1) {
    end = content.indexOf(0x0a, start);
    if (end < 0) end = content.length;
    const { position, subject, body, base64 } = JSON.parse(content.toString('utf8', start, end)) as Record<
      string,
      unknown
    >;
    const text = body ?? base64;
    // A restore publishes on this subject, so it must be one of the log's.
    if (
      !Number.isSafeInteger(position) ||
      typeof text !== 'string' ||
      typeof subject !== 'string' ||
      !subject.startsWith(LOG) ||
      /\s/.test(subject)
    ) {
      throw new Error('a line is not a message of the log');
    }
    yield { position: position as number, subject, body: Buffer.from(text, body === undefined ? 'base64' : 'utf8') };
  }
}
