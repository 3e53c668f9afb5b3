// A blob is a text that is too large for an event, and so for one NATS message. It is uploaded in parts.
import { z } from 'zod';
import { encodeBlobText, BlobRef } from './content.js';
import { LeaseInput } from './lease.js';

/** A blob is sent in parts of this size, which still fit a NATS message in base64. */
export const BLOB_PART_BYTES = 336 * 1024;

/** One part of a blob, as a worker uploads it under its lease. */
export const UploadBlobPartInput = LeaseInput.extend({
  ...BlobRef.shape,
  offset: z
    .int()
    .min(0)
    .multipleOf(BLOB_PART_BYTES)
    .describe(`Where this part begins in the blob, in bytes. Each part but the last has ${BLOB_PART_BYTES} bytes`),
  base64: z.string().describe('The bytes of this part, in base64'),
});

/**
 * Sends a text as a blob, in parts that each fit a message. The domain has no crypto, so the caller passes `sha256`.
 */
export async function uploadBlob(
  text: string,
  sha256: (content: Uint8Array) => string,
  sendPart: (part: BlobRef & { offset: number; base64: string }) => Promise<unknown>,
): Promise<BlobRef> {
  const content = Buffer.from(encodeBlobText(text));
  const ref = { digest: sha256(content), bytes: content.length };
  for (let offset = 0; offset < content.length; offset += BLOB_PART_BYTES) {
    await sendPart({ ...ref, offset, base64: content.toString('base64', offset, offset + BLOB_PART_BYTES) });
  }
  return ref;
}
