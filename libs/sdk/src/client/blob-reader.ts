import { blobText, type BlobRef } from '@wakeline/domain';

/**
 * A kind's `blob` query. It returns one part of a blob, and the offset of the next part, or null after the last part.
 */
export type ReadBlobPart = (input: {
  digest: string;
  offset: number;
}) => Promise<{ base64: string; next: number | null }>;

/**
 * Returns a function that fetches the text of a blob, in parts. A blob is a text that is too long for an event or for a
 * NATS message, which then has only a `{ digest, bytes }` reference to the text.
 *
 * The client's queries fetch blobs by themselves. You need this only for the references in an event's data.
 *
 * @example
 * const readBlob = blobReader((part) => client.runs.blob('report-7', part));
 * const output = typeof data.output === 'string' ? data.output : await readBlob(data.output);
 */
export function blobReader(readPart: ReadBlobPart): (ref: BlobRef) => Promise<string> {
  return async ({ digest }) => {
    const parts: Uint8Array<ArrayBuffer>[] = [];
    let offset: number | null = 0;
    while (offset !== null) {
      const { base64, next } = await readPart({ digest, offset });
      parts.push(decodeBase64(base64));
      offset = next;
    }

    const joined = await new Blob(parts).arrayBuffer();
    return blobText(new Uint8Array(joined));
  };
}

/** This uses no `Buffer`, because it also runs in browsers. */
function decodeBase64(base64: string): Uint8Array<ArrayBuffer> {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}
