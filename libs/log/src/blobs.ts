import { Objm, type ObjectStore } from '@nats-io/obj';
import { entityOf, parseEntry, sha256, type Entry } from './entry.js';
import type { Log } from './log.js';

export const BLOB_BUCKET = 'WAKELINE_BLOBS';
const DIGEST_KEY = Buffer.from('"digest"');

/** A large field, kept outside its event. Its name is `<kind>.<id>.<digest>`, so one entity owns it. */
export interface BlobRef {
  name: string;
  digest: string;
  bytes: number;
}

/** The blobs that an event names: each `{digest, bytes}` in its data, at any depth. */
export function blobsOf(entry: Entry): BlobRef[] {
  const { buffer, byteOffset, length } = entry.body;
  const owner = Buffer.from(buffer, byteOffset, length).includes(DIGEST_KEY) ? entityOf(entry.subject) : undefined;
  if (!owner) return [];
  const refs: BlobRef[] = [];
  const parts: unknown[] = [parseEntry(entry)?.event.data];
  for (const part of parts) {
    if (typeof part !== 'object' || part === null) continue;
    const { digest, bytes } = part as Partial<BlobRef>;
    if (typeof digest === 'string' && /^[\da-f]{64}$/.test(digest) && typeof bytes === 'number') {
      refs.push({ name: `${owner.kind}.${owner.id}.${digest}`, digest, bytes });
    } else for (const child of Object.values(part)) parts.push(child);
  }
  return refs;
}

export function blobFault({ name, digest, bytes }: BlobRef, content: Uint8Array | undefined): string | undefined {
  if (!content) return `the blob ${name} is missing`;
  return content.length === bytes && sha256(content) === digest
    ? undefined
    : `the blob ${name} does not match its digest`;
}

export class Blobs {
  private store: Promise<ObjectStore> | undefined;

  constructor(
    private readonly log: Log,
    private readonly replicas = 1,
  ) {}

  async put(name: string, content: Uint8Array): Promise<void> {
    this.store ??= new Objm(this.log.js).create(BLOB_BUCKET, { replicas: this.replicas });
    await (await this.store).putBlob({ name }, content);
  }

  /** Nothing if it is missing, or if the store finds it damaged. It makes no bucket, so a reader needs no right to write. */
  async get(name: string): Promise<Uint8Array | undefined> {
    try {
      const store = await new Objm(this.log.js).open(BLOB_BUCKET);
      return (await store.getBlob(name)) ?? undefined;
    } catch (error) {
      if (/not found|digest|corrupt/i.test(String(error))) return undefined;
      throw error;
    }
  }
}
