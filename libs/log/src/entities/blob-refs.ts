import { blobFields, blobRefsIn, KINDS, readChange } from '@wakeline/domain';
import type { BlobRef as Ref, Kind } from '@wakeline/domain';
import { entityOf, parseEntry, sha256, type Entry } from '../entry.js';

/** An event that names a blob has these bytes, so any other event need not be parsed. */
const DIGEST_KEY = Buffer.from('"digest"');

/** The parts of a blob that a worker is uploading have this in front of the blob's name. */
export const PART_PREFIX = 'part.';

/** The kinds that declare a field which may name a blob. */
export const BLOB_KINDS: readonly Kind[] = KINDS.filter(({ events }) =>
  Object.values(events).some((schema) => blobFields(schema).length > 0),
);

/** A large field, kept outside its event. Its name is `<kind>.<id>.<digest>`, so one entity owns it. */
export interface BlobRef extends Ref {
  name: string;
}

export function blobName(kind: string, id: string, digest: string): string {
  return `${kind}.${id}.${digest}`;
}

/** Whether a name is that of a blob of this entity, or of a part of such a blob. */
export function isBlobOf(kind: string, id: string, name: string): boolean {
  const prefix = blobName(kind, id, '');
  return name.startsWith(prefix) || name.startsWith(PART_PREFIX + prefix);
}

/** The blobs that an event names, in the fields that its kind declares. */
export function blobsOf(entry: Entry): BlobRef[] {
  const { buffer, byteOffset, length } = entry.body;
  if (!Buffer.from(buffer, byteOffset, length).includes(DIGEST_KEY)) return [];
  const owner = entityOf(entry.subject);
  const kind = BLOB_KINDS.find(({ name }) => name === owner?.kind);
  const event = kind && parseEntry(entry)?.event;
  if (!owner || !event) return [];
  const change = readChange(kind.name, event);
  const schema = typeof change === 'object' && kind.events[change.name];
  if (!schema) return [];
  return blobRefsIn(schema, change.data).map((ref) => ({ name: blobName(kind.name, owner.id, ref.digest), ...ref }));
}

export function blobFault({ name, digest, bytes }: BlobRef, content: Uint8Array | undefined): string | undefined {
  if (!content) return `the blob ${name} is missing`;
  return content.length === bytes && sha256(content) === digest
    ? undefined
    : `the blob ${name} does not match its digest`;
}
