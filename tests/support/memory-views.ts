import { addAmounts, call, findKind, LIMITS, PERIOD_SPENDING_SUBJECT, selects, sweeperWatchOf } from '@wakeline/domain';
import { caveatsOf, finishedMsOf, WakelineError } from '@wakeline/domain';
import type { CallSelector, FinishedEntity, FinishedQuery, Kind } from '@wakeline/domain';
import { advanceEntity, entityOf, link, type Entity, type EventStore } from '@wakeline/log';
import type { Views, WatchedEntity, WatchedPage } from '../../apps/lifecycle/src/environment.js';

/** The views that the sweeper queries, in memory. They fold the log with the kinds' own folds, as the real views do. */
export class MemoryViews implements Views {
  /** The position up to which the log has been folded. */
  position = 0;
  private readonly entities = new Map<string, Entity>();
  /** For each kind, the entities that have a lease or pending work. */
  private readonly watched = new Map<string, Map<string, WatchedEntity>>();
  private catchingUp: Promise<void> = Promise.resolve();

  constructor(private readonly events: EventStore) {}

  /** It answers only the query for what a new budget starts from. */
  readonly ask = async <Answer>(service: string, subject: string, input: object): Promise<Answer> => {
    if (subject !== PERIOD_SPENDING_SUBJECT) {
      throw new WakelineError('unavailable', `The ${service} service does not run in memory`);
    }
    await this.catchUp();
    const { period, ...selector } = input as CallSelector & { period: string };
    const calls = this.statesOf(call).filter(
      (record) => record.startedAt.startsWith(period) && selects(selector, record),
    );
    return addAmounts(
      calls.flatMap((record) => (record.ending ? [record.ending.cost, caveatsOf(record).unconfirmed] : [])),
    ) as Answer;
  };

  async listWatched(kind: Kind, query: Parameters<Views['listWatched']>[1]): Promise<WatchedPage> {
    await this.catchUp();
    return this.listAsFolded(kind, query);
  }

  /** Like `listWatched`, but does not catch up with the log first. */
  listAsFolded(kind: Kind, { nowMs, after, leases }: Parameters<Views['listWatched']>[1]): WatchedPage {
    const isWanted = ({ id, dueMs, lease }: WatchedEntity): boolean =>
      id > after && ((dueMs !== null && dueMs <= nowMs) || (leases && lease !== null));
    const wanted = [...this.watchedOf(kind).values()].filter(isWanted);
    const items = wanted.sort((a, b) => (a.id < b.id ? -1 : 1)).slice(0, LIMITS.pageItems);
    return { items, next: items[LIMITS.pageItems - 1]?.id ?? null, position: this.position };
  }

  async listFinished(kind: Kind, query: FinishedQuery): Promise<{ items: FinishedEntity[] }> {
    await this.catchUp();
    return this.listFinishedAsFolded(kind, query);
  }

  listFinishedAsFolded(kind: Kind, { untilMs, after, limit }: FinishedQuery): { items: FinishedEntity[] } {
    const compare = (a: FinishedEntity, b: FinishedEntity): number =>
      a.finishedMs - b.finishedMs || Number(a.id > b.id) - Number(a.id < b.id);
    const all = this.statesOf(kind).map((state) => ({
      id: (state as { id: string }).id,
      finishedMs: finishedMsOf(kind, state) ?? Infinity,
    }));
    const wanted = all.filter((entity) => entity.finishedMs <= untilMs && (!after || compare(entity, after) > 0));
    return { items: wanted.sort(compare).slice(0, limit) };
  }

  /** The state of each entity of a kind. */
  statesOf<State>(kind: Kind<State>): State[] {
    const ofKind = [...this.entities].filter(([subject]) => entityOf(subject)?.kind === kind.name);
    return ofKind.map(([, { state }]) => state as State);
  }

  catchUp(): Promise<void> {
    this.catchingUp = this.catchingUp.then(() => this.foldNewEvents());
    return this.catchingUp;
  }

  private async foldNewEvents(): Promise<void> {
    for await (const entry of this.events.walk('>', this.position)) {
      this.position = entry.position;
      const before = this.entities.get(entry.subject);
      const next = link(entry, before?.head);
      // An erasure may have taken the events before this one. The tombstone that follows needs none of them.
      if ('fault' in next) continue;

      const kind = findKind(next.kind);
      const entity = advanceEntity(kind, before, next);
      this.entities.set(entry.subject, entity);

      const watch = sweeperWatchOf(kind, entity.state);
      if (watch.dueMs === null && watch.lease === null) this.watchedOf(kind).delete(next.id);
      else this.watchedOf(kind).set(next.id, { id: next.id, ...watch });
    }
  }

  private watchedOf({ name }: Kind): Map<string, WatchedEntity> {
    const watched = this.watched.get(name) ?? new Map<string, WatchedEntity>();
    this.watched.set(name, watched);
    return watched;
  }
}
