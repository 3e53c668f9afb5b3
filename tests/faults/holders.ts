import { Agent } from '@wakeline/sdk';
import type { Cluster } from './cluster.js';
import type { Violation } from './history.js';
import { Link } from './cluster/link.js';
import type { Random } from '../support/random.js';

const HOLDERS = 12;
const ignore = (): void => undefined;

/**
 * Healthy agents of the SDK, with the default lease, half over HTTP and half over NATS. No fault of Wakeline's may cost
 * one its lease. The function that is returned detaches them, and names those that lost it.
 */
export async function startHolders(
  cluster: Cluster,
  token: string,
  random: Random,
): Promise<() => Promise<Violation[]>> {
  const { port } = await Link.to(() => cluster.balancer.pick(random));
  const violations: Violation[] = [];
  const hold = async (_: unknown, number: number): Promise<() => Promise<void>> => {
    const [way, url] = number % 2 ? ['nats', cluster.natsUrl] : ['http', `http://127.0.0.1:${port}`];
    const id = `holder-${way}-${number}`;
    const agent = new Agent({ id, name: id, version: '1', logger: { info: ignore, warn: ignore, error: ignore } });
    const attachment = await agent.attach({ url, token });
    await agent.start();
    void attachment.closed.then((lost) => {
      if (!lost) return;
      console.log(`${id} lost its lease`);
      violations.push({ rule: 'a healthy agent was failed', detail: lost.message });
    });
    return () => attachment.detach();
  };
  const detachers = await Promise.all(Array.from({ length: HOLDERS }, hold));
  return async () => (await Promise.all(detachers.map((detach) => detach())), violations);
}
