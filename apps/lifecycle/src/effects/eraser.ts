import { emit, ERASED_EVENT, findKind, isDeleted, messageOf, RETENTION, unchanged } from '@wakeline/domain';
import type { Decision, Effects, Kind } from '@wakeline/domain';
import { BLOB_KINDS, eraseEvents, EVENTS_PER_SNAPSHOT, logSubject, tombstoneIn, type Head } from '@wakeline/log';
import type { Environment } from '../environment.js';
import type { Entities } from '../write/entities.js';
import { RETENTION_ORIGIN, SWEEPER_ORIGIN } from '../write/request.js';
import type { Writer } from '../write/writer.js';
import { sendThrough } from './effects.js';

const MAX_QUEUED = 1000;
const STOP_TIMEOUT_MS = 5000;

/** A deleted entity, with the position and the revision of its tombstone. */
export interface Tombstone extends Pick<Head, 'position' | 'revision'> {
  id: string;
}

/**
 * Erases deleted entities: their events before the tombstone, blobs, snapshots and drafts. As a rule it overwrites
 * them, one entity at a time. A retention rule may have it purge many entities at once instead. The sweeper wakes the
 * eraser again for any erasure that was interrupted.
 */
export class Eraser {
  private readonly queued = new Set<string>();
  private running: string | undefined;
  private readonly purging = new Set<string>();
  private lastErasure: Promise<void> = Promise.resolve();
  private readonly stopping = new AbortController();
  /** The commands that these effects send may use the reserve of a full store. */
  private readonly effects: Effects;

  constructor(
    private readonly environment: Environment,
    private readonly entities: Entities,
    private readonly writer: Writer,
    effects: Effects,
  ) {
    this.effects = { ...effects, send: sendThrough(writer, { isErasing: true }) };
  }

  /**
   * Gives the queued erasures time to finish. Another replica or the next start would finish them too, but `wakeline
   * dev` promises that a clean stop leaves no deleted text.
   */
  async stop(): Promise<void> {
    const timeout = setTimeout(() => this.stopping.abort(), STOP_TIMEOUT_MS);
    await this.lastErasure;
    clearTimeout(timeout);
    this.stopping.abort();
  }

  /**
   * Starts the erasure of an entity that has just been deleted. Its dependents, which are the other entities that hold
   * its text, are deleted at once, because its erasure may have to wait behind others.
   */
  async begin(kind: Kind, id: string): Promise<void> {
    try {
      await kind.erasure?.deleteDependents?.(id, this.effects);
    } finally {
      this.wake(kind, id);
    }
  }

  /** Erases an entity in the background, unless that is under way. It does nothing unless the entity is deleted. */
  wake(kind: Kind, id: string): void {
    const key = keyOf(kind, id);
    if (this.running !== key && !this.purging.has(key)) this.enqueue(kind, id);
  }

  /**
   * As `wake`, but it also queues an erasure that is under way. A blob may have been stored too late for that erasure.
   */
  enqueue(kind: Kind, id: string): void {
    const key = keyOf(kind, id);
    if (this.queued.has(key) || this.queued.size >= MAX_QUEUED) return;
    this.queued.add(key);
    this.lastErasure = this.lastErasure.then(() => this.run(kind, id));
  }

  /** Resolves when every erasure that is queued now has been tried. */
  whenQueueIsDone(): Promise<void> {
    return this.lastErasure;
  }

  /** Removes the events and blobs of deleted entities without overwriting them, which is far faster. */
  async purge(kind: Kind, tombstones: readonly Tombstone[]): Promise<void> {
    const { events, blobs, snapshots } = this.environment.storage;
    const ids = tombstones.map(({ id }) => id);
    for (const id of ids) this.purging.add(keyOf(kind, id));
    try {
      // The purges go one by one, so that appends never queue behind many of them.
      for (const { id, position, revision } of tombstones) {
        await events.purge(logSubject(kind.name, id), position);
        if (revision >= EVENTS_PER_SNAPSHOT) await snapshots.drop(kind, id);
      }
      if (BLOB_KINDS.includes(kind)) await blobs.dropAllOf(kind.name, ids);
      await Promise.all(ids.map((id) => this.markErased(kind, id)));
    } finally {
      for (const id of ids) this.purging.delete(keyOf(kind, id));
    }
  }

  private async run(kind: Kind, id: string): Promise<void> {
    const { signal } = this.stopping;
    this.running = keyOf(kind, id);
    this.queued.delete(this.running);
    try {
      if (!signal.aborted) await this.erase(kind, id);
    } catch (error) {
      if (!signal.aborted) {
        this.environment.logger.warn({ id, error: messageOf(error) }, 'an erasure failed, and will be retried');
      }
    }
    this.running = undefined;
  }

  private async erase(kind: Kind, id: string): Promise<void> {
    const { storage } = this.environment;
    const { signal } = this.stopping;
    const entity = await this.entities.load(kind, id);
    if (!entity || !isDeleted(kind, entity.state)) return;

    const tombstone = await this.findTombstoneToPurge(kind, id);
    if (tombstone) {
      if (kind.erasure?.statusOf(entity.state) === 'owed') await this.purge(kind, [tombstone]);
      return;
    }

    const dependents = (await kind.erasure?.deleteDependents?.(id, this.effects)) ?? [];
    for (const dependent of dependents) await this.erase(findKind(dependent.kind.name), dependent.id);

    await eraseEvents(storage.events, kind.name, id, signal);
    await storage.blobs.eraseAllOf(kind.name, id, signal);
    await storage.snapshots.drop(kind, id);
    if (kind.erasure?.hasDrafts) await storage.drafts.purge(id);
    await storage.scrub(entity.head.position, signal);
    await this.markErased(kind, id);
  }

  /** An entity's tombstone, if a retention rule has deleted the entity, and that rule does not overwrite. */
  private async findTombstoneToPurge(kind: Kind, id: string): Promise<Tombstone | undefined> {
    const rule = kind.erasure?.retention && (await this.effects.load(RETENTION, kind.name));
    if (!rule || rule.overwrite) return undefined;

    for await (const entry of this.environment.storage.events.walk(logSubject(kind.name, id), 0)) {
      const event = tombstoneIn(entry);
      const isByRule = event?.authtype === RETENTION_ORIGIN.authtype && event.authid === RETENTION_ORIGIN.authid;
      if (isByRule) return { id, position: entry.position, revision: event.revision };
    }
    return undefined;
  }

  /** Appends the event `erased`. An erasure's status is `owed` from the tombstone until that event. */
  private async markErased(kind: Kind, id: string): Promise<void> {
    const decide = (state: unknown): Decision =>
      kind.erasure?.statusOf(state) === 'owed' ? emit({ name: ERASED_EVENT, data: {} }) : unchanged;
    await this.writer.execute({
      kind,
      id,
      verb: 'erase',
      command: { decide },
      input: {},
      origin: SWEEPER_ORIGIN,
      includesDeleted: true,
    });
  }
}

function keyOf(kind: Kind, id: string): string {
  return `${kind.name}.${id}`;
}
