import { blobFieldPathsOf, blobRefsIn, KINDS, readChange } from '@wakeline/domain';
import type { BlobRef, Kind } from '@wakeline/domain';
import { bodyIncludes, entityOf, parseEntry, sha256, type Entry } from '../entry.js';

/** An event that names a blob has these bytes, so any other event need not be parsed. */
const DIGEST_KEY = Buffer.from('"digest"');

/** The parts of a blob that a worker is uploading have this in front of the blob's name. */
export const PART_PREFIX = 'part.';

/** The kinds that declare a field which may name a blob. */
export const BLOB_KINDS: readonly Kind[] = KINDS.filter(({ events }) =>
  Object.values(events).some((schema) => blobFieldPathsOf(schema).length > 0),
);

/**
 * An event's reference to a blob, with the name that the blob store knows the blob by. The name is
 * `<kind>.<id>.<digest>`, so each blob belongs to one entity, and is erased with that entity.
 */
export interface NamedBlobRef extends BlobRef {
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
export function blobsOf(entry: Entry): NamedBlobRef[] {
  if (!bodyIncludes(entry, DIGEST_KEY)) return [];

  const entity = entityOf(entry.subject);
  const kind = BLOB_KINDS.find(({ name }) => name === entity?.kind);
  if (!entity || !kind) return [];

  const event = parseEntry(entry)?.event;
  if (!event) return [];
  const change = readChange(kind.name, event);
  if (typeof change !== 'object') return [];
  const schema = kind.events[change.name];
  if (!schema) return [];

  return blobRefsIn(schema, change.data).map((ref) => ({ name: blobName(kind.name, entity.id, ref.digest), ...ref }));
}

/** What is wrong with a blob's stored content, or nothing if the content matches the reference. */
export function blobFaultOf(
  { name, digest, bytes }: NamedBlobRef,
  content: Uint8Array | undefined,
): string | undefined {
  if (!content) return `the blob ${name} is missing`;
  const isIntact = content.length === bytes && sha256(content) === digest;
  return isIntact ? undefined : `the blob ${name} does not match its digest`;
}
