import { FiringOutcome } from '@wakeline/domain';
import type { ViewRunner } from '@wakeline/projection';
import type { Host } from '@wakeline/service';
import { Counter, Gauge } from 'prom-client';
import type { ScheduleTables } from './projection.js';

type MetricRow = Pick<ScheduleTables['entities'], 'id' | 'next_ms' | 'pending' | FiringOutcome>;

/** Registers the metrics of schedules, which are read from the view at each scrape. */
export function registerScheduleMetrics({ metrics }: Host, view: ViewRunner<ScheduleTables>): void {
  new Counter({
    name: 'wakeline_schedule_firings_total',
    help: "A schedule's firings, by outcome",
    labelNames: ['schedule', 'outcome'],
    registers: [metrics],
    async collect() {
      const rows = await readRows(view);
      this.reset();
      for (const row of rows) {
        for (const outcome of FiringOutcome.options) this.inc({ schedule: row.id, outcome }, row[outcome]);
      }
    },
  });

  function registerGauge(name: string, help: string, valueOf: (row: MetricRow) => number): void {
    new Gauge({
      name,
      help,
      labelNames: ['schedule'],
      registers: [metrics],
      async collect() {
        const rows = await readRows(view);
        this.reset();
        for (const row of rows) this.set({ schedule: row.id }, valueOf(row));
      },
    });
  }
  registerGauge('wakeline_schedule_pending_firings', 'Firings whose runs have not started', ({ pending }) => pending);
  registerGauge('wakeline_schedule_overdue_seconds', "How long ago a schedule's next time was due", overdueSecondsOf);
}

function overdueSecondsOf({ next_ms }: MetricRow): number {
  return next_ms === null ? 0 : Math.max(0, (Date.now() - next_ms) / 1000);
}

/** While the view can't be read there are no samples. Readiness and the view's own metrics report that. */
async function readRows(view: ViewRunner<ScheduleTables>): Promise<MetricRow[]> {
  if (view.unready) return [];
  const columns = ['id', 'next_ms', 'pending', ...FiringOutcome.options] as const;
  return view
    .read(undefined, (db) => db.selectFrom('entities').select(columns).where('state', '<>', 'deleted').execute())
    .catch(() => []);
}
