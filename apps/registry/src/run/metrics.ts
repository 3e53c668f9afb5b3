import type { ViewRunner } from '@wakeline/projection';
import type { Host } from '@wakeline/service';
import { Gauge } from 'prom-client';
import type { RunTables } from './projection.js';

const UNFINISHED_STATES = ['queued', 'running', 'waiting'];

interface RunCount {
  state: string;
  declined: boolean;
  count: number;
}

/** Registers the metrics of runs, which are read from the view at each scrape. */
export function registerRunMetrics({ metrics }: Host, view: ViewRunner<RunTables>): void {
  new Gauge({
    name: 'wakeline_runs',
    help: 'Runs that have not ended, by state',
    labelNames: ['state'],
    registers: [metrics],
    async collect() {
      const counts = await countRuns(view);
      this.reset();
      if (!counts) return;
      for (const state of UNFINISHED_STATES) this.set({ state }, 0);
      for (const { state, count } of counts) this.inc({ state }, count);
    },
  });

  new Gauge({
    name: 'wakeline_runs_declined',
    help: 'Queued runs that no worker of their pool can run',
    registers: [metrics],
    async collect() {
      const counts = await countRuns(view, { onlyQueued: true });
      this.set(counts?.find(({ declined }) => declined)?.count ?? 0);
    },
  });
}

/** Undefined while the view can't be read. Readiness and the view's own metrics report that. */
async function countRuns(view: ViewRunner<RunTables>, { onlyQueued = false } = {}): Promise<RunCount[] | undefined> {
  if (view.unready) return undefined;
  const counting = view.read(undefined, (db) =>
    db
      .selectFrom('entities')
      .select((row) => ['state', 'declined', row.cast<number>(row.fn.countAll(), 'integer').as('count')])
      .where('state', 'in', onlyQueued ? ['queued'] : UNFINISHED_STATES)
      .groupBy(['state', 'declined'])
      .execute(),
  );
  return counting.catch(() => undefined);
}
