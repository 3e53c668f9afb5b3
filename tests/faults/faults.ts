import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOG_STREAM, type Log } from '@wakeline/log';
import { isStuck } from '../support/disk.js';
import { until } from '../support/until.js';
import type { Cluster, NodeDisk } from './cluster.js';
import { cutHoldersOff } from './cut-off.js';
import type { Link } from './cluster/link.js';
import type { Member } from './member.js';
import type { Random } from '../support/random.js';

const BALLAST = 'BALLAST';
const BALLAST_BYTES = 512 * 1024;
export const SPLIT = "cut the stream's leader from the others";
export const ROLLING = 'roll the services';

export interface Fault {
  /** Its line in the report. */
  kind: string;
  target: string;
  /** Faults with the same part never overlap. One with no part overlaps with none. */
  part?: string;
  /** Brings it about, keeps it for a time, and undoes it. It leaves any recovery to Wakeline. */
  run(forMs: number): Promise<void>;
}

type Harm = (member: Member, forMs: number) => Promise<void>;

const kill: Harm = async (member, forMs) => {
  await member.stop('SIGKILL');
  await sleep(forMs);
  await member.start();
};

const freeze: Harm = async (member, forMs) => {
  member.signal('SIGSTOP');
  await sleep(forMs);
  member.signal('SIGCONT');
};

function cut(to: keyof Member['links'], held: Parameters<Link['restore']>[0]): Harm {
  return async (member, forMs) => {
    for (const link of member.links[to]) link.cut();
    await sleep(forMs);
    for (const link of member.links[to]) link.restore(held);
  };
}

/** Every fault once, for each process that it can hit. */
export function allFaults(cluster: Cluster, log: Log, random: Random): Fault[] {
  const { nodes, postgres, services, workers } = cluster;
  const anyCut = (to: keyof Member['links']): Harm => cut(to, random.pick(['deliver', 'drop'] as const));
  const each = (kind: string, members: Member[], harm: () => Harm): Fault[] =>
    members.map((member) => {
      const [target, run] = [member.name, harm().bind(null, member)];
      return { kind, target, part: nodes.includes(member) ? 'nats' : target, run };
    });
  const onLeader = (kind: string, harm: Harm): Fault => ({
    kind,
    target: 'the leader',
    part: 'nats',
    run: async (forMs) => harm(await leaderOf(cluster, log), forMs),
  });
  const viewers = services.filter(({ links }) => links.postgres.length > 0);
  return [
    ...each('kill a service', services, () => kill),
    ...each('freeze a service', services, () => freeze),
    ...each('cut a service from NATS', services, () => anyCut('nats')),
    ...each('cut a service from Postgres', viewers, () => anyCut('postgres')),
    ...each('kill a worker', workers, () => kill),
    ...each('freeze a worker', workers, () => freeze),
    ...each('cut a worker from NATS', workers, () => anyCut('nats')),
    ...each('kill Postgres', [postgres], () => kill),
    ...each('freeze Postgres', [postgres], () => freeze),
    ...each('kill a NATS node', nodes, () => kill),
    ...each('freeze a NATS node', nodes, () => freeze),
    ...each('cut a NATS node from the others', nodes, () => anyCut('nats')),
    onLeader("kill the stream's leader", kill),
    onLeader("freeze the stream's leader", freeze),
    onLeader(SPLIT, anyCut('nats')),
    {
      kind: 'cut a holder off',
      target: 'exec',
      part: 'holders',
      run: (forMs) => cutHoldersOff(cluster, random, forMs),
    },
    { kind: 'fill the storage', target: 'nats', run: (forMs) => fill(log, forMs) },
    { kind: 'fill the disks', target: 'nats', run: (forMs) => fillDisks(cluster, forMs) },
    { kind: 'roll the NATS nodes', target: 'nats', run: () => rollNodes(nodes, log) },
    { kind: ROLLING, target: 'services', run: () => roll([...services, ...workers]) },
  ];
}

function leaderOf({ nodes }: Cluster, log: Log): Promise<Member> {
  return until(async () => {
    const { cluster } = await log.manager.streams.info(LOG_STREAM);
    return nodes.find(({ name }) => name === cluster?.leader);
  });
}

/** Another stream takes all the room that JetStream may use, and later gives it back. */
async function fill(log: Log, forMs: number): Promise<void> {
  const { streams } = log.manager;
  await until(() => streams.add({ name: BALLAST, subjects: ['ballast'], num_replicas: 3 }));
  const put = (): Promise<boolean> =>
    log.js.publish('ballast', Buffer.alloc(BALLAST_BYTES), { timeout: 5000 }).then(
      () => false,
      (error: Error) => /resource/i.test(error.message),
    );
  const deadline = performance.now() + 120_000;
  while (!(await Promise.all([put(), put(), put(), put()])).includes(true))
    assert(performance.now() < deadline, 'The storage never filled');
  await sleep(forMs);
  await until(() => streams.delete(BALLAST).catch((error: Error) => /not found/.test(error.message)));
}

/** The disks of two nodes fill, and later have room. A node is then restarted only if the shipped probe asks for that. */
async function fillDisks({ smallDisks }: Cluster, forMs: number): Promise<void> {
  for (const { disk } of smallDisks) disk.fill();
  const refusesWrites = ({ node }: NodeDisk): boolean => /no space left/.test(node.runs.at(-1)?.stderr ?? '');
  await until(() => smallDisks.some(refusesWrites));
  await sleep(forMs);
  for (const { disk } of smallDisks) disk.makeRoom();
  for (const { node, disk, monitorPort } of smallDisks) {
    if (!(await isStuck(monitorPort, disk))) continue;
    await node.stop('SIGTERM');
    await node.start();
  }
}

/** As Kubernetes does it: SIGTERM, and the next only when this one is ready again. */
async function roll(services: Member[]): Promise<void> {
  for (const replica of ['1', '2']) {
    const restart = async (member: Member): Promise<void> => {
      assert.equal(await member.stop('SIGTERM'), 0, `${member.name} did not stop cleanly`);
      await member.start();
      await until(() => member.isReady());
    };
    await Promise.all(services.filter(({ name }) => name.endsWith(replica)).map(restart));
    // The balancer's next probe.
    await sleep(500);
  }
}

export async function copiesAreCurrent(log: Log): Promise<boolean> {
  const { cluster } = await log.manager.streams.info(LOG_STREAM);
  return cluster?.replicas?.filter(({ current }) => current).length === 2;
}

async function rollNodes(nodes: Member[], log: Log): Promise<void> {
  for (const node of nodes) {
    await node.stop('SIGTERM');
    await node.start();
    await sleep(1000);
    await until(() => copiesAreCurrent(log));
  }
}
