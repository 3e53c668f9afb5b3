import { Controller, Inject } from '@nestjs/common';
import { agent, WakelineError, type AgentRecord } from '@wakeline/domain';
import { OnQuery, type CallOf } from '@wakeline/service';
import { Entities } from './entities.js';
import { Heartbeats } from './heartbeats.js';

/** Lifecycle answers this query, since an agent's own check comes with heartbeats, which no view sees. */
@Controller()
export class AgentHealthController {
  constructor(
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Heartbeats) private readonly heartbeats: Heartbeats,
  ) {}

  @OnQuery(agent.name, 'health')
  async health({ input }: CallOf<typeof agent.queries.health>): Promise<object> {
    const { id, state, lease, retired } = (await this.entities.read(agent, input)) as AgentRecord;
    if (state !== 'running' || retired) {
      throw new WakelineError('unavailable', `${id} is ${retired ? 'retired' : state}, not running`, {
        reason: 'not_running',
      });
    }
    const healthy = lease ? this.heartbeats.healthy(agent.name, id, lease) : true;
    if (healthy) return { id, state, healthy };
    const why = healthy === false ? 'its own check fails' : 'its holder has not been heard from yet';
    throw new WakelineError('unavailable', `${id} is running, but ${why}`, { reason: 'unhealthy' });
  }
}
