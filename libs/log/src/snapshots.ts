import { Kvm, type KV } from '@nats-io/kv';
import type { Kind } from '@wakeline/domain';
import type { Entity } from './entity.js';
import { sha256 } from './entry.js';
import type { Log } from './log.js';

export const SNAPSHOT_BUCKET = 'WAKELINE_SNAPSHOTS';
const HASH_CHARS = 64;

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
    const json = JSON.stringify(entity);
    await this.use((bucket) => bucket.put(keyOf(kind, id), sha256(json) + json));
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
