import type { Kind } from '@wakeline/domain';
import { blobFaultOf, blobsOf, logSubject, TARGET_SEGMENT_BYTES } from '@wakeline/log';
import type { Entry, Head, Storage } from '@wakeline/log';
import type { Archive } from '../environment.js';
import { readEntries } from '../write/reader.js';

const HISTORIES_READ_AT_ONCE = 8;

/** An entity to copy, up to the event that was its last when it was loaded. */
export interface ArchiveItem {
  id: string;
  head: Head;
}

/**
 * Copies the histories and blobs of entities to the archive. It resolves once the copies are on disk, with the ids of
 * the entities that it has copied whole. Only those may be deleted.
 */
export async function archiveEntities(
  archive: Archive,
  storage: Storage,
  kind: Kind,
  items: readonly ArchiveItem[],
): Promise<Set<string>> {
  const archivedIds = new Set<string>();
  let segment: Entry[] = [];

  async function copy(item: ArchiveItem): Promise<Entry[]> {
    const history = await readWholeHistory(storage, kind, item);
    if (!history || !(await copyBlobs(archive, storage, history))) return [];
    archivedIds.add(item.id);
    return history;
  }

  for (let start = 0; start < items.length; start += HISTORIES_READ_AT_ONCE) {
    const histories = await Promise.all(items.slice(start, start + HISTORIES_READ_AT_ONCE).map(copy));
    segment = segment.concat(...histories);
    if (segment.reduce((bytes, { body }) => bytes + body.length, 0) < TARGET_SEGMENT_BYTES) continue;
    await archive.writeSegment(kind.name, segment);
    segment = [];
  }
  if (segment.length > 0) await archive.writeSegment(kind.name, segment);
  return archivedIds;
}

/** It returns nothing if events are missing, as when another replica is erasing the entity. */
async function readWholeHistory(
  { events }: Storage,
  kind: Kind,
  { id, head }: ArchiveItem,
): Promise<Entry[] | undefined> {
  const history: Entry[] = [];
  for await (const entry of readEntries(events, logSubject(kind.name, id), 0)) {
    history.push(entry);
    if (entry.position >= head.position) break;
  }
  const isWhole = history.length === head.revision && history.at(-1)?.position === head.position;
  return isWhole ? history : undefined;
}

/** It returns false if a blob is missing or damaged. */
async function copyBlobs(archive: Archive, { blobs }: Storage, history: Entry[]): Promise<boolean> {
  const refsByName = new Map(history.flatMap(blobsOf).map((ref) => [ref.name, ref]));
  for (const ref of refsByName.values()) {
    const content = await blobs.get(ref.name);
    if (!content || blobFaultOf(ref, content)) return false;
    await archive.writeBlob(ref.name, content);
  }
  return true;
}
