import type { Log } from '@wakeline/log';
import { Gauge } from 'prom-client';
import type { Host } from './host.js';

/** What readiness and metrics need to know of a running projection. */
export interface View {
  projection: { name: string };
  position: number;
  stall: string | undefined;
  unready: string | undefined;
  countQuarantined(): Promise<number>;
}

export function monitorView({ checks, metrics }: Host, log: Log, view: View): void {
  const { name } = view.projection;
  checks.set(`${name} view`, () => view.unready);
  const gauge = (suffix: string, help: string, read: () => Promise<number>): Gauge =>
    new Gauge({
      name: `wakeline_${name}_view_${suffix}`,
      help,
      registers: [metrics],
      async collect() {
        // A scrape matters most during an outage, so one unknown figure must not fail it.
        this.set(await read().catch(() => NaN));
      },
    });
  gauge(
    'lag_events',
    'How far the view is behind the log',
    async () => ((await log.last())?.position ?? 0) - view.position,
  );
  gauge('stalled', '1 while the view waits at an event of a newer release', () => Promise.resolve(view.stall ? 1 : 0));
  gauge('quarantined', 'Entities whose history holds an invalid message', () => view.countQuarantined());
}
