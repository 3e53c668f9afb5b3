import type { Kind } from '@wakeline/domain';
import type { Entity } from './entities/entity.js';

/**
 * A disposable cache of folded entities, so that a load needs only an entity's latest events. No method throws:
 * whatever goes wrong costs a longer load, and nothing else.
 */
export abstract class SnapshotStore {
  /**
   * The last snapshot that was written with this version of the kind's fold. It may be stale, or of another log.
   * The snapshot of a kind that can be erased is readable only while its last event is in the log.
   */
  abstract read(kind: Kind, id: string): Promise<Entity | undefined>;

  /** A caller that has the body of the entity's last event passes it, which saves a read. */
  abstract write(kind: Kind, id: string, entity: Entity, lastBody?: Uint8Array): Promise<void>;

  /** Drops the entity's snapshots, of every version of the fold. */
  abstract drop(kind: Kind, id: string): Promise<void>;
}
