import { Kvm, type KV } from '@nats-io/kv';
import type { Kind } from '@wakeline/domain';
import { Appender } from './appender.js';
import type { Entity } from './entity.js';
import { sha256 } from './entry.js';
import type { Log } from './log.js';

export const SNAPSHOT_BUCKET = 'WAKELINE_SNAPSHOTS';
const HASH_CHARS = 64;
const AT_ONCE = 256;
const GROUP_TIMEOUT_MS = 10_000;

/** A disposable cache of folded entities. Whatever goes wrong here costs a longer load, and nothing else. */
export class Snapshots {
  private bucket: Promise<KV> | undefined;

  constructor(
    private readonly log: Log,
    private readonly replicas: number,
    private readonly onError: (error: unknown) => void,
  ) {}

  read(kind: Kind, id: string): Promise<Entity | undefined> {
    return this.use(async (bucket) => {
      const stored = (await bucket.get(keyOf(kind, id)))?.string() ?? '';
      const json = stored.slice(HASH_CHARS);
      return stored.startsWith(sha256(json)) ? (JSON.parse(json) as Entity) : undefined;
    });
  }

  async write(kind: Kind, id: string, entity: Entity): Promise<void> {
    await this.use((bucket) => bucket.put(keyOf(kind, id), sealed(entity)));
  }

  /** For a restore: in groups, since one by one each would cost a sync of the disk. */
  async writeAll(all: readonly (readonly [kind: Kind, id: string, entity: Entity])[]): Promise<void> {
    const appender = new Appender(this.log.nats, GROUP_TIMEOUT_MS);
    await this.use(async () => {
      if (this.log.takesBatches) await this.log.manager.streams.update(`KV_${SNAPSHOT_BUCKET}`, { allow_atomic: true });
      appender.grouping = this.log.takesBatches;
    });
    for (let first = 0; first < all.length; first += AT_ONCE) {
      const writes = all.slice(first, first + AT_ONCE).map(async ([kind, id, entity]) => {
        const result = await appender.append(
          `$KV.${SNAPSHOT_BUCKET}.${keyOf(kind, id)}`,
          Buffer.from(sealed(entity)),
          0,
        );
        if (typeof result !== 'number') await this.write(kind, id, entity);
      });
      await Promise.all(writes).catch(this.onError);
    }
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

function sealed(entity: Entity): string {
  const json = JSON.stringify(entity);
  return sha256(json) + json;
}

function keyOf(kind: Kind, id: string): string {
  return `${kind.name}.${id}.v${kind.foldVersion}`;
}
