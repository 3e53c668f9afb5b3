import type { Kind } from '@wakeline/domain';
import type { Entity } from '../entities/entity.js';
import { logSubject } from '../entry.js';
import type { EventStore } from '../event-store.js';
import { SnapshotStore } from '../snapshot-store.js';

/**
 * Snapshots in memory, for tests and the simulator. They are kept as JSON, as on JetStream, so that a state which JSON
 * can't hold fails in the same way.
 */
export class MemorySnapshotStore extends SnapshotStore {
  /** By the entity's subject, and then by the version of the fold. */
  private readonly snapshots = new Map<string, Map<number, string>>();

  constructor(private readonly events: EventStore) {
    super();
  }

  async read(kind: Kind, id: string): Promise<Entity | undefined> {
    const text = this.snapshots.get(logSubject(kind.name, id))?.get(kind.foldVersion);
    if (text === undefined) return undefined;
    const entity = JSON.parse(text) as Entity;
    const isErased = kind.erasure !== undefined && !(await this.events.at(entity.head.position));
    return isErased ? undefined : entity;
  }

  async write(kind: Kind, id: string, entity: Entity): Promise<void> {
    const subject = logSubject(kind.name, id);
    const versions = this.snapshots.get(subject) ?? new Map<number, string>();
    versions.set(kind.foldVersion, JSON.stringify(entity));
    this.snapshots.set(subject, versions);
  }

  async drop(kind: Kind, id: string): Promise<void> {
    this.snapshots.delete(logSubject(kind.name, id));
  }
}
