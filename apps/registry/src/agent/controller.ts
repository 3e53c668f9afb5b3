import { Controller, Inject } from '@nestjs/common';
import { agent, AGENT_STATES, namesOf, scopeOf, type AgentRecord } from '@wakeline/domain';
import type { EntityRunner } from '@wakeline/projection';
import { Access, askPast, Connection, Host, OnQuery } from '@wakeline/service';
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
    @Inject(Access) private readonly access: Access,
    @Inject(agents.name) private readonly view: EntityRunner<AgentRecord, AgentTables>,
  ) {
    const queries = (this.queries = new AgentQueries(view));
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

  @OnQuery(agent.name, 'capabilities')
  async capabilities({ input }: CallOf<typeof agent.queries.capabilities>): Promise<object> {
    return { items: (await this.view.entity(input)).capabilities, next: null };
  }

  @OnQuery(agent.name, 'can')
  async can({ input }: CallOf<typeof agent.queries.can>): Promise<object> {
    const has = [...new Set((await this.view.entity(input)).capabilities.flatMap(namesOf))];
    return { can: has.includes(input.capability), has };
  }

  @OnQuery(agent.name, 'list')
  list(call: CallOf<typeof agent.queries.list>): Promise<object> {
    if (call.input.at !== undefined) return askPast(this.connection.nats, call);
    const scope = scopeOf(call.caller);
    return this.queries.list(call.input, scope, this.access.visibleTo(scope.owner));
  }
}
