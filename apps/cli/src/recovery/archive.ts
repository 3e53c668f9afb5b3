import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, Position, WakelineError } from '@wakeline/domain';
import { blobFault, blobsOf, parseEntry, sha256, SystemChain, type Entry } from '@wakeline/log';
import { z } from 'zod';
import { FormatVersion, readJson, writeWhole } from '../files.js';
import { progress } from '../progress.js';
import { fromLines, pack, toLine, unpack } from './segment.js';

export const MANIFEST = 'manifest.json';
const BATCH = 1000;

const Digest = z.string().regex(/^[\da-f]{64}$/, 'must be 64 hex digits');
const Segment = z.object({
  file: z.string().regex(/^events\/[\w-]+\.jsonl\.gz$/, 'must be a file in events/'),
  /** It has the messages after this position, up to `through`. */
  after: Position,
  through: Position,
  count: z.int(),
  sha256: Digest,
});
type Segment = z.infer<typeof Segment>;

const Manifest = z.object({
  format: z.literal('wakeline-backup'),
  version: FormatVersion,
  /** The last message, by which a later run knows that it extends the same log. */
  last: z.object({ position: Position, sha256: Digest }).nullable(),
  segments: z.array(Segment),
  /** Those that an event names and that were not in the log's store. */
  missingBlobs: z.array(z.string()).default([]),
});

export interface Checked {
  /** The last position to restore. */
  through: number;
  /** The hash of each foreign message that an admin removed, by its position. It may have been backed up before that. */
  removed: Map<number, string>;
}

/** A backup's folder. docs/formats.md describes it. The manifest is written last, so it names only whole files. */
export class Archive {
  private constructor(
    readonly dir: string,
    readonly manifest: z.infer<typeof Manifest>,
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
    const packed = await pack(entries.map(toLine).join(''));
    const file = `events/${String(this.position + 1).padStart(12, '0')}.jsonl.gz`;
    await writeWhole(join(this.dir, file), packed);
    this.manifest.segments.push({
      file,
      after: this.position,
      through: last.position,
      count: entries.length,
      sha256: sha256(packed),
    });
    this.manifest.last = { position: last.position, sha256: sha256(last.body) };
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

  /** Deletes the segments that a killed run left behind. */
  async tidy(): Promise<void> {
    const named = new Set(this.manifest.segments.map(({ file }) => file));
    for (const name of await readdir(join(this.dir, 'events')).catch(() => [])) {
      if (/^\d{12}\.jsonl\.gz/.test(name) && !named.has(`events/${name}`)) await rm(join(this.dir, 'events', name));
    }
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
    for await (const entries of this.read(typeof until === 'number' ? until : Infinity)) {
      for (const entry of entries) {
        if (untilMs !== undefined && Date.parse(parseEntry(entry)?.event.time ?? '') > untilMs) return checked;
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
  async *read(through: number, without?: Checked['removed']): AsyncGenerator<Entry[]> {
    const segments = this.manifest.segments.filter(({ after }) => after < through);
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
          if (position <= through && !removed) batch.push(entry);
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
