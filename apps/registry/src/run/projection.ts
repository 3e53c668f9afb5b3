import {
  questionOf,
  runEntriesOf,
  run,
  runStateOf,
  type RunChange,
  type RunCollection,
  type RunRecord,
} from '@wakeline/domain';
import type { Link } from '@wakeline/log';
import {
  entityProjection,
  toHashedKey,
  withCollections,
  type EntityTables,
  type CollectionRow,
} from '@wakeline/projection';
import { SQL_VIEWS } from './sql-views.js';

interface Columns extends Record<'agent' | 'pool' | 'rc' | 'phase' | 'state', string> {
  blueprint: string | null;
  workflow: string | null;
  parent: string | null;
  schedule: string | null;
  outcome: string | null;
  complete: boolean;
  asking: boolean;
  declined: boolean;
  started_ms: number;
}

export type RunTables = EntityTables<Columns> & { parts: CollectionRow & { part: RunCollection } };

/** One event makes fewer entries than this, so each event gets this many keys. */
const KEYS_PER_EVENT = 2 ** 14;

const runRows = entityProjection<RunRecord, Columns>({
  kind: run,
  version: 2,
  columns: `agent text not null, blueprint text, pool text not null, rc text not null, phase text not null,
    state text not null, outcome text, complete boolean not null, started_ms bigint not null, schedule text,
    workflow text, parent text, asking boolean not null, declined boolean not null`,
  columnsOf: (record) => ({
    agent: record.agent,
    blueprint: record.blueprint?.id ?? null,
    workflow: record.flow.workflow,
    parent: record.flow.parent?.run ?? null,
    schedule: record.schedule,
    pool: record.pool,
    // `rcId` names the release or change that the run is part of.
    rc: toHashedKey(record.rcId),
    phase: record.phase,
    state: record.erasure ? 'deleted' : runStateOf(record),
    outcome: record.outcome,
    complete: record.complete,
    asking: questionOf(record) !== null,
    declined: record.flow.declinedBy !== null,
    started_ms: Date.parse(record.startedAt),
  }),
  indexes: [
    ...['', 'agent, ', 'blueprint, ', 'rc, '].map((prefix) => `create index on entities (${prefix}started_ms, id)`),
    "create index on entities (state, pool, started_ms, id) where state <> 'ended'",
    'create index on entities (started_ms, id) where asking',
    'create index on entities (started_ms, id) where declined',
    ...['workflow', 'parent', 'schedule'].map(
      (column) => `create index on entities (${column}, started_ms, id) where ${column} is not null`,
    ),
  ],
  tagsOf: () => [],
  dropsErasedRows: true,
});

/**
 * The view of runs: a row for each run, and a row for each entry of its log, its plan, its trace and its model calls.
 */
export const runProjection = withCollections<EntityTables<Columns>, RunTables>(runRows, {
  tables: [
    'create table parts (id text collate "C", part text, key bigint, json text not null, primary key (id, part, key))',
  ],
  sqlViews: SQL_VIEWS,
  async apply(tables, links) {
    const deletedIds = links.filter(({ change }) => change.name === run.erasure.tombstone).map(({ id }) => id);
    await tables.insert('parts', links.flatMap(partRows));
    await tables.deleteRowsOf('parts', deletedIds);
  },
});

function partRows({ id, change, event }: Link): RunTables['parts'][] {
  return runEntriesOf(change as RunChange, event).map(([part, entry], index) => ({
    id,
    part,
    key: event.revision * KEYS_PER_EVENT + index,
    json: JSON.stringify(entry),
  }));
}
