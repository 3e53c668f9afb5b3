import { emit, ERASED_EVENT, findKind, isDeleted, messageOf, unchanged } from '@wakeline/domain';
import type { Decision, Effects, Kind } from '@wakeline/domain';
import { eraseEvents } from '@wakeline/log';
import type { Environment } from '../environment.js';
import type { Entities } from '../write/entities.js';
import { SWEEPER_ORIGIN } from '../write/request.js';
import type { Writer } from '../write/writer.js';
import { sendThrough } from './effects.js';

const MAX_QUEUED = 1000;
const STOP_TIMEOUT_MS = 5000;

/**
 * Erases deleted entities, one at a time: their events before the tombstone, blobs, snapshots and drafts. The sweeper
 * wakes the eraser again for any erasure that was interrupted.
 */
export class Eraser {
  private readonly queued = new Set<string>();
  private running: string | undefined;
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
    if (this.running !== keyOf(kind, id)) this.enqueue(kind, id);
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

    const dependents = (await kind.erasure?.deleteDependents?.(id, this.effects)) ?? [];
    for (const dependent of dependents) await this.erase(findKind(dependent.kind.name), dependent.id);

    await eraseEvents(storage.events, kind.name, id, signal);
    await storage.blobs.eraseAllOf(kind.name, id, signal);
    await storage.snapshots.drop(kind, id);
    await storage.drafts.purge(id);
    await storage.scrub(entity.head.position, signal);
    await this.markErased(kind, id);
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
