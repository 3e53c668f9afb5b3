import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOG_STREAM, type Log } from '@wakeline/log';
import { isStuck } from '../../support/disk.js';
import type { Random } from '../../support/random.js';
import { until } from '../../support/until.js';
import type { ClusterProcess } from '../cluster/cluster-process.js';
import { REPLICA_NUMBERS, type Cluster } from '../cluster/cluster.js';
import type { NodeDisk } from '../cluster/nats-nodes.js';
import { areLogCopiesCaughtUp } from '../cluster/recovery.js';
import { cutOffHolders } from './cut-off-holders.js';

export const LEADER_PARTITION = "cut the stream's leader from the others";
export const ROLLING_RESTART = 'roll the services';

const BALLAST_STREAM = 'BALLAST';
const BALLAST_MESSAGE_BYTES = 512 * 1024;
const BALLAST_WRITES_AT_ONCE = 4;
const BALLAST_WRITE_TIMEOUT_MS = 5000;
const FILL_TIMEOUT_MS = 120_000;
/** Long enough for the load balancer's next probe to see that a gateway is back. */
const LOAD_BALANCER_DELAY_MS = 500;
const NODE_REJOIN_DELAY_MS = 1000;

/** One failure that the suite can inject into the cluster. */
export interface Fault {
  /** The name of the fault's row in the report. */
  kind: string;
  target: string;
  /** Two faults may overlap only if they hit different components. A fault with no component always comes alone. */
  component?: string;
  /** Causes the fault, keeps it for the duration, and undoes it. Any recovery is left to Wakeline. */
  inject(durationMs: number): Promise<void>;
}

type ProcessFault = (target: ClusterProcess, durationMs: number) => Promise<void>;

/** Lists every fault that the suite knows, once for each process that the fault can hit. */
export function listFaults(cluster: Cluster, log: Log, random: Random): Fault[] {
  const { natsNodes, postgres, services, workers, proxies } = cluster;
  const servicesWithViews = services.filter(({ links }) => links.postgres.length > 0);

  // `createFault` is called once for each target, so that each cut draws its own ending.
  const onEach = (kind: string, targets: ClusterProcess[], createFault: () => ProcessFault): Fault[] =>
    targets.map((target) => {
      const fault = createFault();
      const component = natsNodes.includes(target) ? 'nats' : target.name;
      return { kind, target: target.name, component, inject: (durationMs) => fault(target, durationMs) };
    });
  const onLeader = (kind: string, fault: ProcessFault): Fault => ({
    kind,
    target: 'the leader',
    component: 'nats',
    inject: async (durationMs) => fault(await findLeader(cluster, log), durationMs),
  });

  return [
    ...onEach('kill a service', services, () => kill),
    ...onEach('freeze a service', services, () => freeze),
    ...onEach('cut a service from NATS', services, () => cutLinksTo('nats', random)),
    ...onEach('cut a service from Postgres', servicesWithViews, () => cutLinksTo('postgres', random)),
    ...onEach('kill a worker', workers, () => kill),
    ...onEach('freeze a worker', workers, () => freeze),
    ...onEach('cut a worker from NATS', workers, () => cutLinksTo('nats', random)),
    ...onEach('kill a proxy', proxies, () => kill),
    ...onEach('freeze a proxy', proxies, () => freeze),
    ...onEach('cut a proxy from NATS', proxies, () => cutLinksTo('nats', random)),
    ...onEach('kill Postgres', [postgres], () => kill),
    ...onEach('freeze Postgres', [postgres], () => freeze),
    ...onEach('kill a NATS node', natsNodes, () => kill),
    ...onEach('freeze a NATS node', natsNodes, () => freeze),
    ...onEach('cut a NATS node from the others', natsNodes, () => cutLinksTo('nats', random)),
    onLeader("kill the stream's leader", kill),
    onLeader("freeze the stream's leader", freeze),
    onLeader(LEADER_PARTITION, cutLinksTo('nats', random)),
    {
      kind: 'cut a holder off',
      target: 'exec',
      component: 'holders',
      inject: (durationMs) => cutOffHolders(cluster, random, durationMs),
    },
    { kind: 'fill the storage', target: 'nats', inject: (durationMs) => fillStorage(log, durationMs) },
    { kind: 'fill the disks', target: 'nats', inject: (durationMs) => fillDisks(cluster, durationMs) },
    { kind: 'roll the NATS nodes', target: 'nats', inject: () => restartNodesInTurn(natsNodes, log) },
    { kind: ROLLING_RESTART, target: 'services', inject: () => restartReplicasInTurn([...services, ...workers]) },
    { kind: 'roll the proxies', target: 'proxies', inject: () => restartReplicasInTurn(proxies) },
  ];
}

async function kill(target: ClusterProcess, durationMs: number): Promise<void> {
  await target.stop('SIGKILL');
  await sleep(durationMs);
  await target.start();
}

async function freeze(target: ClusterProcess, durationMs: number): Promise<void> {
  target.sendSignal('SIGSTOP');
  await sleep(durationMs);
  target.sendSignal('SIGCONT');
}

function cutLinksTo(peer: keyof ClusterProcess['links'], random: Random): ProcessFault {
  const heldBytes = random.pick(['deliver', 'drop'] as const);
  return async (target, durationMs) => {
    for (const link of target.links[peer]) link.cut();
    await sleep(durationMs);
    for (const link of target.links[peer]) link.restore(heldBytes);
  };
}

function findLeader({ natsNodes }: Cluster, log: Log): Promise<ClusterProcess> {
  return until(async () => {
    const { cluster } = await log.manager.streams.info(LOG_STREAM);
    return natsNodes.find(({ name }) => name === cluster?.leader);
  });
}

/** Fills all the room that JetStream may use with a stream of ballast, and later deletes that stream. */
async function fillStorage(log: Log, durationMs: number): Promise<void> {
  const { streams } = log.manager;
  await until(() => streams.add({ name: BALLAST_STREAM, subjects: ['ballast'], num_replicas: 3 }));

  const deadlineMs = performance.now() + FILL_TIMEOUT_MS;
  for (;;) {
    const results = await Promise.all(Array.from({ length: BALLAST_WRITES_AT_ONCE }, () => writeBallast(log)));
    if (results.some(({ isFull }) => isFull)) break;
    assert(performance.now() < deadlineMs, 'The storage never filled');
  }

  await sleep(durationMs);
  // "Not found" means that an earlier attempt deleted the stream, and its answer was lost.
  await until(() => streams.delete(BALLAST_STREAM).catch((error: Error) => /not found/.test(error.message)));
}

function writeBallast(log: Log): Promise<{ isFull: boolean }> {
  return log.js.publish('ballast', Buffer.alloc(BALLAST_MESSAGE_BYTES), { timeout: BALLAST_WRITE_TIMEOUT_MS }).then(
    () => ({ isFull: false }),
    (error: Error) => ({ isFull: /resource/i.test(error.message) }),
  );
}

/**
 * Fills the disks of two nodes, and later frees them. A node is then restarted only if the shipped liveness probe
 * fails.
 */
async function fillDisks({ smallDisks }: Cluster, durationMs: number): Promise<void> {
  const isOutOfSpace = ({ node }: NodeDisk): boolean => /no space left/.test(node.instances.at(-1)?.stderr ?? '');
  for (const { disk } of smallDisks) disk.fill();
  await until(() => smallDisks.some(isOutOfSpace));
  await sleep(durationMs);

  for (const { disk } of smallDisks) disk.makeRoom();
  for (const { node, disk, monitorPort } of smallDisks) {
    if (!(await isStuck(monitorPort, disk))) continue;
    await node.stop('SIGTERM');
    await node.start();
  }
}

/** A rolling restart as Kubernetes does it: the second replicas get SIGTERM only when the first are ready again. */
async function restartReplicasInTurn(services: ClusterProcess[]): Promise<void> {
  for (const number of REPLICA_NUMBERS) {
    const replicas = services.filter(({ name }) => name.endsWith(`-${number}`));
    await Promise.all(replicas.map(stopGracefully));
    // In a cluster each pod has processor time of its own. Here, five cold processes at once would starve each other.
    for (const replica of replicas) await startUntilReady(replica);
    await sleep(LOAD_BALANCER_DELAY_MS);
  }
}

async function stopGracefully(service: ClusterProcess): Promise<void> {
  assert.equal(await service.stop('SIGTERM'), 0, `${service.name} did not stop cleanly`);
}

async function startUntilReady(service: ClusterProcess): Promise<void> {
  await service.start();
  await until(() => service.isReady());
}

async function restartNodesInTurn(nodes: ClusterProcess[], log: Log): Promise<void> {
  for (const node of nodes) {
    await node.stop('SIGTERM');
    await node.start();
    await sleep(NODE_REJOIN_DELAY_MS);
    await until(() => areLogCopiesCaughtUp(log));
  }
}
