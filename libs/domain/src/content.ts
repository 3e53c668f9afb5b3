import { z } from 'zod';
import { LIMITS, Position } from './limits.js';
import { ById } from './query.js';

/** A text that is kept outside its event, under the SHA-256 of its bytes. */
export const BlobRef = z.strictObject({ digest: z.string().regex(/^[\da-f]{64}$/), bytes: z.int().min(0) });
export type BlobRef = z.infer<typeof BlobRef>;

/** Text of any length. In a command or a query it is a string, except over NATS, where it may be a blob. */
export const Content = z.union([z.string(), BlobRef], {
  error: ({ input }) => (input === undefined ? 'is required' : 'must be a string'),
});
export type Content = z.infer<typeof Content>;

/** A value whose blobs have all been read. */
export type Inflated<T> = T extends BlobRef ? string : T extends object ? { [Key in keyof T]: Inflated<T[Key]> } : T;

/** A message with its envelope, and a reply with its summary, still fit a NATS message at this size. */
export const INLINE_BYTES = 384 * 1024;

/** A part of a blob that, in base64, fits a message. */
export const PART_BYTES = 336 * 1024;

export const ReadBlob = ById.extend({
  digest: BlobRef.shape.digest.describe('As a message or an event names it'),
  offset: Position.default(0).describe('In bytes'),
});

export const BlobPart = z.object({
  base64: z.string(),
  next: z.int().nullable().describe('The offset of the next part'),
});

function isBlobRef(value: unknown): value is BlobRef {
  const { digest, bytes } = (value ?? {}) as Partial<BlobRef>;
  return typeof digest === 'string' && typeof bytes === 'number' && /^[\da-f]{64}$/.test(digest);
}

function leaves(value: unknown): unknown[] {
  return typeof value === 'object' && value !== null && !isBlobRef(value)
    ? Object.values(value).flatMap(leaves)
    : [value];
}

function replace(value: unknown, by: Map<unknown, unknown>): unknown {
  if (by.has(value)) return by.get(value);
  if (Array.isArray(value)) return value.map((item) => replace(item, by));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, replace(part, by)]));
}

export function blobRefsIn(value: unknown): BlobRef[] {
  return leaves(value).filter(isBlobRef);
}

/** Puts each blob's text in its place. */
export async function inflate<T>(value: T, read: (ref: BlobRef) => Promise<string>): Promise<Inflated<T>> {
  const texts = new Map<unknown, string>();
  for (const ref of blobRefsIn(value)) texts.set(ref, await read(ref));
  return (texts.size > 0 ? replace(value, texts) : value) as Inflated<T>;
}

/** Makes blobs of the longest texts until the rest fits. Only a `Content` can be longer than a `Text`. */
export async function deflate<T>(value: T, write: (text: string) => Promise<BlobRef>): Promise<T> {
  let bytes = jsonBytes(value);
  if (bytes <= INLINE_BYTES) return value;
  const long = leaves(value).filter(
    (leaf): leaf is string => typeof leaf === 'string' && leaf.length > LIMITS.textChars,
  );
  const refs = new Map<unknown, BlobRef>();
  for (const text of long.sort((a, b) => b.length - a.length)) {
    if (bytes <= INLINE_BYTES) break;
    if (!refs.has(text)) refs.set(text, await write(text));
    bytes -= jsonBytes(text) - jsonBytes(refs.get(text));
  }
  return replace(value, refs) as T;
}

export function jsonBytes(value: unknown): number {
  const text = JSON.stringify(value);
  // A browser has no Buffer, which is quicker.
  return typeof Buffer === 'undefined' ? new TextEncoder().encode(text).length : Buffer.byteLength(text);
}

/** UTF-8 can't hold half a surrogate pair, so such a text is UTF-16 behind a byte order mark. */
export function blobBytes(text: string): Uint8Array {
  return /\p{Cs}/u.test(text) ? Buffer.from(`\ufeff${text}`, 'utf16le') : Buffer.from(text);
}

export function blobText(content: Uint8Array): string {
  if (content[0] !== 0xff || content[1] !== 0xfe) return new TextDecoder('utf-8', { ignoreBOM: true }).decode(content);
  // A TextDecoder would replace half a surrogate pair.
  const units = new Uint16Array(new Uint8Array(content.subarray(2)).buffer, 0, (content.length >> 1) - 1);
  let text = '';
  for (let at = 0; at < units.length; at += 8192) text += String.fromCharCode(...units.subarray(at, at + 8192));
  return text;
}
