import { board, type BoardRecord } from '@wakeline/domain';
import { entityProjection, type KindProjection, type RowWriter } from '@wakeline/projection';
import { PartsWriter } from './parts-writer.js';
import type { BoardTables, CollectionTables } from './tables.js';

const PART_COLUMNS =
  'name text collate "C" primary key, id text collate "C" not null, key bigint not null, open boolean not null, json text not null';

/** The row for each board. The tables of its items, bundles and commits are added below. */
const boardRows = entityProjection<BoardRecord, { forge: string }>({
  kind: board,
  version: 4,
  columns: 'forge text not null',
  columnsOf: ({ terms: { forge } }) => ({ forge }),
  indexes: [
    ...['items', 'bundles'].flatMap((table) => [
      `create index on ${table} (id, key)`,
      `create index on ${table} (id, key) where open`,
    ]),
    'create index on items (id, agent)',
    'create index on items (id, item)',
    'create index on commits (commit)',
  ],
  tagsOf: () => [],
  createObserver: (tables) => new PartsWriter(tables as unknown as RowWriter<CollectionTables>),
}) as unknown as KindProjection<BoardTables>;

/**
 * The view of boards: a row for each board, each item and each bundle. It keeps what a board's state leaves out, which
 * is the items' texts, and the items and bundles that are closed.
 */
export const boardProjection: KindProjection<BoardTables> = {
  ...boardRows,
  hasCostlyCommits: true,

  tables: [
    ...boardRows.tables,
    // A board's whole state is written at each commit, and compressing it would take most of that time.
    'alter table entities alter json set storage external',
    `create table items (${PART_COLUMNS}, item text collate "C" not null, unblocker boolean not null, state text not null, agent text, brief text not null)`,
    `create table bundles (${PART_COLUMNS})`,
    'create table commits (id text collate "C", commit text collate "C", bundle text collate "C", item text collate "C", json text not null)',
  ],
};
