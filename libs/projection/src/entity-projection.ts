import { LIMITS, watchOf, type Kind } from '@wakeline/domain';
import { sha256, type Link } from '@wakeline/log';
import { storedDigests } from './digests.js';
import type { Kept, KindProjection, Work } from './projection.js';
import type { RowWriter } from './writer.js';

interface EntityRow {
  id: string;
  due_ms: number | null;
  lease: string | null;
  /** The folded state. */
  json: string;
}

export interface EntityTables<Columns = object> {
  entities: EntityRow & Columns;
  tags: { tag: string; id: string };
}

export interface EntityView<State, Columns> {
  kind: Kind<State>;
  /** Raise it when the columns, indexes or tags change. */
  version: number;
  /** The columns that its queries filter by: their definitions, and their values. */
  columns: string;
  columnsOf(state: State): Columns;
  indexes: readonly string[];
  tagsOf(state: State): string[];
  /** For a view with more tables, whose rows follow from how each event changes the state. */
  follow?(tables: RowWriter<EntityTables>): Follower<State>;
}

export interface Follower<State> {
  see: (before: State | undefined, after: State, link: Link) => void;
  finish: () => Promise<void>;
}

/** Users' text can hold what Postgres refuses, and outgrow an index row, so it is found by its hash. */
export function hashTag(text: string): string {
  return sha256(JSON.stringify(text)).slice(0, 32);
}

/** A row for each entity of a kind, with its folded state, what the sweeper watches, and what it is found by. */
export function entityProjection<State, Columns extends object>(
  view: EntityView<State, Columns>,
): KindProjection<EntityTables<Columns>> {
  const projection: KindProjection<EntityTables> = {
    name: view.kind.plural,
    version: `${view.version}.${view.kind.foldVersion}`,
    kinds: [view.kind.name],
    tables: [
      `create table entities (id text collate "C" primary key, due_ms bigint, lease text, json text not null, ${view.columns})`,
      'create table tags (tag text collate "C", id text collate "C", primary key (id, tag))',
    ],
    indexes: [
      'create index on entities (id) where lease is not null or due_ms is not null',
      'create index on tags (tag, id)',
      ...view.indexes,
      'analyze entities, tags',
    ],
    begin: (tables, kept) => begin(view, tables, kept as unknown as Kept<State & object>),
    digests: (db, { after }, schema) => storedDigests(db, schema, after),
  };
  return projection;
}

function rowOf<State>(view: EntityView<State, object>, id: string, state: State): EntityRow {
  const { dueMs, lease } = watchOf(view.kind, state);
  return {
    id,
    due_ms: dueMs,
    lease: lease && JSON.stringify(lease),
    json: JSON.stringify(state),
    ...view.columnsOf(state),
  };
}

function hashedTags<State>(view: EntityView<State, object>, state: State): string[] {
  return [...new Set(view.tagsOf(state))].map(hashTag).sort();
}

function begin<State>(
  view: EntityView<State, object>,
  tables: RowWriter<EntityTables>,
  kept: Kept<State & object>,
): Work {
  const states = new Map<string, State>();
  const tagsBefore = new Map<string, string>();
  const follower = view.follow?.(tables);
  const tagsText = (state: State): string => JSON.stringify(view.tagsOf(state));
  const take = (id: string, state: State): void => {
    states.set(id, state);
    tagsBefore.set(id, tagsText(state));
  };
  return {
    async apply(links) {
      const [unread, seen] = [[] as string[], new Set<string>()];
      for (const { id, head } of links) {
        if (seen.has(id)) continue;
        seen.add(id);
        if (head.revision === 1 || states.has(id)) continue;
        const state = kept.get(id);
        if (state) take(id, state);
        else unread.push(id);
      }
      for (const { id, json } of await tables.find('entities', 'id', unread)) take(id, JSON.parse(json) as State);
      for (const link of links) {
        const before = states.get(link.id);
        const after = view.kind.fold(before, link.change, link.event);
        states.set(link.id, after);
        follower?.see(before, after, link);
      }
    },
    async finish() {
      await follower?.finish();
      const all = [...states];
      for (let first = 0; first < all.length; first += LIMITS.pageItems) {
        const some = all.slice(first, first + LIMITS.pageItems);
        const rows = some.map(([id, state]) => {
          const row = rowOf(view, id, state);
          kept.set(id, state as State & object, { size: row.json.length });
          return row;
        });
        await tables.insert('entities', rows, 'id');
        const retagged = some.filter(([id, state]) => tagsText(state) !== (tagsBefore.get(id) ?? '[]'));
        if (retagged.length === 0) continue;
        // An entity that was not read is new, and has no tags to delete.
        await tables.deleteOf(
          'tags',
          retagged.map(([id]) => id).filter((id) => tagsBefore.has(id)),
        );
        await tables.insert(
          'tags',
          retagged.flatMap(([id, state]) => hashedTags(view, state).map((tag) => ({ tag, id }))),
        );
      }
    },
  };
}
