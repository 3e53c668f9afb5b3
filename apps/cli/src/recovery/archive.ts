import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LOG_SUBJECT_PREFIX, messageOf, WakelineError } from '@wakeline/domain';
import { compress, decompress, parseEntries, serializeEntries, sha256, tombstoneIn, type Entry } from '@wakeline/log';
import { readJsonFile, writeFileAtomically } from '../files.js';
import { Manifest, MANIFEST_FILE, type Segment } from './manifest.js';
import { erasableKindOf } from './tombstones.js';

const ENTRIES_PER_BATCH = 1000;
const POSITION_DIGITS = 12;
const DIGEST_SUFFIX_CHARS = 12;
/** It has no end anchor, so that it also matches the `.partial` file of a write that was killed. */
const SEGMENT_FILE_NAME = /^\d{12}(-\w+)?\.jsonl\.gz/;

/** Foreign messages that an admin has removed from the log: the SHA-256 of each, by its position. */
export type RemovedMessages = Map<number, string>;

export interface ReadOptions {
  /** The last position to read. */
  through: number;
  /** These messages are left out. */
  removed?: RemovedMessages;
  /** The segment to begin with (default: the first). */
  firstSegment?: Segment;
}

/**
 * A backup of the log, in a folder. `events/` has the log's entries in gzipped segments, `blobs/` has the large texts
 * and files that events refer to, and the manifest lists the segments. docs/internals/formats.md describes the format.
 *
 * The manifest is written last, so it names only complete files, even after a crash.
 */
export class BackupArchive {
  private constructor(
    readonly dir: string,
    readonly manifest: Manifest,
  ) {}

  static async open(dir: string): Promise<BackupArchive> {
    const manifest = await readJsonFile(join(dir, MANIFEST_FILE), "a backup's manifest", Manifest);
    const archive = new BackupArchive(dir, manifest);
    archive.assertContiguous();
    return archive;
  }

  static async create(dir: string): Promise<BackupArchive> {
    const manifest: Manifest = { format: 'wakeline-backup', version: 1, last: null, segments: [], missingBlobs: [] };
    const archive = new BackupArchive(dir, manifest);
    await archive.saveManifest();
    return archive;
  }

  /** The position in the log of the backup's last entry, or 0 if it has none. */
  get position(): number {
    return this.manifest.last?.position ?? 0;
  }

  /** Writes the entries as a new segment. The segment is part of the backup only once the manifest is saved. */
  async appendSegment(entries: readonly Entry[]): Promise<void> {
    const last = entries.at(-1);
    if (!last) return;

    const { manifest } = this;
    manifest.segments.push(await this.writeSegment(entries, this.position, { isRewrite: false }));
    manifest.last = { position: last.position, sha256: sha256(last.body) };
    for (const tombstone of entries.filter(tombstoneIn)) {
      manifest.erasing ??= {};
      manifest.erasing[tombstone.subject] = tombstone.position;
    }
  }

  saveManifest(): Promise<void> {
    return writeFileAtomically(join(this.dir, MANIFEST_FILE), `${JSON.stringify(this.manifest, null, 1)}\n`);
  }

  /**
   * Rewrites each segment that has events of a deleted entity, without those events, and returns those entities'
   * subjects. The old files stay until `removeUnusedFiles`, so a crash leaves a manifest whose files all exist.
   */
  async eraseDeletedEntities(): Promise<Set<string>> {
    const { manifest } = this;
    const subjects = new Set(Object.keys(manifest.erasing ?? {}));
    if (subjects.size === 0) return subjects;

    // A segment is parsed only if a quick search finds a subject of one of the deleted entities' kinds in it.
    const searchTexts = [
      ...new Set([...subjects].map((subject) => `"${LOG_SUBJECT_PREFIX}${erasableKindOf(subject)}.`)),
    ];
    const segments: Segment[] = [];
    for (const segment of manifest.segments) {
      const content = await this.readDecompressed(segment);
      const mayHaveErasedEvents = searchTexts.some((text) => content.includes(text));
      const entries = mayHaveErasedEvents ? [...parseEntries(content)] : [];
      const kept = entries.filter((entry) => !this.isErased(entry));

      // The segment before this one may now end earlier, or be gone.
      const after = segments.at(-1)?.through ?? 0;
      if (kept.length === entries.length) segments.push({ ...segment, after });
      else if (kept.length > 0) segments.push(await this.writeSegment(kept, after, { isRewrite: true }));
    }

    manifest.segments = segments;
    manifest.missingBlobs = manifest.missingBlobs.filter((name) => !subjects.has(subjectOfBlob(name)));
    manifest.erasing = undefined;
    await this.saveManifest();
    return subjects;
  }

  /** Deletes the segment files that the manifest doesn't name, and the blobs of deleted entities. */
  async removeUnusedFiles(isDeleted: (subject: string) => Promise<boolean>): Promise<void> {
    const filesInManifest = new Set(this.manifest.segments.map(({ file }) => file));
    for (const name of await this.listFiles('events')) {
      const isLeftover = SEGMENT_FILE_NAME.test(name) && !filesInManifest.has(`events/${name}`);
      if (isLeftover) await rm(join(this.dir, 'events', name));
    }
    for (const name of await this.listFiles('blobs')) {
      if (await isDeleted(subjectOfBlob(name))) await rm(join(this.dir, 'blobs', name));
    }
  }

  async writeBlob(name: string, content: Uint8Array): Promise<void> {
    await writeFileAtomically(this.blobPathOf(name), await compress(content));
  }

  /** Returns `undefined` if the blob is missing or can't be decompressed. */
  async readBlob(name: string): Promise<Uint8Array | undefined> {
    try {
      return await decompress(await readFile(this.blobPathOf(name)));
    } catch {
      return undefined;
    }
  }

  async listBlobNames(): Promise<string[]> {
    const files = await this.listFiles('blobs');
    return files.filter((file) => file.endsWith('.gz')).map((file) => file.slice(0, -'.gz'.length));
  }

  /** Throws if any segment's file is missing or differs from its digest. */
  async checkDigests(): Promise<void> {
    for (const segment of this.manifest.segments) await this.readCompressed(segment);
  }

  /**
   * Yields the entries in order and in batches, without those that are erased or removed. It reads no segment that
   * begins after `through`, so damage there doesn't matter.
   */
  async *readEntries({ through, removed, firstSegment }: ReadOptions): AsyncGenerator<Entry[]> {
    const start = firstSegment?.after ?? 0;
    const segments = this.manifest.segments.filter(({ after }) => after >= start && after < through);
    const isWanted = (entry: Entry): boolean =>
      entry.position <= through && !isRemoved(entry, removed) && !this.isErased(entry);

    let nextContent: Promise<Buffer> | undefined;
    for (const [index, segment] of segments.entries()) {
      const content = await (nextContent ?? this.readDecompressed(segment));
      // The next segment is decompressed on another thread meanwhile. If that fails, the next iteration throws.
      const nextSegment = segments[index + 1];
      nextContent = nextSegment && this.readDecompressed(nextSegment);
      nextContent?.catch(() => undefined);
      yield* this.parseBatches(segment, content, isWanted);
    }
  }

  /** Yields every stored entry, from the last to the first. */
  async *readNewestFirst(): AsyncGenerator<Entry> {
    for (const segment of this.manifest.segments.toReversed()) {
      const content = await this.readDecompressed(segment);
      yield* [...parseEntries(content)].reverse();
    }
  }

  damageError(file: string, problem: string): WakelineError {
    const message = `The backup in ${this.dir} is damaged: ${file} ${problem}`;
    return new WakelineError('conflict', message, { reason: 'damaged_backup' });
  }

  /** Each segment must begin where the one before it ends, and the last must end at the backup's position. */
  private assertContiguous(): void {
    const gapError = (position: number): WakelineError =>
      this.damageError(MANIFEST_FILE, `leaves out what follows position ${position}`);

    let end = 0;
    for (const { after, through } of this.manifest.segments) {
      if (after !== end) throw gapError(end);
      end = through;
    }
    if (this.position !== end) throw gapError(end);
  }

  /** Also checks that the segment's entries are in order, and agree with the manifest. */
  private *parseBatches(segment: Segment, content: Buffer, isWanted: (entry: Entry) => boolean): Generator<Entry[]> {
    let batch: Entry[] = [];
    let position = segment.after;
    let count = 0;
    try {
      for (const entry of parseEntries(content)) {
        if (entry.position <= position) throw new Error(`position ${entry.position} is out of order`);
        position = entry.position;
        count++;

        if (isWanted(entry)) batch.push(entry);
        if (batch.length >= ENTRIES_PER_BATCH) {
          yield batch;
          batch = [];
        }
      }
      if (position !== segment.through || count !== segment.count) {
        throw new Error('it has other messages than the manifest says');
      }
    } catch (error) {
      throw this.damageError(segment.file, `can't be read after position ${position}: ${messageOf(error)}`);
    }
    yield batch;
  }

  /** Whether the entry comes before its entity's tombstone, and only awaits `eraseDeletedEntities`. */
  private isErased({ subject, position }: Entry): boolean {
    return position < (this.manifest.erasing?.[subject] ?? 0);
  }

  private async writeSegment(
    entries: readonly Entry[],
    after: number,
    { isRewrite }: { isRewrite: boolean },
  ): Promise<Segment> {
    const compressed = await compress(serializeEntries(entries));
    const digest = sha256(compressed);

    // A rewritten segment needs a new name, because the saved manifest still names the old file.
    const firstPosition = isRewrite ? (entries[0]?.position ?? 0) : after + 1;
    const suffix = isRewrite ? `-${digest.slice(0, DIGEST_SUFFIX_CHARS)}` : '';
    const file = `events/${String(firstPosition).padStart(POSITION_DIGITS, '0')}${suffix}.jsonl.gz`;
    await writeFileAtomically(join(this.dir, file), compressed);
    return { file, after, through: entries.at(-1)?.position ?? after, count: entries.length, sha256: digest };
  }

  private async readDecompressed(segment: Segment): Promise<Buffer> {
    const compressed = await this.readCompressed(segment);
    return decompress(compressed).catch((error: unknown) => {
      throw this.damageError(segment.file, `can't be unpacked: ${messageOf(error)}`);
    });
  }

  private async readCompressed({ file, after, through, sha256: digest }: Segment): Promise<Buffer> {
    const compressed = await readFile(join(this.dir, file)).catch(() => undefined);
    if (compressed && sha256(compressed) === digest) return compressed;

    const problem = compressed ? 'does not match its digest' : "is missing or can't be read";
    throw this.damageError(file, `${problem} (positions ${after + 1} to ${through})`);
  }

  /** A missing folder counts as empty, because a copy of a backup may lack a folder that was empty. */
  private listFiles(folder: string): Promise<string[]> {
    return readdir(join(this.dir, folder)).catch(() => []);
  }

  private blobPathOf(name: string): string {
    return join(this.dir, 'blobs', `${name}.gz`);
  }
}

/** The log's subject for the entity that a blob belongs to. A blob is named `<kind>.<id>.<digest>`. */
export function subjectOfBlob(blobName: string): string {
  return LOG_SUBJECT_PREFIX + blobName.split('.', 2).join('.');
}

function isRemoved({ position, body }: Entry, removed: RemovedMessages | undefined): boolean {
  const removedDigest = removed?.get(position);
  return removedDigest !== undefined && removedDigest === sha256(body);
}
