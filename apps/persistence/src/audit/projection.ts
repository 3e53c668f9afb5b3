import { AUDIT_DIGEST_SQL, auditRow, isTombstone, type AuditRow } from '@wakeline/log';
import type { Projection } from '@wakeline/projection';
import { sql, type Kysely } from 'kysely';

const MAX_DIGESTS = 8000;
const MAX_STRAYS = 100;
/** It occurs in no JSON text, and in no other column. */
const SEPARATOR = '\x1f';

export interface AuditTables {
  events: AuditRow;
  /**
   * Replicas' clocks differ, so times can run backwards along the log. Each batch that holds the latest time so far
   * has a row here, with its first position. No event before that position is as late.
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
const NAMES = Object.keys(COLUMNS) as (keyof AuditRow)[];

export const audit: Projection<AuditTables> = {
  name: 'audit',
  version: '2',
  tables: [
    `create table events (${NAMES.map((name) => `${name} ${COLUMNS[name].replace('text', 'text collate "C"')} not null`).join(', ')})`,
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
      const rows = links.map(auditRow);
      if (!rows[0]) return;
      const peak = Math.max(...rows.map(({ time_ms }) => time_ms));
      // Each column goes as one joined string. As JSON, every body would be escaped here and parsed again there.
      const columns = NAMES.map(
        (name) =>
          sql`string_to_array(${rows.map((row) => row[name]).join(SEPARATOR) + SEPARATOR}::text, ${sql.lit(SEPARATOR)})`,
      );
      const typed = NAMES.map((name) => sql.raw(`${name}::${COLUMNS[name]}`));
      const unnested = columns.map((column, at) => sql`unnest(${column}) as ${sql.raw(NAMES[at] ?? '')}`);
      const isPeak = sql`not exists (select from ${tables.table('peaks')} where time_ms >= ${peak}::bigint)`;
      await tables.insertFrom('peaks', sql`select ${peak}::bigint, ${rows[0].position}::bigint where ${isPeak}`);
      await tables.insertFrom(
        'events',
        sql`select ${sql.join(typed)} from (select ${sql.join(unnested)}) as batch where position <> ''`,
      );
      for (const { kind, id, head } of links.filter(({ kind, event }) => isTombstone(kind, event)))
        await tables.delete('events', sql`id = ${id} and kind = ${kind} and position < ${head.position}`);
    },
  }),

  async digests(db, { after, through }, schema) {
    const checkpoint = sql<number>`(select position from ${sql.id(schema, 'checkpoint')})`;
    // A row that `peaks` doesn't lead to would be missed by every query for a time.
    const peak = sql`(select position from ${sql.id(schema, 'peaks')} where peaks.time_ms >= events.time_ms order by peaks.time_ms limit 1)`;
    const digest = sql<string>`case when ${peak} <= events.position then ${sql.raw(AUDIT_DIGEST_SQL)} else 'lost in time' end`;
    const all = db
      .selectFrom('events')
      .select(['position', digest.as('digest')])
      .orderBy('position');
    const parts = [
      all.where('position', '>', Number(after)).where('position', '<=', Number(through)).limit(MAX_DIGESTS),
      // A row outside the log's range belongs to no page, so every page shows it. As one condition, these would scan the table.
      all.where('position', '<', 1).limit(MAX_STRAYS),
      all.where('position', '>', checkpoint).limit(MAX_STRAYS),
    ];
    const rows: { position: number; digest: string }[] = [];
    for (const part of parts) rows.push(...(await part.execute()));
    return { rows: rows.map(({ position, digest }) => [String(position), digest]), next: null };
  },
};

/** The position of the first event that is later than a time, if there is one. */
export async function firstAfter(db: Kysely<AuditTables>, timeMs: number): Promise<number | undefined> {
  const peak = db.selectFrom('peaks').select('position').where('time_ms', '>', timeMs).orderBy('time_ms').limit(1);
  const from = (await peak.executeTakeFirst())?.position;
  if (from === undefined) return undefined;
  const first = db.selectFrom('events').select('position').where('position', '>=', from).where('time_ms', '>', timeMs);
  return (await first.orderBy('position').limit(1).executeTakeFirst())?.position;
}
