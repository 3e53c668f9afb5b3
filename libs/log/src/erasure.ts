import { BlobStore, eraseMessage } from './blob-store.js';
import { blobName, PART_PREFIX } from './blobs.js';
import { isTombstoned, logSubject } from './entry.js';
import { STREAM, type Log } from './log.js';

/**
 * Overwrites what is behind a tombstone. A purge or a plain delete would leave the bytes on disk, beyond reach.
 * Any number may run at once, and one that is cut short is finished by running again.
 */
export class Erasure {
  constructor(
    private readonly log: Log,
    private readonly kind: string,
    private readonly id: string,
    private readonly signal?: AbortSignal,
  ) {}

  /** The newest go first, so that a reader meanwhile finds a sound beginning and then the tombstone. */
  async events(): Promise<void> {
    for (const position of (await this.positionsBeforeTombstone()).reverse())
      await eraseMessage(this.log, STREAM, position, this.signal);
  }

  /** Blobs are found by their names, since no event names those of a refused command or of an unfinished upload. */
  async blobs(): Promise<void> {
    const store = new BlobStore(this.log);
    const prefix = blobName(this.kind, this.id, '');
    const isOwn = (name: string): boolean => name.startsWith(prefix) || name.startsWith(PART_PREFIX + prefix);
    const { names, uploads } = await store.list();
    for (const name of names) if (isOwn(name)) await store.erase(name, this.signal);
    for (const upload of uploads.keys()) if (isOwn(upload)) await store.eraseUpload(upload, this.signal);
  }

  private async positionsBeforeTombstone(): Promise<number[]> {
    const positions: number[] = [];
    for await (const entry of this.log.walk(logSubject(this.kind, this.id), 0)) {
      if (isTombstoned(entry)) return positions;
      positions.push(entry.position);
    }
    throw new Error(`The ${this.kind} ${this.id} has no tombstone`);
  }
}
