// A blob is a text that is too large for an event, and so for one NATS message. It is uploaded in parts.
import { z } from 'zod';
import { blobBytes, BlobRef } from './content.js';
import { Held } from './lease.js';

/** A blob is sent in parts of this size, which still fit a NATS message in base64. */
export const PART_BYTES = 336 * 1024;

/** One part of a blob, as a worker uploads it under its lease. */
export const Upload = Held.extend({
  ...BlobRef.shape,
  offset: z.int().min(0).multipleOf(PART_BYTES).describe(`In bytes. Each part but the last has ${PART_BYTES}`),
  base64: z.string(),
});

/**
 * Sends a text as a blob, in parts that each fit a message. The domain has no crypto, so the caller passes `sha256`.
 */
export async function uploadBlob(
  text: string,
  sha256: (content: Uint8Array) => string,
  sendPart: (part: BlobRef & { offset: number; base64: string }) => Promise<unknown>,
): Promise<BlobRef> {
  const content = Buffer.from(blobBytes(text));
  const ref = { digest: sha256(content), bytes: content.length };
  for (let offset = 0; offset < content.length; offset += PART_BYTES) {
    await sendPart({ ...ref, offset, base64: content.toString('base64', offset, offset + PART_BYTES) });
  }
  return ref;
}
