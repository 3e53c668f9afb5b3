import { Inject, Injectable } from '@nestjs/common';
import { notFound, unless, type Kind } from '@wakeline/domain';
import { EntityLoader, Log, logReplaced, logSubject, SNAPSHOT_EVERY, SnapshotStore, type Entity } from '@wakeline/log';
import { LRUCache } from 'lru-cache';
import { Solitude } from './solitude.js';

const CACHE_BYTES = 128 * 1024 * 1024;
const LARGE_BYTES = 32 * 1024;

/** For a `catch`. `doctor` names such an entity, and it must not hide the others. */
export const unlessQuarantined = unless('quarantined');

/** Folded entities: as this replica last saw them, or as the log has them now. */
@Injectable()
export class Entities {
  private readonly loader: EntityLoader;
  /** Each doubt makes a new one. */
  private solitude: Solitude;
  private readonly cache = new LRUCache<string, Entity>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ state, recent }) => 2 * JSON.stringify(state).length + 8 * recent.length,
  });

  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(SnapshotStore) private readonly snapshots: SnapshotStore,
  ) {
    this.loader = new EntityLoader(log, this.snapshots);
    this.solitude = new Solitude(log);
    // In a replaced log, another event can sit at a cached position, and an append that expects it would pass.
    log.on('log-may-be-replaced', () => {
      this.cache.clear();
      this.solitude = new Solitude(log);
    });
  }

  cached(kind: Kind, id: string): Entity | undefined {
    return this.cache.get(logSubject(kind.name, id));
  }

  async load(kind: Kind, id: string): Promise<Entity | undefined> {
    const [known, { solitude }] = [this.cached(kind, id), this];
    const entity = await this.loader.load(kind, id, known);
    // Setting `undefined` removes the key. What was read before a doubt may be of another log.
    if (entity !== known && solitude === this.solitude) this.cache.set(logSubject(kind.name, id), entity);
    return entity;
  }

  /** As `load`, but cheaper for many entities that seldom change. Call it only in the entity's turn. */
  async recheck(kind: Kind, id: string): Promise<Entity | undefined> {
    const current = await this.solitude.confirm();
    const known = this.cached(kind, id);
    if (known && current.has(known)) return known;
    const entity = await this.load(kind, id);
    if (entity) current.add(entity);
    return entity;
  }

  /** The log is ahead of any `minPosition`, unless that is from history that it has lost. */
  async checkPosition(minPosition = 0, seen = 0): Promise<void> {
    if (minPosition > seen && minPosition > (await this.log.end())) throw logReplaced('minPosition');
  }

  /** For a query. */
  async read(kind: Kind, { id, minPosition }: { id: string; minPosition?: number | undefined }): Promise<unknown> {
    const entity = await this.load(kind, id);
    await this.checkPosition(minPosition, entity?.head.position);
    const state = entity?.state ?? kind.blank?.(id);
    if (!state) throw notFound(kind.name, id);
    return state;
  }

  dropSnapshot(kind: Kind, id: string): Promise<void> {
    return this.snapshots.drop(kind, id);
  }

  /** Measuring a large state costs more than the command did, so between snapshots it is taken to grow by each event. */
  appended(kind: Kind, id: string, entity: Entity, eventBytes: number): void {
    const subject = logSubject(kind.name, id);
    const isDue = entity.head.revision % SNAPSHOT_EVERY === 0;
    const before = isDue ? 0 : (this.cache.info(subject)?.size ?? 0);
    this.cache.set(subject, entity, before > LARGE_BYTES ? { size: before + 2 * eventBytes } : {});
    this.solitude.appended(entity.head.position);
    if (isDue) void this.snapshots.write(kind, id, entity);
  }
}
