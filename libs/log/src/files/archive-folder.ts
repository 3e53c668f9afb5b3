import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { sha256, type Entry } from '../entry.js';
import { replaceFile, syncFolder } from './replace-file.js';
import { compress, decompress, parseEntries, serializeEntries } from './segment.js';

const SEGMENT_SUFFIX = '.jsonl.gz';
const POSITION_DIGITS = 12;
const DIGEST_CHARS = 12;
const DAY_CHARS = '2027-01-31'.length;
/** An archive has the text of private conversations, so only its owner may read it. */
const PRIVATE_FILE_MODE = 0o600;

/**
 * A folder with copies of the entities that retention rules have erased. `events/<kind>/<day>/` has segments, each with
 * the whole histories of some entities, and `blobs/` has their blobs. docs/internals/formats.md describes the format.
 *
 * A file's name follows from its content, so any number of replicas can write to one folder.
 */
export class ArchiveFolder {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = resolve(dir);
  }

  /** Resolves once the segment is on disk. Write the blobs that its events name first. */
  async writeSegment(kind: string, entries: readonly Entry[]): Promise<void> {
    const text = serializeEntries(entries);
    const day = new Date().toISOString().slice(0, DAY_CHARS);
    const position = String(entries[0]?.position).padStart(POSITION_DIGITS, '0');
    const name = `${position}-${sha256(text).slice(0, DIGEST_CHARS)}${SEGMENT_SUFFIX}`;
    await this.writeFile(join(this.dir, 'events', kind, day, name), text);
  }

  writeBlob(name: string, content: Uint8Array): Promise<void> {
    return this.writeFile(this.blobPath(name), content);
  }

  /** The paths of the segments within the folder, in the order of their kinds and days. */
  async listSegments(): Promise<string[]> {
    const paths = await readdir(join(this.dir, 'events'), { recursive: true });
    const segments = paths.filter((path) => path.endsWith(SEGMENT_SUFFIX));
    return segments.map((path) => join('events', path)).sort();
  }

  /** It throws if the segment is not what its name says. */
  async readSegment(path: string): Promise<Entry[]> {
    const content = await decompress(await readFile(join(this.dir, path)));
    const isIntact = path.endsWith(`-${sha256(content).slice(0, DIGEST_CHARS)}${SEGMENT_SUFFIX}`);
    if (!isIntact) throw new Error('its content does not match the digest in its name');
    return [...parseEntries(content)];
  }

  async readBlob(name: string): Promise<Buffer> {
    return decompress(await readFile(this.blobPath(name)));
  }

  private blobPath(name: string): string {
    return join(this.dir, 'blobs', `${name}.gz`);
  }

  private async writeFile(path: string, content: Uint8Array | string): Promise<void> {
    await makeFolderDurably(dirname(path));
    await replaceFile(path, `${path}.${randomUUID()}.partial`, await compress(content), { mode: PRIVATE_FILE_MODE });
  }
}

/** A new folder survives a crash only once the folder above it is synced. */
async function makeFolderDurably(path: string): Promise<void> {
  const firstNewFolder = await mkdir(path, { recursive: true });
  if (firstNewFolder === undefined) return;

  for (let folder = path; !relative(firstNewFolder, folder).startsWith('..'); folder = dirname(folder)) {
    await syncFolder(dirname(folder));
  }
}
