import { hash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findOrDownloadNats } from '../../apps/cli/src/dev/nats-binary.js';
import { Child, wakeline } from '../support/child.js';
import { SmallDisk } from '../support/disk.js';
import { freePort } from '../support/ports.js';
import { initPostgres, POSTGRES_READY } from '../support/postgres.js';
import { tempDir } from '../support/scope.js';
import { GUARDED } from '../support/stack.js';
import { Balancer } from './balancer.js';
import type { Execution, ModelCall, Succession } from './history.js';
import { Link } from './cluster/link.js';
import { Member } from './member.js';
import { startModel } from './model.js';
import { Repository } from './cluster/repository.js';
import { makeSkills } from './skills.js';

const SERVICES = ['lifecycle', 'registry', 'persistence', 'gateway'];
const DRAIN_MS = 1000;
const WORKER_TOKEN = randomBytes(24).toString('hex');
/** Its leases are short, so that brief faults cause takeovers too, and a restart has turns to give back. */
const WORKER = { WAKELINE_TOKEN: WORKER_TOKEN, WAKELINE_TURN_TTL_MS: '2000', WAKELINE_TURN_GRACE_MS: '200' };

export interface NodeDisk {
  node: Member;
  disk: SmallDisk;
  monitorPort: number;
}

export interface Cluster {
  nodes: Member[];
  postgres: Member;
  services: Member[];
  gateways: Member[];
  workers: Member[];
  calls: ModelCall[];
  /** Every start of a step's program so far. */
  executions: () => Execution[];
  /** Of the board that the workers bundle. */
  repository: Repository;
  balancer: Balancer;
  /** One for each holder that has been cut off so far. */
  successions: Succession[];
  /** The nodes whose disks are small enough to fill. They are a majority. */
  smallDisks: NodeDisk[];
  /** Straight to the nodes, past every link. */
  natsUrl: string;
}

/** Three NATS nodes, Postgres and two replicas of each service and the worker, all syncing to disk, and all started at once. */
export async function startCluster(storeBytes: number): Promise<Cluster> {
  const [{ nodes, smallDisks }, { url, start }] = await Promise.all([
    makeNodes(storeBytes),
    initPostgres({ fsync: true }),
  ]);
  const postgres = new Member('postgres', Number(new URL(url).port), start, POSTGRES_READY);
  const services: Member[] = [];
  for (const name of SERVICES)
    for (const replica of [1, 2]) services.push(await makeService(name, replica, nodes, postgres));
  const { env, calls } = await startModel();
  const { env: skills, executions } = makeSkills();
  const workers: Member[] = [];
  const repository = await Repository.create();
  for (const replica of [1, 2]) {
    const boards = await repository.createWorkerEnv(`worker-${replica}`);
    workers.push(await makeService('worker', replica, nodes, postgres, { ...WORKER, ...env, ...skills, ...boards }));
  }
  await Promise.all([...services, ...workers, postgres, ...nodes].map((member) => member.start()));
  const natsUrl = nodes.map(({ port }) => `nats://127.0.0.1:${port}`).join(',');
  const gateways = services.filter(({ name }) => name.startsWith('gateway'));
  const balancer = new Balancer(gateways);
  return {
    nodes,
    postgres,
    services,
    gateways,
    workers,
    calls,
    executions,
    repository,
    natsUrl,
    balancer,
    successions: [],
    smallDisks,
  };
}

async function makeNodes(storeBytes: number): Promise<Pick<Cluster, 'nodes' | 'smallDisks'>> {
  const { path } = await findOrDownloadNats(console.error);
  const plans = await Promise.all(
    [1, 2, 3].map(async (number) => {
      const [name, cwd, route] = [`nats-${number}`, tempDir(), await freePort()];
      const spawn = (): Child => new Child(path, ['-c', 'nats.conf'], { cwd });
      const node = new Member(name, await freePort(), spawn, /Server is ready/);
      // Raft's own logs need room beside the store.
      const disk = number < 3 ? await SmallDisk.mount(3 * Math.ceil(storeBytes / 2 ** 20)) : undefined;
      return { cwd, route, node, disk, monitorPort: await freePort() };
    }),
  );
  // Nodes and clients are told of no address but a link's, or they would find a way round a cut.
  const nowhere = `127.0.0.1:${await freePort()}`;
  for (const { cwd, route, node, disk, monitorPort } of plans) {
    const routes: string[] = [];
    for (const other of plans.filter((plan) => plan.node !== node)) {
      const link = await Link.to(other.route);
      for (const end of [node, other.node]) end.links.nats.push(link);
      routes.push(`nats://127.0.0.1:${link.port}`);
    }
    const config = {
      server_name: node.name,
      listen: `127.0.0.1:${node.port}`,
      http: `127.0.0.1:${monitorPort}`,
      // As shipped.
      ping_interval: '3s',
      ping_max: 2,
      jetstream: { store_dir: disk?.dir ?? 'log', sync_interval: 'always', max_file_store: storeBytes },
      cluster: { name: 'faults', listen: `127.0.0.1:${route}`, advertise: nowhere, no_advertise: true, routes },
    };
    writeFileSync(join(cwd, 'nats.conf'), JSON.stringify(config));
  }
  const smallDisks = plans.flatMap(({ node, disk, monitorPort }) => (disk ? [{ node, disk, monitorPort }] : []));
  return { nodes: plans.map(({ node }) => node), smallDisks };
}

async function makeService(
  service: string,
  replica: number,
  nodes: Member[],
  postgres: Member,
  more = {},
): Promise<Member> {
  const port = await freePort();
  const toNats = await Promise.all(nodes.map((node) => Link.to(node.port)));
  const toPostgres = service === 'registry' || service === 'persistence' ? [await Link.to(postgres.port)] : [];
  const env = {
    ...GUARDED,
    ...more,
    WAKELINE_WORKER_TOKEN_SHA256: hash('sha256', WORKER_TOKEN),
    WAKELINE_NATS_URL: toNats.map((link) => `nats://127.0.0.1:${link.port}`).join(','),
    WAKELINE_DATABASE_URL: toPostgres.map((link) => `postgres://postgres@127.0.0.1:${link.port}/postgres`).join(),
    WAKELINE_LOG_REPLICAS: '3',
    WAKELINE_DRAIN_MS: String(DRAIN_MS),
  };
  const member = new Member(
    `${service}-${replica}`,
    port,
    () => wakeline(['serve', service, '--port', port], env),
    /listening/,
  );
  Object.assign(member.links, { nats: toNats, postgres: toPostgres });
  return member;
}
