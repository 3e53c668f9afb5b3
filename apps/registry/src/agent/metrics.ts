import { AGENT_STATES } from '@wakeline/domain';
import type { Host, View } from '@wakeline/service';
import { Gauge } from 'prom-client';
import type { AgentQueries } from './queries.js';

/**
 * Registers the fleet's gauges, which are counted in the view at each scrape.
 * While the view can't be read they have no value, so that an outage doesn't look like an empty fleet.
 */
export function registerAgentMetrics(host: Host, view: Pick<View, 'unready'>, queries: AgentQueries): void {
  new Gauge({
    name: 'wakeline_agents',
    help: 'Agents that are not retired, by state',
    labelNames: ['state'],
    registers: [host.metrics],
    async collect() {
      const counts = view.unready ? undefined : await queries.countByState().catch(() => undefined);
      this.reset();
      if (!counts) return;
      for (const state of AGENT_STATES) this.set({ state }, counts.find((row) => row.state === state)?.count ?? 0);
    },
  });
  new Gauge({
    name: 'wakeline_successors_waiting',
    help: "Agents whose successor can't start, because their last holder may still be at work",
    registers: [host.metrics],
    async collect() {
      const count = view.unready ? undefined : await queries.countWithWaitingSuccessor().catch(() => undefined);
      if (count === undefined) this.remove();
      else this.set(count);
    },
  });
}
