import { z } from 'zod';
import { Held } from './limits.js';

/** A text that is kept outside its event, under the SHA-256 of its bytes. */
export const BlobRef = z.strictObject({ digest: z.string().regex(/^[\da-f]{64}$/), bytes: z.int().min(0) });
export type BlobRef = z.infer<typeof BlobRef>;

/**
 * Text of any length. In a command or a query it is a string, except over NATS, where it may be a blob.
 * A kind declares that a field may name a blob by giving the field this schema.
 */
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

export const Upload = Held.extend({
  ...BlobRef.shape,
  offset: z.int().min(0).multipleOf(PART_BYTES).describe(`In bytes. Each part but the last has ${PART_BYTES}`),
  base64: z.string(),
});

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

/** Sends a text as a blob, in parts that each fit a message. The caller brings the hash, since the domain has no crypto. */
export async function uploadBlob(
  text: string,
  sha256: (content: Uint8Array) => string,
  send: (part: BlobRef & { offset: number; base64: string }) => Promise<unknown>,
): Promise<BlobRef> {
  const content = Buffer.from(blobBytes(text));
  const ref = { digest: sha256(content), bytes: content.length };
  for (let offset = 0; offset < content.length; offset += PART_BYTES) {
    await send({ ...ref, offset, base64: content.toString('base64', offset, offset + PART_BYTES) });
  }
  return ref;
}
