import { blobText, inflate, type BlobRef, type Inflated } from '@wakeline/domain';

type ReadPart = (input: { digest: string; offset: number }) => Promise<{ base64: string; next: number | null }>;

/** Over NATS an answer names the texts that are too long for it. This fetches each, in parts. */
export function withBlobs<T>(answer: T, readPart: ReadPart): Promise<Inflated<T>> {
  return inflate(answer, async ({ digest }: BlobRef) => {
    const parts: Buffer[] = [];
    for (let offset: number | null = 0; offset !== null;) {
      const { base64, next } = await readPart({ digest, offset });
      parts.push(Buffer.from(base64, 'base64'));
      offset = next;
    }
    return blobText(Buffer.concat(parts));
  });
}
