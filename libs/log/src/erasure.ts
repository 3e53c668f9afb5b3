import { setTimeout as sleep } from 'node:timers/promises';
import type { MsgRequest } from '@nats-io/jetstream';
import { BLOB_BUCKET } from './blobs.js';
import { unlessNoStream } from './drafts.js';
import { isTombstoned, logSubject } from './entry.js';
import { STREAM, type Log } from './log.js';

const BLOB_STREAM = `OBJ_${BLOB_BUCKET}`;
const META = `$O.${BLOB_BUCKET}.M.`;
const CHUNKS = `$O.${BLOB_BUCKET}.C.`;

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

  /** The newest first, so that a reader meanwhile finds a sound beginning and then the tombstone. */
  async events(): Promise<void> {
    const positions: number[] = [];
    for await (const entry of this.log.walk(logSubject(this.kind, this.id), 0)) {
      if (isTombstoned(entry)) return this.erase(STREAM, positions.reverse());
      positions.push(entry.position);
    }
    throw new Error(`The ${this.kind} ${this.id} has no tombstone`);
  }

  /** By their names and not by its events, since a refused command leaves blobs that no event names. */
  async blobs(): Promise<void> {
    const { streams } = this.log.manager;
    const info = await streams.info(BLOB_STREAM, { subjects_filter: `${META}>` }).catch(unlessNoStream);
    for (const subject of Object.keys(info?.state.subjects ?? {})) {
      if (!Buffer.from(subject.slice(META.length), 'base64').toString().startsWith(`${this.kind}.${this.id}.`))
        continue;
      const meta = await streams.getMessage(BLOB_STREAM, { last_by_subj: subject });
      if (!meta) continue;
      const next_by_subj = CHUNKS + meta.json<{ nuid: string }>().nuid;
      for (let chunk; (chunk = await streams.getMessage(BLOB_STREAM, { seq: 1, next_by_subj } as MsgRequest));)
        await this.erase(BLOB_STREAM, [chunk.seq]);
      await this.erase(BLOB_STREAM, [meta.seq]);
    }
  }

  private async erase(stream: string, sequences: number[]): Promise<void> {
    const { streams } = this.log.manager;
    for (const seq of sequences) {
      const beganMs = performance.now();
      await streams.deleteMessage(stream, seq, true).catch(async (error: unknown) => {
        if (await streams.getMessage(stream, { seq })) throw error;
      });
      // The server holds up appends while it erases, so they get at least half of its time.
      await sleep(performance.now() - beganMs, undefined, { signal: this.signal });
    }
  }
}
