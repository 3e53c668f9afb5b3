import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, UseFilters } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { agent, AGENT_STATES } from '@wakeline/domain';
import type { Runner } from '@wakeline/projection';
import { askPast, Connection, Host, inputOf, OnQuery, PassErrorFilter, WATCHED } from '@wakeline/service';
import { Gauge } from 'prom-client';
import { z } from 'zod';
import { agents, type AgentTables } from './projection.js';
import { AgentQueries } from './queries.js';

const Watching = z.object({ nowMs: z.int(), after: z.string() });

@Controller()
@UseFilters(PassErrorFilter)
export class AgentsController {
  private readonly queries: AgentQueries;

  constructor(
    @Inject(Host) host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(agents.name) view: Runner<AgentTables>,
  ) {
    const queries = (this.queries = new AgentQueries(view));
    new Gauge({
      name: 'wakeline_agents',
      help: 'Agents that are not retired, by state',
      labelNames: ['state'],
      registers: [host.metrics],
      async collect() {
        const counts = queries.view.unready ? undefined : await queries.countByState().catch(() => undefined);
        this.reset();
        if (!counts) return;
        for (const state of AGENT_STATES) this.set({ state }, counts.find((row) => row.state === state)?.count ?? 0);
      },
    });
  }

  @OnQuery(agent.name, 'get')
  get(message: Msg): Promise<object> {
    const input = inputOf(message, agent.queries.get.input);
    if (input.at !== undefined) return askPast(this.connection.nats, agent.name, 'get', input);
    return this.queries.get(input.id, input.minPosition);
  }

  @OnQuery(agent.name, 'list')
  list(message: Msg): Promise<object> {
    const input = inputOf(message, agent.queries.list.input);
    return input.at === undefined ? this.queries.list(input) : askPast(this.connection.nats, agent.name, 'list', input);
  }

  @MessagePattern(WATCHED + agent.name)
  watched(message: Msg): Promise<object> {
    const { nowMs, after } = inputOf(message, Watching);
    return this.queries.watched(nowMs, after);
  }
}
