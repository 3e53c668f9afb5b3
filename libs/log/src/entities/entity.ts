import type { CloudEvent, Kind } from '@wakeline/domain';
import { faultError, link, logSubject, parseEntry, sha256, type Entry, type Head, type Link } from '../entry.js';
import type { EventStore } from '../event-store.js';
import type { SnapshotStore } from '../snapshot-store.js';

const REMEMBERED_COMMANDS = 64;
export const SNAPSHOT_EVERY = 16;
/** From this many events on, a consumer reads a history faster than a request for each. */
const LONG_WALK = 512;

/** One entity's history, folded. */
export interface Entity {
  state: unknown;
  head: Head;
  /** The commands that made its last events, oldest first: each one's key, and then its event's position. */
  recent: number[];
}

/**
 * 53 bits of a quick hash. A match is always checked against the event itself.
 * A command id belongs to its caller: two callers who pick the same one don't meet.
 */
function commandKey({ authid, commandid }: Pick<CloudEvent, 'authid' | 'commandid'>): number {
  const text = `${authid}\n${commandid}`;
  let [high, low] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    high = Math.imul(high ^ unit, 0x01000193);
    low = Math.imul(((low << 13) | (low >>> 19)) ^ unit, 0x85ebca6b);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** The position of the last event that a recent command made. */
export function positionOf(command: Pick<CloudEvent, 'authid' | 'commandid'>, { recent }: Entity): number | undefined {
  const at = recent.lastIndexOf(commandKey(command));
  return at % 2 === 0 ? recent[at + 1] : undefined;
}

export function advance(
  kind: Kind,
  entity: Entity | undefined,
  next: Pick<Link, 'change' | 'event' | 'head'>,
  state = kind.fold(entity?.state, next.change, next.event),
): Entity {
  // The events behind a tombstone are going, so no repeat can be answered with one.
  const recent =
    (next.change.name === kind.erasure?.tombstone ? [] : entity?.recent.slice(2 - 2 * REMEMBERED_COMMANDS)) ?? [];
  recent.push(commandKey(next.event), next.head.position);
  return { state, head: next.head, recent };
}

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
