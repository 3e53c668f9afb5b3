import { blobBytes, PART_BYTES, type BlobRef } from '@wakeline/domain';
import { sha256 } from './sha256.js';

type Part = BlobRef & { offset: number; base64: string };

/** Stores a text that is too long for one message as a blob, by its entity's `upload` command. */
export async function upload(text: string, send: (part: Part) => Promise<unknown>): Promise<BlobRef> {
  const content = Buffer.from(blobBytes(text));
  const ref = { digest: sha256(content), bytes: content.length };
  for (let offset = 0; offset < content.length; offset += PART_BYTES)
    await send({ ...ref, offset, base64: content.toString('base64', offset, offset + PART_BYTES) });
  return ref;
}
