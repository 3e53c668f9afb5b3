import { blobText, inflate, type BlobRef, type Inflated } from '@wakeline/domain';

type ReadPart = (input: { digest: string; offset: number }) => Promise<{ base64: string; next: number | null }>;

/** Over NATS an answer names the texts that are too long for it. This fetches each, in parts. */
export function withBlobs<T>(answer: T, readPart: ReadPart): Promise<Inflated<T>> {
  return inflate(answer, async ({ digest }: BlobRef) => {
    const parts: Uint8Array<ArrayBuffer>[] = [];
    for (let offset: number | null = 0; offset !== null;) {
      const { base64, next } = await readPart({ digest, offset });
      parts.push(bytesOf(atob(base64)));
      offset = next;
    }
    return blobText(new Uint8Array(await new Blob(parts).arrayBuffer()));
  });
}

function bytesOf(binary: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
