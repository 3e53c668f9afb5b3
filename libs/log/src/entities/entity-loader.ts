import type { Kind } from '@wakeline/domain';
import { faultError, link, logSubject, parseEntry, sha256, type Entry, type Head } from '../entry.js';
import type { EventStore } from '../event-store.js';
import type { SnapshotStore } from '../snapshot-store.js';
import { advance, type Entity } from './entity.js';

export const SNAPSHOT_EVERY = 16;
/** From this many events on, a consumer reads a history faster than a request for each. */
const LONG_WALK = 512;

export class EntityLoader {
  constructor(
    private readonly events: EventStore,
    private readonly snapshots?: SnapshotStore,
  ) {}

  /** The entity as the log has it now. `known` is an earlier result, which saves work if the log still extends it. */
  async load(kind: Kind, id: string, known?: Entity): Promise<Entity | undefined> {
    const last = await this.events.last(logSubject(kind.name, id));
    if (!last) return undefined;
    // A cached entity that other replicas have left far behind is a worse start than a snapshot.
    const caughtUp = known && (await this.extend(kind, id, known, last, SNAPSHOT_EVERY));
    if (caughtUp) return caughtUp;
    const snapshot = await this.snapshots?.read(kind, id);
    const restored = snapshot && (await this.extend(kind, id, snapshot, last));
    const entity = restored ?? (await this.extend(kind, id, undefined, last));
    const replayed = (entity?.head.revision ?? 0) - (restored ? snapshot.head.revision : 0);
    if (entity && replayed >= SNAPSHOT_EVERY) await this.snapshots?.write(kind, id, entity);
    return entity;
  }

  /** Folds from `start` to `last`. Gives nothing if `start` is not part of this log's history. */
  private async extend(
    kind: Kind,
    id: string,
    start: Entity | undefined,
    last: Entry,
    maxEvents = Infinity,
  ): Promise<Entity | undefined> {
    if (start && start.head.position >= last.position) {
      return start.head.position === last.position && start.head.hash === sha256(last.body) ? start : undefined;
    }
    let entity = start;
    let folded = 0;
    for await (const entry of this.read(start?.head, last)) {
      if (++folded > maxEvents) return undefined;
      const next = link(entry, entity?.head);
      if (!('fault' in next)) entity = advance(kind, entity, next);
      // The first link also proves `start`. If it is an event that doesn't fit, `start` may be what is wrong.
      else if (start && entity === start && !(await this.holds(start.head))) return undefined;
      else throw faultError(kind.name, id, next);
    }
    return entity;
  }

  private async *read(start: Head | undefined, last: Entry): AsyncGenerator<Entry> {
    const after = start?.position ?? 0;
    const long = (parseEntry(last)?.event.revision ?? 0) - (start?.revision ?? 0) >= LONG_WALK;
    if (!long) yield* this.events.walk(last.subject, after, last.position);
    else for await (const entries of this.events.readRange(after, last.position, last.subject)) yield* entries;
  }

  private async holds({ position, hash }: Head): Promise<boolean> {
    const entry = await this.events.at(position);
    return entry !== undefined && sha256(entry.body) === hash;
  }
}
