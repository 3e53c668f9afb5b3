import { canonical, LIMITS, type Kind } from '@wakeline/domain';
import { logSubject, sha256, type Link } from '@wakeline/log';
import { sql, type Kysely } from 'kysely';
import type { HeadRow } from './chains.js';
import { anyOf, type Kept, type Projection, type RowDigests, type Work } from './projection.js';
import type { Writer } from './writer.js';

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
  follow?(tables: Writer<EntityTables>): Follower<State>;
}

export interface Follower<State> {
  see: (before: State | undefined, after: State, link: Link) => void;
  finish: () => Promise<void>;
}

/** Users' text can hold what Postgres refuses, and outgrow an index row, so it is found by its hash. */
export function hashTag(text: string): string {
  return sha256(JSON.stringify(text)).slice(0, 32);
}

/** What `wakeline verify` expects of an entity's row. */
export function entityDigest(state: unknown, headHash: string): string {
  return sha256(canonical(state) + headHash).slice(0, 32);
}

/** A row for each entity of a kind, with its folded state, what the sweeper watches, and what it is found by. */
export function entityProjection<State, Columns extends object>(
  view: EntityView<State, Columns>,
): Projection<EntityTables<Columns>> {
  const projection: Projection<EntityTables> = {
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
    digests: (db, { after }) => digests(view, db as Kysely<EntityTables & { heads: HeadRow }>, after),
  };
  return projection;
}

function rowOf<State>(view: EntityView<State, object>, id: string, state: State): EntityRow {
  const { dueMs, lease } = view.kind.watch(state);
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

function begin<State>(view: EntityView<State, object>, tables: Writer<EntityTables>, kept: Kept<State & object>): Work {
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
      const read = tables.db.selectFrom('entities').select(['id', 'json']).where('id', '=', anyOf(unread));
      for (const { id, json } of unread.length > 0 ? await read.execute() : []) take(id, JSON.parse(json) as State);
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
        await tables.delete('tags', sql`id = ${anyOf(retagged.map(([id]) => id))}`);
        await tables.insert(
          'tags',
          retagged.flatMap(([id, state]) => hashedTags(view, state).map((tag) => ({ tag, id }))),
        );
      }
    },
  };
}

/** The digest covers a row's state and head. Its other columns and its tags must follow from that state. */
async function digests<State>(
  view: EntityView<State, object>,
  db: Kysely<EntityTables & { heads: HeadRow }>,
  after: string,
): Promise<RowDigests> {
  const rows = await db
    .selectFrom('entities')
    .selectAll()
    .where('id', '>', after)
    .orderBy('id')
    .limit(LIMITS.pageItems)
    .execute();
  const ids = rows.map(({ id }) => id);
  const subjectOf = (id: string): string => logSubject(view.kind.name, id);
  const heads = await db
    .selectFrom('heads')
    .selectAll()
    .where('subject', '=', anyOf(ids.map(subjectOf)))
    .execute();
  const hashes = new Map(heads.map(({ subject, hash, quarantine }) => [subject, quarantine ? 'quarantined' : hash]));
  const tags = new Map(ids.map((id) => [id, [] as string[]]));
  for (const { id, tag } of await db
    .selectFrom('tags')
    .selectAll()
    .where('id', '=', anyOf(ids))
    .orderBy('tag')
    .execute())
    tags.get(id)?.push(tag);

  function digestOf(row: EntityRow): string {
    try {
      const state = JSON.parse(row.json) as State;
      const follows =
        canonical([row, tags.get(row.id)]) === canonical([rowOf(view, row.id, state), hashedTags(view, state)]);
      return follows ? entityDigest(state, hashes.get(subjectOf(row.id)) ?? '') : 'inconsistent';
    } catch {
      return 'unreadable';
    }
  }
  return { rows: rows.map((row) => [row.id, digestOf(row)]), next: ids[LIMITS.pageItems - 1] ?? null };
}
