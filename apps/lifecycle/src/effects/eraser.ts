import {
  emit,
  ERASED_EVENT,
  findKind,
  isByRetentionRule,
  isDeleted,
  messageOf,
  RETENTION,
  unchanged,
} from '@wakeline/domain';
import type { Decision, Effects, Kind, RetentionTerms } from '@wakeline/domain';
import { BLOB_KINDS, eraseEvents, EVENTS_PER_SNAPSHOT, logSubject, tombstoneIn, type Head } from '@wakeline/log';
import type { Environment } from '../environment.js';
import type { Entities } from '../write/entities.js';
import { SWEEPER_ORIGIN } from '../write/request.js';
import type { Writer } from '../write/writer.js';
import { sendThrough } from './effects.js';

const MAX_QUEUED = 1000;
const STOP_TIMEOUT_MS = 5000;
/** The replica whose rule has deleted an entity gets this long to erase it, before another replica takes that over. */
const TAKE_OVER_AFTER_MS = 30_000;

/** A deleted entity, with the position and the revision of its tombstone. */
export interface Tombstone extends Pick<Head, 'position' | 'revision'> {
  id: string;
}

/**
 * Erases deleted entities: their events before the tombstone, blobs, snapshots and drafts. It overwrites what users
 * delete, one entity at a time. A retention rule hands it whole batches, to overwrite or to purge. The sweeper wakes the
 * eraser again for any erasure that was interrupted.
 */
export class Eraser {
  private readonly queued = new Set<string>();
  private running: string | undefined;
  /** The queued entities that are to be erased even if an erasure of them has finished. */
  private readonly repeats = new Set<string>();
  /** By the key of each entity that a rule is erasing now, the batch that has the entity. */
  private readonly batches = new Map<string, Promise<void>>();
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
   * Gives the queued erasures and the batches time to finish. Another replica or the next start would finish them too, but `wakeline
   * dev` promises that a clean stop leaves no deleted text.
   */
  async stop(): Promise<void> {
    const timeout = setTimeout(() => this.stopping.abort(), STOP_TIMEOUT_MS);
    await Promise.allSettled([this.lastErasure, ...this.batches.values()]);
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

  /** Erases an entity in the background. It does nothing unless the erasure is pending, and not under way. */
  wake(kind: Kind, id: string): void {
    const key = keyOf(kind, id);
    if (this.running !== key && !this.batches.has(key)) this.enqueue(kind, id);
  }

  /** Erases a deleted entity once more, since a blob may have been stored too late for its first erasure. */
  eraseAgain(kind: Kind, id: string): void {
    const key = keyOf(kind, id);
    this.enqueue(kind, id);
    if (this.queued.has(key)) this.repeats.add(key);
  }

  /** Erases the entities that a rule has deleted. The batch has no place in the queue, so it delays no user's delete. */
  async eraseBatch(kind: Kind, tombstones: readonly Tombstone[], rule: RetentionTerms): Promise<void> {
    const keys = tombstones.map(({ id }) => keyOf(kind, id));
    const batch = rule.overwrite ? this.overwrite(kind, tombstones) : this.purge(kind, tombstones);
    for (const key of keys) this.batches.set(key, batch);
    try {
      await batch;
    } finally {
      for (const key of keys) this.batches.delete(key);
    }
  }

  private enqueue(kind: Kind, id: string): void {
    const key = keyOf(kind, id);
    if (this.queued.has(key) || this.queued.size >= MAX_QUEUED) return;
    this.queued.add(key);
    this.lastErasure = this.lastErasure.then(() => this.run(kind, id));
  }

  private async run(kind: Kind, id: string): Promise<void> {
    const { signal } = this.stopping;
    this.running = keyOf(kind, id);
    this.queued.delete(this.running);
    const isRepeat = this.repeats.delete(this.running);
    try {
      if (!signal.aborted) await this.erase(kind, id, isRepeat);
    } catch (error) {
      if (!signal.aborted) {
        this.environment.logger.warn({ id, error: messageOf(error) }, 'an erasure failed, and will be retried');
      }
    }
    this.running = undefined;
  }

  private async erase(kind: Kind, id: string, isRepeat = false): Promise<void> {
    const entity = await this.entities.load(kind, id);
    if (!entity || !isDeleted(kind, entity.state)) return;

    // While an erasure is pending, the entity's last event is its tombstone.
    const last = { id, position: entity.head.position, revision: entity.head.revision };
    if (isRepeat) return this.overwrite(kind, [last]);
    if (kind.erasure?.statusOf(entity.state) === 'done') return;

    const entry = kind.erasure?.retention && (await this.environment.storage.events.at(last.position));
    const tombstone = entry && tombstoneIn(entry);
    if (!tombstone || !isByRetentionRule(tombstone)) return this.overwrite(kind, [last]);

    if (Date.now() - Date.parse(tombstone.time) < TAKE_OVER_AFTER_MS) return;
    const rule = await this.effects.load(RETENTION, kind.name);
    return rule?.overwrite === false ? this.purge(kind, [last]) : this.overwrite(kind, [last]);
  }

  private async overwrite(kind: Kind, tombstones: readonly Tombstone[]): Promise<void> {
    const { storage } = this.environment;
    const { signal } = this.stopping;
    for (const { id } of tombstones) {
      const dependents = (await kind.erasure?.deleteDependents?.(id, this.effects)) ?? [];
      for (const dependent of dependents) await this.erase(findKind(dependent.kind.name), dependent.id);

      await eraseEvents(storage.events, kind.name, id, signal);
      await storage.blobs.eraseAllOf(kind.name, id, signal);
      await storage.snapshots.drop(kind, id);
      if (kind.erasure?.hasDrafts) await storage.drafts.purge(id);
    }
    // On a cluster a scrub takes about a second, so one serves the whole batch.
    await storage.scrub(Math.max(...tombstones.map(({ position }) => position)), signal);
    await Promise.all(tombstones.map(({ id }) => this.markErased(kind, id)));
  }

  /** Removes events and blobs without overwriting them, which is far faster. */
  private async purge(kind: Kind, tombstones: readonly Tombstone[]): Promise<void> {
    const { events, blobs, snapshots, drafts } = this.environment.storage;
    // The purges go one by one, so that appends never queue behind many of them.
    for (const { id, position, revision } of tombstones) {
      await events.purge(logSubject(kind.name, id), position);
      if (BLOB_KINDS.includes(kind)) await blobs.dropAllOf(kind.name, id);
      if (revision >= EVENTS_PER_SNAPSHOT) await snapshots.drop(kind, id);
      if (kind.erasure?.hasDrafts) await drafts.purge(id);
    }
    await Promise.all(tombstones.map(({ id }) => this.markErased(kind, id)));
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
