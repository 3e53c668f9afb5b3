import type { KindUsage } from '@wakeline/domain';
import { sql, type Kysely } from 'kysely';
import { auditProjection, type AuditTables } from './projection.js';

/** A table of up to this size is read whole. From a larger table, random pages are read, which add up to this size. */
const SAMPLE_BYTES = 32 * 1024 * 1024;

/** How many events each kind has, and the bytes of their bodies. The cost does not grow with the log. */
export async function readEventsByKind(db: Kysely<AuditTables>): Promise<KindUsage[]> {
  const table = `wakeline_${auditProjection.name}.events`;
  const { rows: sizes } = await sql<{
    bytes: number;
  }>`select pg_relation_size(${table}::text::regclass)::float8 as bytes`.execute(db);
  const share = Math.min(1, SAMPLE_BYTES / (sizes[0]?.bytes ?? 0));

  const { rows } = await sql<KindUsage>`
    select kind, count(*)::float8 as events, sum(octet_length(json))::float8 as bytes
    from ${sql.table(table)} tablesample system (${100 * share}::real)
    group by kind order by bytes desc, kind`.execute(db);
  return rows.map(({ kind, events, bytes }) => ({
    kind,
    events: Math.round(events / share),
    bytes: Math.round(bytes / share),
  }));
}
