import { blobText, type BlobRef } from '@wakeline/domain';

export type ReadPart = (input: { digest: string; offset: number }) => Promise<{ base64: string; next: number | null }>;

/** Over NATS an answer names the texts that are too long for it. The function that this returns fetches one, in parts. */
export function blobReader(readPart: ReadPart): (ref: BlobRef) => Promise<string> {
  return async ({ digest }) => {
    const parts: Uint8Array<ArrayBuffer>[] = [];
    for (let offset: number | null = 0; offset !== null;) {
      const { base64, next } = await readPart({ digest, offset });
      parts.push(bytesOf(atob(base64)));
      offset = next;
    }
    return blobText(new Uint8Array(await new Blob(parts).arrayBuffer()));
  };
}

function bytesOf(binary: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
