import { Controller, Inject } from '@nestjs/common';
import { agent, namesOf, scopeOf, type AgentRecord } from '@wakeline/domain';
import type { EntityRunner } from '@wakeline/projection';
import { Access, askPast, Connection, Host, OnQuery } from '@wakeline/service';
import type { CallOf } from '@wakeline/service';
import { registerAgentMetrics } from './metrics.js';
import { agents, type AgentTables } from './projection.js';
import { AgentQueries } from './queries.js';

/** Answers the queries on the view of agents: the list, and what one agent can do. */
@Controller()
export class AgentsController {
  private readonly queries: AgentQueries;

  constructor(
    @Inject(Host) host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Access) private readonly access: Access,
    @Inject(agents.name) private readonly view: EntityRunner<AgentRecord, AgentTables>,
  ) {
    this.queries = new AgentQueries(view);
    registerAgentMetrics(host, view, this.queries);
  }

  @OnQuery(agent.name, 'capabilities')
  async capabilities({ input }: CallOf<typeof agent.queries.capabilities>): Promise<object> {
    const { capabilities } = await this.view.entity(input);
    return { items: capabilities, next: null };
  }

  @OnQuery(agent.name, 'can')
  async can({ input }: CallOf<typeof agent.queries.can>): Promise<object> {
    const { capabilities } = await this.view.entity(input);
    const has = [...new Set(capabilities.flatMap(namesOf))];
    return { can: has.includes(input.capability), has };
  }

  @OnQuery(agent.name, 'list')
  list(call: CallOf<typeof agent.queries.list>): Promise<object> {
    if (call.input.at !== undefined) return askPast(this.connection.nats, call);
    const scope = scopeOf(call.caller);
    return this.queries.list(call.input, scope, this.access.visibleTo(scope.owner));
  }
}
