import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, UseFilters, type OnModuleDestroy } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { agent, AGENT_STATES } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import { DATABASE, Runner, type Database } from '@wakeline/projection';
import { Host, inputOf, monitorView, OnQuery, PassErrorFilter, WATCHED } from '@wakeline/service';
import { Gauge } from 'prom-client';
import { z } from 'zod';
import { agents } from './projection.js';
import { AgentQueries } from './queries.js';

const Watching = z.object({ nowMs: z.int(), after: z.string() });

@Controller()
@UseFilters(PassErrorFilter)
export class AgentsController implements OnModuleDestroy {
  private readonly queries: AgentQueries;

  constructor(@Inject(Host) host: Host, @Inject(Log) log: Log, @Inject(DATABASE) database: Database) {
    const queries = (this.queries = new AgentQueries(new Runner(agents, database, log, host.logger)));
    monitorView(host, log, queries.view);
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

  onModuleDestroy(): Promise<void> {
    return this.queries.view.stop();
  }

  @OnQuery(agent.name, 'get')
  get(message: Msg): Promise<object> {
    const { id, minPosition } = inputOf(message, agent.queries.get.input);
    return this.queries.get(id, minPosition);
  }

  @OnQuery(agent.name, 'list')
  list(message: Msg): Promise<object> {
    return this.queries.list(inputOf(message, agent.queries.list.input));
  }

  @MessagePattern(WATCHED + agent.name)
  watched(message: Msg): Promise<object> {
    const { nowMs, after } = inputOf(message, Watching);
    return this.queries.watched(nowMs, after);
  }
}
