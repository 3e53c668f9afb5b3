import type { Kind } from '@wakeline/domain';
import { faultError, link, logSubject, parseEntry, sha256, type Entry, type Head } from '../entry.js';
import type { EventStore } from '../event-store.js';
import type { SnapshotStore } from '../snapshot-store.js';
import { advanceEntity, type Entity } from './entity.js';

/** An entity gets a new snapshot once it has this many events after its last snapshot. */
export const EVENTS_PER_SNAPSHOT = 16;
/** From this many events on, a consumer reads a history faster than one request for each event does. */
const MIN_EVENTS_FOR_CONSUMER = 512;

/**
 * Loads an entity by folding its events from the log. To keep a load short, it starts from the caller's cached entity
 * or from a snapshot, but only if the hash chain proves that the log continues from there.
 */
export class EntityLoader {
  constructor(
    private readonly events: EventStore,
    private readonly snapshots?: SnapshotStore,
  ) {}

  /**
   * The entity as the log has it now, or nothing if it has no events. `cached` is the result of an earlier load.
   * It throws if the entity is quarantined, or has an event of a newer release.
   */
  async load(kind: Kind, id: string, cached?: Entity): Promise<Entity | undefined> {
    const last = await this.events.last(logSubject(kind.name, id));
    if (!last) return undefined;

    // A cached entity that other replicas have left far behind is a worse start than a snapshot.
    const fromCache = cached && (await this.replay(kind, id, cached, last, EVENTS_PER_SNAPSHOT));
    if (fromCache) return fromCache;

    const snapshot = await this.snapshots?.read(kind, id);
    const fromSnapshot = snapshot && (await this.replay(kind, id, snapshot, last));
    const entity = fromSnapshot ?? (await this.replay(kind, id, undefined, last));

    const startRevision = fromSnapshot ? snapshot.head.revision : 0;
    if (entity && entity.head.revision - startRevision >= EVENTS_PER_SNAPSHOT) {
      await this.snapshots?.write(kind, id, entity);
    }
    return entity;
  }

  /**
   * Folds the events after `start`, up to the entry `last`.
   * It returns nothing if `start` is not part of this log's history, or is more than `maxEvents` behind.
   */
  private async replay(
    kind: Kind,
    id: string,
    start: Entity | undefined,
    last: Entry,
    maxEvents = Infinity,
  ): Promise<Entity | undefined> {
    if (start && start.head.position >= last.position) {
      const isCurrent = start.head.position === last.position && start.head.hash === sha256(last.body);
      return isCurrent ? start : undefined;
    }

    let entity = start;
    let eventCount = 0;
    for await (const entry of this.readEntries(start?.head, last)) {
      eventCount++;
      if (eventCount > maxEvents) return undefined;

      const next = link(entry, entity?.head);
      if ('fault' in next) {
        // If the very first entry does not follow from `start`, then `start` may be what is wrong, and not the log.
        if (start && entity === start && !(await this.isInLog(start.head))) return undefined;
        throw faultError(kind.name, id, next);
      }
      entity = advanceEntity(kind, entity, next);
    }
    return entity;
  }

  private async *readEntries(start: Head | undefined, last: Entry): AsyncGenerator<Entry> {
    const after = start?.position ?? 0;
    const lastRevision = parseEntry(last)?.event.revision ?? 0;
    const eventCount = lastRevision - (start?.revision ?? 0);
    if (eventCount >= MIN_EVENTS_FOR_CONSUMER) {
      for await (const entries of this.events.readRange(after, last.position, last.subject)) yield* entries;
    } else {
      yield* this.events.walk(last.subject, after, last.position);
    }
  }

  private async isInLog({ position, hash }: Head): Promise<boolean> {
    const entry = await this.events.at(position);
    return entry !== undefined && sha256(entry.body) === hash;
  }
}
