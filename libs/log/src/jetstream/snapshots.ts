import { Kvm, type KV } from '@nats-io/kv';
import type { Kind } from '@wakeline/domain';
import type { Entity } from '../entities/entity.js';
import { decryptSnapshot, encryptSnapshot } from '../entities/snapshot-encryption.js';
import { sha256 } from '../entry.js';
import { SnapshotStore } from '../snapshot-store.js';
import { Appender } from './appender.js';
import type { Log } from './log.js';

export const SNAPSHOT_BUCKET = 'WAKELINE_SNAPSHOTS';
/** The stream that NATS keeps the bucket in, and how the subjects of its keys begin. */
export const SNAPSHOT_STREAM = `KV_${SNAPSHOT_BUCKET}`;
const KEY_SUBJECT_PREFIX = `$KV.${SNAPSHOT_BUCKET}.`;

const HASH_CHARS = 64;
const MAX_GROUP_SNAPSHOTS = 256;
const GROUP_TIMEOUT_MS = 10_000;

/**
 * Keeps snapshots in a NATS key-value bucket, with one key for each entity and version of its fold.
 * A value is a SHA-256 that shows damage, followed by the entity's JSON. For a kind that can be erased, the JSON is
 * encrypted, because the bucket leaves a replaced snapshot's bytes on disk.
 */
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
    return this.withBucket(async (bucket) => {
      const stored = await bucket.get(keyOf(kind, id));
      return this.decode(kind, stored?.string() ?? '');
    });
  }

  async write(kind: Kind, id: string, entity: Entity, lastBody?: Uint8Array): Promise<void> {
    await this.withBucket(async (bucket) => bucket.put(keyOf(kind, id), await this.encode(kind, entity, lastBody)));
  }

  async drop(kind: Kind, id: string): Promise<void> {
    const filter = `${KEY_SUBJECT_PREFIX}${kind.name}.${id}.*`;
    await this.withBucket(() => this.log.manager.streams.purge(SNAPSHOT_STREAM, { filter }));
  }

  /** Writes many snapshots, for a restore. They go in groups, since each single write would cost a sync of the disk. */
  async writeAll(snapshots: readonly (readonly [kind: Kind, id: string, entity: Entity])[]): Promise<void> {
    const appender = new Appender(this.log.nats, GROUP_TIMEOUT_MS);
    await this.withBucket(() => this.log.manager.streams.update(SNAPSHOT_STREAM, { allow_atomic: true }));

    for (let start = 0; start < snapshots.length; start += MAX_GROUP_SNAPSHOTS) {
      const group = snapshots.slice(start, start + MAX_GROUP_SNAPSHOTS);
      const writes = group.map(async ([kind, id, entity]) => {
        const body = Buffer.from(await this.encode(kind, entity));
        const result = await appender.append(KEY_SUBJECT_PREFIX + keyOf(kind, id), [body], 0);
        // The append succeeds only for a new key. An ordinary write also replaces an existing snapshot.
        if (typeof result !== 'number') await this.write(kind, id, entity);
      });
      await Promise.all(writes).catch(this.onError);
    }
  }

  /** An encrypted snapshot begins with the position of the entity's last event, from which its key is derived. */
  private async encode(kind: Kind, entity: Entity, lastBody?: Uint8Array): Promise<string> {
    let text = JSON.stringify(entity);
    if (kind.erasure) {
      const { position } = entity.head;
      const keyEntry = lastBody ? { body: lastBody } : await this.log.at(position);
      text = keyEntry ? `${position} ${encryptSnapshot(text, keyEntry)}` : '';
    }
    return sha256(text) + text;
  }

  /** Returns nothing if the value is missing or damaged, or if the event that gives its key has been erased. */
  private async decode(kind: Kind, value: string): Promise<Entity | undefined> {
    const text = value.slice(HASH_CHARS);
    if (!value.startsWith(sha256(text))) return undefined;
    if (!kind.erasure) return JSON.parse(text) as Entity;

    const [position, encrypted = ''] = text.split(' ');
    const keyEntry = await this.log.at(Number(position));
    return keyEntry && (JSON.parse(decryptSnapshot(encrypted, keyEntry)) as Entity);
  }

  /**
   * Creates the bucket if need be. An error goes to `onError` and is not thrown, because snapshots are only a cache.
   */
  private async withBucket<T>(work: (bucket: KV) => Promise<T>): Promise<T | undefined> {
    try {
      this.bucket ??= new Kvm(this.log.js).create(SNAPSHOT_BUCKET, { history: 1, replicas: this.replicas });
      return await work(await this.bucket);
    } catch (error) {
      // The bucket may have been deleted, so the next call creates it again.
      this.bucket = undefined;
      this.onError(error);
      return undefined;
    }
  }
}

/** A kind raises its `foldVersion` when its fold changes, so a snapshot of an older fold is not found. */
function keyOf(kind: Kind, id: string): string {
  return `${kind.name}.${id}.v${kind.foldVersion}`;
}
