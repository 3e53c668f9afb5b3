import { Controller, Inject } from '@nestjs/common';
import { agent, capabilityNamesOf, readScopeOf, type AgentRecord } from '@wakeline/domain';
import type { EntityViewRunner } from '@wakeline/projection';
import { Access, queryThePast, Connection, Host, OnQuery } from '@wakeline/service';
import type { RequestFor } from '@wakeline/service';
import { registerAgentMetrics } from './metrics.js';
import { agentProjection, type AgentTables } from './projection.js';
import { AgentQueries } from './queries.js';

/** Answers the queries on the view of agents: the list, and what one agent can do. */
@Controller()
export class AgentsController {
  private readonly queries: AgentQueries;

  constructor(
    @Inject(Host) host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Access) private readonly access: Access,
    @Inject(agentProjection.name) private readonly view: EntityViewRunner<AgentRecord, AgentTables>,
  ) {
    this.queries = new AgentQueries(view);
    registerAgentMetrics(host, view, this.queries);
  }

  @OnQuery(agent.name, 'capabilities')
  async capabilities({ input }: RequestFor<typeof agent.queries.capabilities>): Promise<object> {
    const { capabilities } = await this.view.entity(input);
    return { items: capabilities, next: null };
  }

  @OnQuery(agent.name, 'can')
  async can({ input }: RequestFor<typeof agent.queries.can>): Promise<object> {
    const { capabilities } = await this.view.entity(input);
    const has = [...new Set(capabilities.flatMap(capabilityNamesOf))];
    return { can: has.includes(input.capability), has };
  }

  @OnQuery(agent.name, 'list')
  list(call: RequestFor<typeof agent.queries.list>): Promise<object> {
    if (call.input.at !== undefined) return queryThePast(this.connection.nats, call);
    const scope = readScopeOf(call.caller);
    return this.queries.list(call.input, scope, this.access.visibleTo(scope.owner));
  }
}
