import { AUDIT_DIGEST_SQL, auditRowOf, isTombstone, type AuditRow, type Link } from '@wakeline/log';
import type { Projection, TableWriter } from '@wakeline/projection';
import { sql, type Kysely } from 'kysely';

const MAX_DIGESTS = 8000;
const MAX_OUT_OF_RANGE_ROWS = 100;
/** This character occurs in no JSON text, and in no other column. */
const SEPARATOR = '\x1f';

export interface AuditTables {
  events: AuditRow;
  /**
   * An index from a time to a position. Replicas' clocks differ, so times can run backwards along the log. Each batch
   * that holds the latest time so far has a row here, with the batch's first position. No event before that position is
   * as late.
   */
  peaks: { time_ms: number; position: number };
}

const COLUMNS = {
  position: 'bigint',
  kind: 'text',
  id: 'text',
  type: 'text',
  event_id: 'text',
  time_ms: 'bigint',
  caller: 'text',
  correlation: 'text',
  owner: 'text',
  json: 'text',
} satisfies Record<keyof AuditRow, string>;
const COLUMN_NAMES = Object.keys(COLUMNS) as (keyof AuditRow)[];

/** The audit view: a row for every event in the log. It answers histories and queries about the past. */
export const auditProjection: Projection<AuditTables> = {
  name: 'audit',
  version: '2',
  tables: [
    `create table events (${COLUMN_NAMES.map((name) => `${name} ${COLUMNS[name].replace('text', 'text collate "C"')} not null`).join(', ')})`,
    'create table peaks (time_ms bigint primary key, position bigint not null)',
  ],
  indexes: [
    'alter table events add primary key (position)',
    'create index on events (id, position)',
    'create index on events (event_id)',
    'create index on events (correlation)',
    "create index on events (id) where kind = 'agent' and owner <> ''",
    'analyze events',
  ],

  begin: (tables) => ({
    async apply(links) {
      await insertRows(tables, links.map(auditRowOf));
      const tombstones = links.filter(({ kind, event }) => isTombstone(kind, event));
      if (tombstones.length > 0) await deleteRowsBefore(tables, tombstones);
    },
  }),

  async digests(db, { after, through }, schema) {
    const checkpoint = sql<number>`(select position from ${sql.id(schema, 'checkpoint')})`;
    // A row that `peaks` doesn't lead to would be missed by every query for a time, so its digest is made wrong on
    // purpose.
    const peak = sql`(select position from ${sql.id(schema, 'peaks')} where peaks.time_ms >= events.time_ms order by peaks.time_ms limit 1)`;
    const digest = sql<string>`case when ${peak} <= events.position then ${sql.raw(AUDIT_DIGEST_SQL)} else 'lost in time' end`;
    const all = db
      .selectFrom('events')
      .select(['position', digest.as('digest')])
      .orderBy('position');
    const parts = [
      all.where('position', '>', Number(after)).where('position', '<=', Number(through)).limit(MAX_DIGESTS),
      // A row outside the log's range belongs to no page, so every page includes it. Joined in one condition, these
      // queries would scan the table.
      all.where('position', '<', 1).limit(MAX_OUT_OF_RANGE_ROWS),
      all.where('position', '>', checkpoint).limit(MAX_OUT_OF_RANGE_ROWS),
    ];
    const rows: { position: number; digest: string }[] = [];
    for (const part of parts) rows.push(...(await part.execute()));
    return { rows: rows.map(({ position, digest }) => [String(position), digest]), next: null };
  },
};

async function insertRows(tables: TableWriter<AuditTables>, rows: AuditRow[]): Promise<void> {
  const [first] = rows;
  if (!first) return;
  const latestMs = Math.max(...rows.map(({ time_ms }) => time_ms));
  const isPeak = sql`not exists (select from ${tables.table('peaks')} where time_ms >= ${latestMs}::bigint)`;
  await tables.insertFrom('peaks', sql`select ${latestMs}::bigint, ${first.position}::bigint where ${isPeak}`);

  // Each column is sent as one joined string. As JSON, every body would be escaped here and parsed again by Postgres.
  const unnested = COLUMN_NAMES.map((name) => {
    const joined = rows.map((row) => row[name]).join(SEPARATOR) + SEPARATOR;
    return sql`unnest(string_to_array(${joined}::text, ${sql.lit(SEPARATOR)})) as ${sql.raw(name)}`;
  });
  const typed = COLUMN_NAMES.map((name) => sql.raw(`${name}::${COLUMNS[name]}`));
  // The final separator makes a last row that is empty, and the condition drops that row.
  const batch = sql`select ${sql.join(typed)} from (select ${sql.join(unnested)}) as batch where position <> ''`;
  await tables.insertFrom('events', batch);
}

/** One statement serves all tombstones, since a retention rule deletes hundreds of entities at once. */
function deleteRowsBefore(tables: TableWriter<AuditTables>, tombstones: Link[]): Promise<void> {
  const json = JSON.stringify(tombstones.map(({ kind, id, head }) => ({ kind, id, position: head.position })));
  const positions = sql`
    select earlier.position
    from json_to_recordset(${json}::text::json) as tombstone (kind text, id text, position bigint),
    lateral (
      select position from ${tables.table('events')}
      where id = tombstone.id and kind = tombstone.kind and position < tombstone.position offset 0) as earlier`;
  return tables.delete('events', sql`position = any(array(${positions}))`);
}

/** The position of the first event that is later than a time, if there is one. */
export async function firstAfter(db: Kysely<AuditTables>, timeMs: number): Promise<number | undefined> {
  const peak = db.selectFrom('peaks').select('position').where('time_ms', '>', timeMs).orderBy('time_ms').limit(1);
  const from = (await peak.executeTakeFirst())?.position;
  if (from === undefined) return undefined;
  const first = db.selectFrom('events').select('position').where('position', '>=', from).where('time_ms', '>', timeMs);
  return (await first.orderBy('position').limit(1).executeTakeFirst())?.position;
}
