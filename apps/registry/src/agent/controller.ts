import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { agent, AGENT_STATES, namesOf, scopeOf } from '@wakeline/domain';
import { watched, type Runner } from '@wakeline/projection';
import { askPast, Connection, Host, inputOf, OnQuery, WATCHED, Watching } from '@wakeline/service';
import type { CallOf } from '@wakeline/service';
import { Gauge } from 'prom-client';
import { agents, type AgentTables } from './projection.js';
import { AgentQueries } from './queries.js';

@Controller()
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
  get(call: CallOf<typeof agent.queries.get>): Promise<object> {
    const { id, at, minPosition } = call.input;
    return at === undefined ? this.queries.get(id, minPosition) : askPast(this.connection.nats, call);
  }

  @OnQuery(agent.name, 'capabilities')
  async capabilities({ input }: CallOf<typeof agent.queries.capabilities>): Promise<object> {
    return { items: (await this.queries.get(input.id, input.minPosition)).capabilities, next: null };
  }

  @OnQuery(agent.name, 'can')
  async can({ input }: CallOf<typeof agent.queries.can>): Promise<object> {
    const has = [...new Set((await this.queries.get(input.id, input.minPosition)).capabilities.flatMap(namesOf))];
    return { can: has.includes(input.capability), has };
  }

  @OnQuery(agent.name, 'list')
  list(call: CallOf<typeof agent.queries.list>): Promise<object> {
    if (call.input.at !== undefined) return askPast(this.connection.nats, call);
    return this.queries.list(call.input, scopeOf(call.caller).id);
  }

  @MessagePattern(WATCHED + agent.name)
  watched(message: Msg): Promise<object> {
    return watched(this.queries.view, inputOf(message, Watching));
  }
}
