import { schedule, startOf, type FiringOutcome, type ScheduleRecord } from '@wakeline/domain';
import { entityProjection, type EntityTables } from '@wakeline/projection';

/** A column that is named for an outcome counts the firings that had that outcome. */
interface Columns extends Record<FiringOutcome, number> {
  state: ScheduleRecord['state'];
  blueprint: string | null;
  created_ms: number;
  next_ms: number | null;
  pending: number;
}

export type ScheduleTables = EntityTables<Columns>;

/** The view of schedules: a row for each schedule, with the columns that its list and its metrics need. */
export const scheduleProjection = entityProjection<ScheduleRecord, Columns>({
  kind: schedule,
  version: 1,
  columns: `state text not null, blueprint text, created_ms bigint not null, next_ms bigint,
    pending bigint not null, started bigint not null, skipped bigint not null, missed bigint not null,
    failed bigint not null`,
  columnsOf: (record) => ({
    state: record.state,
    blueprint: startOf(record).blueprint ?? null,
    created_ms: Date.parse(record.createdAt),
    next_ms: record.nextAt === null ? null : Date.parse(record.nextAt),
    pending: record.pending.length,
    ...record.totals,
  }),
  indexes: ['create index on entities (created_ms, id)'],
  tagsOf: () => [],
});
