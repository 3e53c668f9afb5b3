import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LOG, messageOf, WakelineError } from '@wakeline/domain';
import { blobFault, blobsOf, parseEntry, sha256, SystemChain, type Entry } from '@wakeline/log';
import { readJson, writeWhole } from '../files.js';
import { progress } from '../progress.js';
import { Manifest, MANIFEST, type Segment } from './manifest.js';
import { continuesCommand } from './same-command.js';
import { fromLines, pack, toLine, unpack } from './segment.js';
import { erasableKind, tombstoneRevision } from './tombstones.js';

const BATCH = 1000;

export interface Checked {
  /** The last position to restore. */
  through: number;
  /** The hash of each foreign message that an admin removed, by its position. It may have been backed up before that. */
  removed: Map<number, string>;
}

/** The subject of the entity that owns a blob. */
export function ownerOf(blobName: string): string {
  return LOG + blobName.split('.', 2).join('.');
}

/** A backup's folder. docs/formats.md describes it. The manifest is written last, so it names only whole files. */
export class Archive {
  private constructor(
    readonly dir: string,
    readonly manifest: Manifest,
  ) {}

  static async open(dir: string): Promise<Archive> {
    const archive = new Archive(dir, await readJson(join(dir, MANIFEST), "a backup's manifest", Manifest));
    const { segments, last } = archive.manifest;
    const ends = [0, ...segments.map(({ through }) => through)];
    const broken = [...segments.map(({ after }) => after), last?.position ?? 0].findIndex(
      (after, index) => after !== ends[index],
    );
    if (broken >= 0) throw archive.damaged(MANIFEST, `leaves out what follows position ${ends[broken]}`);
    return archive;
  }

  static async create(dir: string): Promise<Archive> {
    const archive = new Archive(dir, {
      format: 'wakeline-backup',
      version: 1,
      last: null,
      segments: [],
      missingBlobs: [],
    });
    await archive.save();
    return archive;
  }

  get position(): number {
    return this.manifest.last?.position ?? 0;
  }

  async add(entries: readonly Entry[]): Promise<void> {
    const last = entries.at(-1);
    if (!last) return;
    this.manifest.segments.push(await this.write(entries, this.position));
    this.manifest.last = { position: last.position, sha256: sha256(last.body) };
    for (const entry of entries)
      if (tombstoneRevision(entry)) (this.manifest.erasing ??= {})[entry.subject] = entry.position;
  }

  /**
   * Writes anew each segment that has events behind a tombstone, and returns those entities' subjects.
   * The old files stay until `tidy`, so a crash leaves a manifest whose files are all there.
   */
  async erase(): Promise<Set<string>> {
    const { manifest } = this;
    const subjects = new Set(Object.keys(manifest.erasing ?? {}));
    if (subjects.size === 0) return subjects;
    const prefixes = [...new Set([...subjects].map((subject) => `"${LOG}${erasableKind(subject)}.`))];
    const segments: Segment[] = [];
    for (const segment of manifest.segments) {
      const content = await this.unpacked(segment);
      const entries = prefixes.some((prefix) => content.includes(prefix)) ? [...fromLines(content)] : [];
      const kept = entries.filter((entry) => !this.isErased(entry));
      const after = segments.at(-1)?.through ?? 0;
      if (kept.length === entries.length) segments.push({ ...segment, after });
      else if (kept.length > 0) segments.push(await this.write(kept, after, true));
    }
    const missingBlobs = manifest.missingBlobs.filter((name) => !subjects.has(ownerOf(name)));
    Object.assign(manifest, { segments, missingBlobs, erasing: undefined });
    await this.save();
    return subjects;
  }

  save(): Promise<void> {
    return writeWhole(join(this.dir, MANIFEST), `${JSON.stringify(this.manifest, null, 1)}\n`);
  }

  async put(name: string, content: Uint8Array): Promise<void> {
    await writeWhole(join(this.dir, 'blobs', `${name}.gz`), await pack(content));
  }

  get(name: string): Promise<Uint8Array | undefined> {
    return readFile(join(this.dir, 'blobs', `${name}.gz`))
      .then(unpack)
      .catch(() => undefined);
  }

  async blobNames(): Promise<string[]> {
    const files = await this.filesIn('blobs');
    return files.filter((file) => file.endsWith('.gz')).map((file) => file.slice(0, -'.gz'.length));
  }

  /** Deletes the segments that the manifest doesn't name, and the blobs of entities that are gone. */
  async tidy(isGone: (subject: string) => Promise<boolean>): Promise<void> {
    const named = new Set(this.manifest.segments.map(({ file }) => file));
    for (const name of await this.filesIn('events')) {
      const stray = /^\d{12}(-\w+)?\.jsonl\.gz/.test(name) && !named.has(`events/${name}`);
      if (stray) await rm(join(this.dir, 'events', name));
    }
    for (const name of await this.filesIn('blobs'))
      if (await isGone(ownerOf(name))) await rm(join(this.dir, 'blobs', name));
  }

  async checkDigests(): Promise<void> {
    for (const segment of this.manifest.segments) await this.load(segment);
  }

  /** Reads all that a restore would write, and throws at the first thing that is wrong with it. */
  async check(until?: number | string): Promise<Checked> {
    if (typeof until === 'number' && until > this.position) {
      throw new WakelineError(
        'validation',
        `--until ${until} is past the end of the backup, which is at position ${this.position}`,
      );
    }
    const checked = { through: 0, removed: new Map<number, string>() };
    const system = new SystemChain();
    const untilMs = typeof until === 'string' ? Date.parse(until) : undefined;
    const tell = progress('checking the backup');
    const through = typeof until === 'number' ? await this.lastWholeCommand(until) : Infinity;
    let previous: Entry | undefined;
    for await (const entries of this.read(through)) {
      for (const entry of entries) {
        const isTooLate = untilMs !== undefined && Date.parse(parseEntry(entry)?.event.time ?? '') > untilMs;
        if (isTooLate && !continuesCommand(previous, entry)) return checked;
        previous = entry;
        const change = system.take(entry)?.change;
        if (change?.name === 'removed') checked.removed.set(Number(change.data.position), String(change.data.sha256));
        for (const ref of blobsOf(entry)) {
          const fault = this.manifest.missingBlobs.includes(ref.name)
            ? undefined
            : blobFault(ref, await this.get(ref.name));
          if (fault) throw this.damaged(`blobs/${ref.name}.gz`, `is not as it was written: ${fault}`);
        }
        checked.through = entry.position;
      }
      tell(checked.through, this.position);
    }
    return checked;
  }

  /** Its entries up to a position, in batches. It reads no segment past that, so damage there doesn't matter. */
  async *read(through: number, without?: Checked['removed'], firstSegmentAfter = 0): AsyncGenerator<Entry[]> {
    const segments = this.manifest.segments.filter(({ after }) => after >= firstSegmentAfter && after < through);
    let coming: Promise<Buffer> | undefined;
    for (const [index, segment] of segments.entries()) {
      const content = await (coming ?? this.unpacked(segment));
      // The next one is unpacked on another thread meanwhile.
      const next = segments[index + 1];
      coming = next && this.unpacked(next);
      coming?.catch(() => undefined);
      let batch: Entry[] = [];
      let [position, count] = [segment.after, 0];
      try {
        for (const entry of fromLines(content)) {
          if (entry.position <= position) throw new Error(`position ${entry.position} is out of order`);
          [position, count] = [entry.position, count + 1];
          const removed = without?.has(position) && without.get(position) === sha256(entry.body);
          if (position <= through && !removed && !this.isErased(entry)) batch.push(entry);
          if (batch.length < BATCH) continue;
          yield batch;
          batch = [];
        }
        if (position !== segment.through || count !== segment.count)
          throw new Error('it has other messages than the manifest says');
      } catch (error) {
        throw this.damaged(segment.file, `can't be read after position ${position}: ${messageOf(error)}`);
      }
      yield batch;
    }
  }

  async *newestFirst(): AsyncGenerator<Entry> {
    for (const segment of this.manifest.segments.toReversed())
      yield* [...fromLines(await this.unpacked(segment))].reverse();
  }

  /** The same position, unless that would split a command's events. Then it is the position before the command. */
  private async lastWholeCommand(position: number): Promise<number> {
    // No command spans two segments.
    const segment = this.manifest.segments.find(({ after, through }) => after < position && position < through);
    if (!segment) return position;
    let previous: Entry | undefined;
    let commandStart = 0;
    for await (const entries of this.read(segment.through, undefined, segment.after)) {
      for (const entry of entries) {
        if (!continuesCommand(previous, entry)) commandStart = entry.position;
        if (entry.position > position) return Math.min(position, commandStart - 1);
        previous = entry;
      }
    }
    return position;
  }

  /** A copy of a backup may lack a folder that was empty. */
  private filesIn(folder: string): Promise<string[]> {
    return readdir(join(this.dir, folder)).catch(() => []);
  }

  private isErased({ subject, position }: Entry): boolean {
    return position < (this.manifest.erasing?.[subject] ?? 0);
  }

  private async write(entries: readonly Entry[], after: number, again = false): Promise<Segment> {
    const packed = await pack(entries.map(toLine).join(''));
    const digest = sha256(packed);
    const first = again ? (entries[0]?.position ?? 0) : after + 1;
    const file = `events/${String(first).padStart(12, '0')}${again ? `-${digest.slice(0, 12)}` : ''}.jsonl.gz`;
    await writeWhole(join(this.dir, file), packed);
    return { file, after, through: entries.at(-1)?.position ?? after, count: entries.length, sha256: digest };
  }

  private async unpacked(segment: Segment): Promise<Buffer> {
    return unpack(await this.load(segment)).catch((error: unknown) => {
      throw this.damaged(segment.file, `can't be unpacked: ${messageOf(error)}`);
    });
  }

  private async load({ file, after, through, sha256: digest }: Segment): Promise<Buffer> {
    const packed = await readFile(join(this.dir, file)).catch(() => undefined);
    if (packed && sha256(packed) === digest) return packed;
    throw this.damaged(
      file,
      `${packed ? 'does not match its digest' : "is missing or can't be read"} (positions ${after + 1} to ${through})`,
    );
  }

  private damaged(file: string, how: string): WakelineError {
    return new WakelineError('conflict', `The backup in ${this.dir} is damaged: ${file} ${how}`, {
      reason: 'damaged_backup',
    });
  }
}
