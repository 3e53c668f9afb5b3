// A blob is a text that is too large for an event, and so is stored outside the log. This file has the schemas that
// refer to blobs, and the encoding of a blob's bytes.
import { z } from 'zod';

/** A reference to a blob: the SHA-256 of the blob's bytes, under which the blob is stored, and its size. */
export const BlobRef = z.strictObject({
  digest: z
    .string()
    .regex(/^[\da-f]{64}$/)
    .describe('The SHA-256 of the whole blob, in hex'),
  bytes: z.int().min(0).describe('The size of the whole blob'),
});
export type BlobRef = z.infer<typeof BlobRef>;

/**
 * Text of any length. In a command or a query the text is a string, except over NATS, where it may be a blob reference.
 * A kind declares that a field may refer to a blob by giving the field this schema.
 */
export const TextOrBlob = z.union([z.string(), BlobRef], {
  error: ({ input }) => (input === undefined ? 'is required' : 'must be a string'),
});
export type TextOrBlob = z.infer<typeof TextOrBlob>;

/** The type `T` with every blob reference replaced by the blob's text. */
export type WithBlobsInlined<T> = T extends BlobRef
  ? string
  : T extends object
    ? { [Key in keyof T]: WithBlobsInlined<T[Key]> }
    : T;

/** A value of this size still fits a NATS message together with an event's envelope or a reply's summary. */
export const MAX_INLINE_BYTES = 384 * 1024;

const LONE_SURROGATE = /\p{Cs}/u;
const BYTE_ORDER_MARK = '\ufeff';
const UTF16_UNIT_BYTES = 2;
/** `String.fromCharCode` takes each code unit as an argument, and a call can have only so many arguments. */
const MAX_UNITS_PER_CALL = 8192;

/**
 * Encodes a text as UTF-8. UTF-8 can't hold half a surrogate pair, so such a text is UTF-16 after a byte order mark.
 */
export function encodeBlobText(text: string): Uint8Array {
  return LONE_SURROGATE.test(text) ? Buffer.from(BYTE_ORDER_MARK + text, 'utf16le') : Buffer.from(text);
}

/** The inverse of `encodeBlobText`. */
export function decodeBlobText(bytes: Uint8Array): string {
  const hasUtf16Mark = bytes[0] === 0xff && bytes[1] === 0xfe;
  if (hasUtf16Mark) return decodeUtf16(bytes.subarray(UTF16_UNIT_BYTES));
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
}

/** Unlike a `TextDecoder`, this keeps half a surrogate pair as it is. */
function decodeUtf16(bytes: Uint8Array): string {
  const alignedCopy = new Uint8Array(bytes);
  const units = new Uint16Array(alignedCopy.buffer, 0, Math.floor(bytes.length / UTF16_UNIT_BYTES));

  let text = '';
  for (let start = 0; start < units.length; start += MAX_UNITS_PER_CALL) {
    text += String.fromCharCode(...units.subarray(start, start + MAX_UNITS_PER_CALL));
  }
  return text;
}
