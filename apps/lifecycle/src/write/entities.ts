import assert from 'node:assert/strict';
import { notFoundError, type Kind } from '@wakeline/domain';
import { advanceEntity, EntityLoader, logReplacedError, logSubject, EVENTS_PER_SNAPSHOT } from '@wakeline/log';
import type { Entity, Storage } from '@wakeline/log';
import { LRUCache } from 'lru-cache';
import { CacheValidator } from './cache-validator.js';
import type { ProposedEvent } from './proposal.js';

const CACHE_BYTES = 128 * 1024 * 1024;
const LARGE_STATE_BYTES = 32 * 1024;

/**
 * Loads entities from the log, and caches their folded states. `cached` gives an entity as this replica last saw it,
 * and `load` as the log has it now.
 */
export class Entities {
  private readonly loader: EntityLoader;
  /** A new validator is made each time that the log may have been replaced. */
  private validator: CacheValidator;
  private readonly cache = new LRUCache<string, Entity>({
    maxSize: CACHE_BYTES,
    // The estimate is two bytes for each character of the state, and eight for each number in `recent`.
    sizeCalculation: ({ state, recent }) => 2 * JSON.stringify(state).length + 8 * recent.length,
  });

  constructor(private readonly storage: Storage) {
    const { events, snapshots } = storage;
    this.loader = new EntityLoader(events, snapshots);
    this.validator = new CacheValidator(events);
    // In a replaced log, another event can sit at a cached position, and an append that expects that position would
    // pass.
    events.on('log-may-be-replaced', () => {
      this.cache.clear();
      this.validator = new CacheValidator(events);
    });
  }

  cached(kind: Kind, id: string): Entity | undefined {
    return this.cache.get(logSubject(kind.name, id));
  }

  async load(kind: Kind, id: string): Promise<Entity | undefined> {
    const { validator } = this;
    const known = this.cached(kind, id);
    const entity = await this.loader.load(kind, id, known);
    const isSameLog = validator === this.validator;
    // The writer may have appended to the entity meanwhile, and its next append must not start from an older state.
    const latest = this.cached(kind, id);
    const isOutdated = latest !== known && (latest?.head.position ?? 0) > (entity?.head.position ?? 0);
    // Setting `undefined` removes the key.
    if (entity !== known && isSameLog && !isOutdated) this.cache.set(logSubject(kind.name, id), entity);
    return entity;
  }

  /**
   * As `load`, but cheaper for many entities that seldom change. Call it only while the writer's queue is running that
   * entity's command.
   */
  async confirm(kind: Kind, id: string): Promise<Entity | undefined> {
    const current = await this.validator.currentEntities();
    const known = this.cached(kind, id);
    if (known && current.has(known)) return known;
    const entity = await this.load(kind, id);
    if (entity) current.add(entity);
    return entity;
  }

  /**
   * Throws if a query's `minPosition` is beyond the log's end. The caller has then seen events that the log has lost.
   * `seenPosition` is a position that the log is known to have, which saves a read.
   */
  async checkPosition(minPosition = 0, seenPosition = 0): Promise<void> {
    if (minPosition <= seenPosition) return;
    if (minPosition > (await this.storage.events.end())) throw logReplacedError('minPosition');
  }

  /** An entity's state, for a query. It throws if there is no such entity. */
  async read(kind: Kind, { id, minPosition }: { id: string; minPosition?: number | undefined }): Promise<unknown> {
    const entity = await this.load(kind, id);
    await this.checkPosition(minPosition, entity?.head.position);
    const state = entity?.state ?? kind.initialState?.(id);
    if (!state) throw notFoundError(kind.name, id);
    return state;
  }

  /** Updates the cache with an event that this replica has just stored, and returns the entity after that event. */
  advance(kind: Kind, id: string, before: Entity | undefined, stored: ProposedEvent, position: number): Entity {
    const { change, event, state, revision, hash, body } = stored;
    assert(position > (before?.head.position ?? 0), "An event is stored after its entity's earlier events");
    assert(revision === (before?.head.revision ?? 0) + 1, "An entity's revisions have no gaps");
    const entity = advanceEntity(kind, before, { change, event, head: { position, revision, hash } }, state);

    const subject = logSubject(kind.name, id);
    const isSnapshotDue = revision % EVENTS_PER_SNAPSHOT === 0;
    // Measuring a large state costs more than the command did, so between snapshots the state is taken to grow by each
    // event.
    const sizeBefore = isSnapshotDue ? 0 : (this.cache.info(subject)?.size ?? 0);
    this.cache.set(subject, entity, sizeBefore > LARGE_STATE_BYTES ? { size: sizeBefore + 2 * body.length } : {});
    this.validator.appended(position);
    if (isSnapshotDue) void this.storage.snapshots.write(kind, id, entity, body);
    return entity;
  }
}
