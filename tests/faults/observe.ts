import assert from 'node:assert/strict';
import { messageOf, type CloudEvent } from '@wakeline/domain';
import type { Log } from '@wakeline/log';
import { Client } from '@wakeline/sdk';
import { wakeline } from '../support/child.js';
import { ADMIN_TOKEN } from '../support/stack.js';
import { until } from '../support/until.js';
import type { Cluster } from './cluster.js';
import { copiesAreCurrent } from './faults.js';
import type { Stored, Violation } from './history.js';
import type { Member } from './member.js';

export const RECOVERY_MS = 60_000;

/** Resolves when all is ready again, and a new command reaches both views through each gateway. */
export async function recovered({ services, workers, gateways }: Cluster, log: Log): Promise<void> {
  const beganMs = Date.now();
  const probe = async ({ name, port }: Cluster['gateways'][number]): Promise<void> => {
    const client = new Client({ url: `http://127.0.0.1:${port}`, token: ADMIN_TOKEN, retryMs: 0 });
    // Brief at first, so that a lost probe hardly adds to the time; then longer, since a busy machine is only slow.
    const soon = { signal: AbortSignal.timeout(Math.min(5000, 1000 + ((Date.now() - beganMs) >> 1))) };
    await client.agents.register(name, { name, version: crypto.randomUUID() }, soon);
    await Promise.all([client.agents.get(name, {}, soon), client.agents.events(name, { limit: 1 }, soon)]);
  };
  await until(async () => {
    for (const service of [...services, ...workers]) assert(await service.isReady(), `${service.name} is not ready`);
    await Promise.all(gateways.map(probe));
    return copiesAreCurrent(log);
  }, RECOVERY_MS);
}

export async function readLog(log: Log): Promise<Stored[]> {
  const stored: Stored[] = [];
  for await (const entries of log.readRange(0, await log.end()))
    for (const { position, body } of entries)
      stored.push({ position, event: JSON.parse(Buffer.from(body).toString()) as CloudEvent });
  return stored;
}

/** What must hold once the clients have stopped, besides the history. */
export async function checkAtRest(cluster: Cluster, log: Log, admin: Client, streamed: number[]): Promise<Violation[]> {
  const violations: Violation[] = [];
  const expect = (rule: string, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: Error) => violations.push({ rule, detail: messageOf(error.cause ?? error) }));
  const noLease = async (): Promise<true> => {
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await admin.agents.list({ limit: 1000, cursor });
      for (const { id, lease } of page.items) assert(!lease, `${id} is still held`);
      cursor = page.next;
    }
    return true;
  };
  // They hold the agents of recent conversations, and must let go of them all.
  const stop = async (worker: Member): Promise<void> => assert.equal(await worker.stop('SIGTERM'), 0, worker.name);
  await expect('unclean stop', Promise.all(cluster.workers.map(stop)));
  await expect('stuck lease', until(noLease, RECOVERY_MS));
  const end = await log.end();
  await expect(
    'live stream',
    until(() => (streamed.at(-1) ?? 0) >= end, RECOVERY_MS),
  );
  // An event that was erased before the stream got there is in neither.
  const [disorder, told] = [streamed.find((position, at) => position <= (streamed[at - 1] ?? 0)), new Set(streamed)];
  if (disorder) violations.push({ rule: 'live stream', detail: `position ${disorder} came late or twice` });
  const missed = (await readLog(log)).find(({ position }) => position <= end && !told.has(position));
  if (missed) violations.push({ rule: 'live stream', detail: `position ${missed.position} never came` });
  const { code, stdout, stderr } = await wakeline(['verify', '--nats', cluster.natsUrl]).result();
  if (code !== 0 || stdout.includes('Warning'))
    violations.push({ rule: 'views differ from a replay', detail: stdout + stderr });
  for (const { name, crashed, runs } of [...cluster.services, ...cluster.workers, ...cluster.nodes, cluster.postgres])
    if (crashed) violations.push({ rule: 'crash', detail: `${name}: ${runs.at(-1)?.stderr.slice(-2000)}` });
  return violations;
}
