import { Kvm, type KV } from '@nats-io/kv';
import type { Kind } from '@wakeline/domain';
import { Appender } from './appender.js';
import type { Entity } from '../entities/entity.js';
import { sha256 } from '../entry.js';
import { lock, unlock } from '../entities/event-lock.js';
import { SnapshotStore } from '../snapshot-store.js';
import type { Log } from './log.js';

export const SNAPSHOT_BUCKET = 'WAKELINE_SNAPSHOTS';
const HASH_CHARS = 64;
const AT_ONCE = 256;
const GROUP_TIMEOUT_MS = 10_000;

/** Keeps snapshots in a key-value bucket. */
export class JetStreamSnapshotStore extends SnapshotStore {
  private bucket: Promise<KV> | undefined;

  constructor(
    private readonly log: Log,
    private readonly replicas: number,
    private readonly onError: (error: unknown) => void,
  ) {
    super();
  }

  read(kind: Kind, id: string): Promise<Entity | undefined> {
    return this.use(async (bucket) => {
      const stored = (await bucket.get(keyOf(kind, id)))?.string() ?? '';
      const text = stored.slice(HASH_CHARS);
      if (!stored.startsWith(sha256(text))) return undefined;
      if (!kind.erasure) return JSON.parse(text) as Entity;
      const [position, locked = ''] = text.split(' ');
      const head = await this.log.at(Number(position));
      return head && (JSON.parse(unlock(locked, head)) as Entity);
    });
  }

  async write(kind: Kind, id: string, entity: Entity): Promise<void> {
    await this.use(async (bucket) => bucket.put(keyOf(kind, id), await this.encode(kind, entity)));
  }

  async drop(kind: Kind, id: string): Promise<void> {
    const filter = `$KV.${SNAPSHOT_BUCKET}.${kind.name}.${id}.*`;
    await this.use(() => this.log.manager.streams.purge(`KV_${SNAPSHOT_BUCKET}`, { filter }));
  }

  /** For a restore: in groups, since one by one each would cost a sync of the disk. */
  async writeAll(all: readonly (readonly [kind: Kind, id: string, entity: Entity])[]): Promise<void> {
    const appender = new Appender(this.log.nats, GROUP_TIMEOUT_MS);
    await this.use(() => this.log.manager.streams.update(`KV_${SNAPSHOT_BUCKET}`, { allow_atomic: true }));
    for (let first = 0; first < all.length; first += AT_ONCE) {
      const writes = all.slice(first, first + AT_ONCE).map(async ([kind, id, entity]) => {
        const result = await appender.append(
          `$KV.${SNAPSHOT_BUCKET}.${keyOf(kind, id)}`,
          [Buffer.from(await this.encode(kind, entity))],
          0,
        );
        if (typeof result !== 'number') await this.write(kind, id, entity);
      });
      await Promise.all(writes).catch(this.onError);
    }
  }

  /** The bucket leaves a replaced snapshot's bytes on disk. So where a kind is erased, it is locked by its last event. */
  private async encode(kind: Kind, entity: Entity): Promise<string> {
    let text = JSON.stringify(entity);
    if (kind.erasure) {
      const head = await this.log.at(entity.head.position);
      text = head ? `${head.position} ${lock(text, head)}` : '';
    }
    return sha256(text) + text;
  }

  private async use<T>(work: (bucket: KV) => Promise<T>): Promise<T | undefined> {
    try {
      this.bucket ??= new Kvm(this.log.js).create(SNAPSHOT_BUCKET, { history: 1, replicas: this.replicas });
      return await work(await this.bucket);
    } catch (error) {
      // The bucket may have been deleted, so the next use makes it again.
      this.bucket = undefined;
      this.onError(error);
      return undefined;
    }
  }
}

function keyOf(kind: Kind, id: string): string {
  return `${kind.name}.${id}.v${kind.foldVersion}`;
}
