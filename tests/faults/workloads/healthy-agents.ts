import { Agent } from '@wakeline/sdk';
import type { Random } from '../../support/random.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Violation } from '../history.js';

const AGENT_COUNT = 12;
const SILENT_LOGGER = { info: () => undefined, warn: () => undefined, error: () => undefined };

export interface HealthyAgents {
  /** Detaches the agents, and returns a violation for each agent that lost its lease. */
  stop(): Promise<Violation[]>;
}

/**
 * Attaches SDK agents that do nothing but send heartbeats, with the default TTL, half over HTTP and half over NATS.
 * The agents themselves never fail, so no fault in Wakeline's own processes may cost any of them its lease.
 */
export async function startHealthyAgents(cluster: Cluster, token: string, random: Random): Promise<HealthyAgents> {
  const { port } = await cluster.loadBalancer.openLink(random);
  const urls = { http: `http://127.0.0.1:${port}`, nats: cluster.natsUrl };
  const violations: Violation[] = [];

  async function attachAgent(number: number): ReturnType<Agent['attach']> {
    const transport = number % 2 === 0 ? 'http' : 'nats';
    const id = `holder-${transport}-${number}`;
    const agent = new Agent({ id, name: id, version: '1', logger: SILENT_LOGGER });
    const attachment = await agent.attach({ url: urls[transport], token });
    await agent.start();

    void attachment.closed.then((leaseError) => {
      if (!leaseError) return;
      console.log(`${id} lost its lease`);
      violations.push({ rule: 'a healthy agent was failed', detail: leaseError.message });
    });
    return attachment;
  }

  const attachments = await Promise.all(Array.from({ length: AGENT_COUNT }, (_, number) => attachAgent(number)));
  return {
    async stop() {
      await Promise.all(attachments.map((attachment) => attachment.detach()));
      return violations;
    },
  };
}
