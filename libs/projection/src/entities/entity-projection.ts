import { finishedMsOf, LIMITS, sweeperWatchOf, type Kind } from '@wakeline/domain';
import { sha256, type Link } from '@wakeline/log';
import type { KindProjection, RowCache, TransactionWork } from '../projection.js';
import type { RowWriter } from '../schema/table-writer.js';
import { readEntityDigests } from '../verify/digests.js';

const MAX_ENTITIES_PER_INSERT = LIMITS.pageItems;
const TAG_HASH_CHARS = 32;
const NO_TAGS_JSON = '[]';

interface EntityRow {
  id: string;
  /** When the entity's next timer or other pending work is due. Lifecycle's sweeper queries this, and `lease`. */
  due_ms: number | null;
  /** The entity's current lease, as JSON. */
  lease: string | null;
  /** When the entity finished. Only a kind that retention rules can erase has this column. */
  finished_ms?: number | null;
  /** The folded state. */
  json: string;
}

/** The tables that the view of every kind has. `tags` has a row for each tag that an entity can be found by. */
export interface EntityTables<Columns = object> {
  entities: EntityRow & Columns;
  tags: { tag: string; id: string };
}

/** What is particular to the view of one kind. */
export interface EntityViewDefinition<State, Columns> {
  kind: Kind<State>;
  /** Raise it when the columns, indexes or tags change. */
  version: number;
  /** The SQL definitions of the further columns of `entities`, which its queries filter by. */
  columns: string;
  columnsOf(state: State): Columns;
  indexes: readonly string[];
  tagsOf(state: State): string[];
  /** Set if no query needs the row of an entity that has been erased. The row is then deleted. */
  dropsErasedRows?: true;
  /**
   * For a view with more tables, whose rows follow from how each event changes the state. It is called once a
   * transaction.
   */
  createObserver?(tables: RowWriter<EntityTables>): StateObserver<State>;
}

/** Sees every change of state in one transaction, and writes its own rows in `finish`. */
export interface StateObserver<State> {
  onChange: (before: State | undefined, after: State, link: Link) => void;
  finish: () => Promise<void>;
}

/** The standard projection of a kind. It folds the kind's events, and keeps a row with the state of each entity. */
export function entityProjection<State, Columns extends object>(
  view: EntityViewDefinition<State, Columns>,
): KindProjection<EntityTables<Columns>> {
  const hasRetention = view.kind.erasure?.retention !== undefined;
  const columns = hasRetention ? `finished_ms bigint, ${view.columns}` : view.columns;
  const projection: KindProjection<EntityTables> = {
    name: view.kind.plural,
    version: `${view.version}.${view.kind.foldVersion}`,
    kinds: [view.kind.name],
    tables: [
      `create table entities (id text collate "C" primary key, due_ms bigint, lease text, json text not null, ${columns})`,
      'create table tags (tag text collate "C", id text collate "C", primary key (id, tag))',
    ],
    indexes: [
      'create index on entities (id) where lease is not null',
      'create index on entities (due_ms) where due_ms is not null',
      'create index on tags (tag, id)',
      ...(hasRetention ? ['create index on entities (finished_ms, id) where finished_ms is not null'] : []),
      ...view.indexes,
      'analyze entities, tags',
    ],
    begin: (tables, cache) => new EntityTransaction(view, tables, cache as unknown as RowCache<State & object>),
    digests: (db, { after }, schema) => readEntityDigests(db, schema, after),
  };
  return projection;
}

/** Users' text can hold what Postgres refuses, and can outgrow an index row, so it is stored and found by its hash. */
export function toHashedKey(text: string): string {
  return sha256(JSON.stringify(text)).slice(0, TAG_HASH_CHARS);
}

/** Folds one transaction's events in memory, and writes each changed entity once, at the end. */
class EntityTransaction<State> implements TransactionWork {
  private readonly states = new Map<string, State>();
  /** The tags, as JSON, of each entity that existed before this transaction. Tags are rewritten only if they change. */
  private readonly storedTags = new Map<string, string>();
  private readonly observer: StateObserver<State> | undefined;

  constructor(
    private readonly view: EntityViewDefinition<State, object>,
    private readonly tables: RowWriter<EntityTables>,
    private readonly cache: RowCache<State & object>,
  ) {
    this.observer = view.createObserver?.(tables);
  }

  async apply(links: readonly Link[]): Promise<void> {
    await this.loadStates(links);
    for (const link of links) {
      const before = this.states.get(link.id);
      const after = this.view.kind.fold(before, link.change, link.event);
      this.states.set(link.id, after);
      this.observer?.onChange(before, after, link);
    }
  }

  async finish(): Promise<void> {
    await this.observer?.finish();
    const entities = [...this.states];
    for (let start = 0; start < entities.length; start += MAX_ENTITIES_PER_INSERT) {
      const group = entities.slice(start, start + MAX_ENTITIES_PER_INSERT);
      await this.writeEntities(group);
      await this.writeChangedTags(group);
    }
  }

  /** Loads the state of each existing entity that these events are the first to touch, from the cache or the table. */
  private async loadStates(links: readonly Link[]): Promise<void> {
    const seenIds = new Set<string>();
    const uncachedIds: string[] = [];
    for (const { id, head } of links) {
      if (seenIds.has(id)) continue;
      seenIds.add(id);
      const isNewEntity = head.revision === 1;
      if (isNewEntity || this.states.has(id)) continue;

      const cached = this.cache.get(id);
      if (cached) this.addStoredState(id, cached);
      else uncachedIds.push(id);
    }

    const rows = await this.tables.find('entities', 'id', uncachedIds);
    for (const { id, json } of rows) this.addStoredState(id, JSON.parse(json) as State);
  }

  private addStoredState(id: string, state: State): void {
    this.states.set(id, state);
    this.storedTags.set(id, this.tagsJsonOf(state));
  }

  private async writeEntities(entities: [id: string, state: State][]): Promise<void> {
    const { kind, dropsErasedRows } = this.view;
    const rows: EntityRow[] = [];
    const erasedIds: string[] = [];
    for (const [id, state] of entities) {
      if (dropsErasedRows && kind.erasure?.statusOf(state) === 'done') {
        erasedIds.push(id);
        continue;
      }
      const row = this.rowOf(id, state);
      this.cache.set(id, state as State & object, { size: row.json.length });
      rows.push(row);
    }
    await this.tables.insert('entities', rows, 'id');
    await this.tables.deleteRowsOf('entities', erasedIds);
  }

  private async writeChangedTags(entities: [id: string, state: State][]): Promise<void> {
    const changed = entities.filter(
      ([id, state]) => this.tagsJsonOf(state) !== (this.storedTags.get(id) ?? NO_TAGS_JSON),
    );
    if (changed.length === 0) return;

    // A new entity has no tags to delete.
    const existingIds = changed.map(([id]) => id).filter((id) => this.storedTags.has(id));
    await this.tables.deleteRowsOf('tags', existingIds);

    const rows = changed.flatMap(([id, state]) => this.tagHashesOf(state).map((tag) => ({ tag, id })));
    await this.tables.insert('tags', rows);
  }

  private rowOf(id: string, state: State): EntityRow {
    const { kind } = this.view;
    const { dueMs, lease } = sweeperWatchOf(kind, state);
    return {
      id,
      due_ms: dueMs,
      lease: lease && JSON.stringify(lease),
      ...(kind.erasure?.retention && { finished_ms: finishedMsOf(kind, state) }),
      json: JSON.stringify(state),
      ...this.view.columnsOf(state),
    };
  }

  private tagsJsonOf(state: State): string {
    return JSON.stringify(this.view.tagsOf(state));
  }

  private tagHashesOf(state: State): string[] {
    const tags = new Set(this.view.tagsOf(state));
    return [...tags].map(toHashedKey).sort();
  }
}
