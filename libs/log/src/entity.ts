import type { CloudEvent, Kind } from '@wakeline/domain';
import { faultError, link, logSubject, sha256, type Entry, type Head, type Link } from './entry.js';
import type { Log } from './log.js';
import type { Snapshots } from './snapshots.js';

const REMEMBERED_COMMANDS = 64;
export const SNAPSHOT_EVERY = 32;

/** One entity's history, folded. */
export interface Entity {
  state: unknown;
  head: Head;
  /** The commands that made its last events, oldest first. */
  recent: readonly (readonly [commandKey: string, position: number])[];
}

/** A command id belongs to its caller: two callers who pick the same one don't meet. */
export function commandKey({ authid, commandid }: Pick<CloudEvent, 'authid' | 'commandid'>): string {
  return JSON.stringify([authid, commandid]);
}

export function advance(kind: Kind, entity: Entity | undefined, next: Pick<Link, 'change' | 'event' | 'head'>): Entity {
  const recent = entity?.recent.slice(1 - REMEMBERED_COMMANDS) ?? [];
  recent.push([commandKey(next.event), next.head.position]);
  return { state: kind.fold(entity?.state, next.change, next.event), head: next.head, recent };
}

export class EntityLoader {
  constructor(
    private readonly log: Log,
    private readonly snapshots: Snapshots,
  ) {}

  /** The entity as the log has it now. `known` is an earlier result, which saves work if the log still extends it. */
  async load(kind: Kind, id: string, known?: Entity): Promise<Entity | undefined> {
    const last = await this.log.last(logSubject(kind.name, id));
    if (!last) return undefined;
    // A cached entity that other replicas have left far behind is a worse start than a snapshot.
    const caughtUp = known && (await this.extend(kind, id, known, last, SNAPSHOT_EVERY));
    if (caughtUp) return caughtUp;
    const snapshot = await this.snapshots.read(kind, id);
    const restored = snapshot && (await this.extend(kind, id, snapshot, last));
    const entity = restored ?? (await this.extend(kind, id, undefined, last));
    const replayed = (entity?.head.revision ?? 0) - (restored ? snapshot.head.revision : 0);
    if (entity && replayed >= SNAPSHOT_EVERY) await this.snapshots.write(kind, id, entity);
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
    for await (const entry of this.log.walk(last.subject, start?.head.position ?? 0, last.position)) {
      if (++folded > maxEvents) return undefined;
      const next = link(entry, entity?.head);
      if (!('fault' in next)) entity = advance(kind, entity, next);
      // The first link also proves `start`. If it is an event that doesn't fit, `start` may be what is wrong.
      else if (start && entity === start && !(await this.holds(start.head))) return undefined;
      else throw faultError(kind.name, id, next);
    }
    return entity;
  }

  private async holds({ position, hash }: Head): Promise<boolean> {
    const entry = await this.log.at(position);
    return entry !== undefined && sha256(entry.body) === hash;
  }
}
