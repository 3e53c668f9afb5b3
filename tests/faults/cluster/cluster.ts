import { hash, randomBytes } from 'node:crypto';
import { BillingProvider } from '../../support/billing/provider.js';
import { Child, CLI } from '../../support/child.js';
import { freePort } from '../../support/ports.js';
import { initPostgres, POSTGRES_READY } from '../../support/postgres.js';
import { defer } from '../../support/scope.js';
import { GUARDED } from '../../support/stack.js';
import type { Execution, ModelCall, StepCall, Succession } from '../history.js';
import { bundleWorkflowWorker } from './bundle-workflow-worker.js';
import { Link } from './link.js';
import { Repository } from './repository.js';
import { ClusterProcess } from './cluster-process.js';
import { LoadBalancer } from './load-balancer.js';
import { startMockModel } from './mock-model.js';
import { createNatsNodes, type NodeDisk } from './nats-nodes.js';
import { createSkills } from './skills.js';

const SERVICES = ['lifecycle', 'registry', 'persistence', 'gateway'];
const SERVICES_WITH_VIEWS = ['registry', 'persistence'];
export const REPLICA_NUMBERS = [1, 2];
const DRAIN_MS = 1000;
const WORKER_TOKEN = randomBytes(24).toString('hex');
/**
 * The TTL is short so that brief faults cause takeovers too. The grace is short so that a restart has turns to release.
 */
const WORKER_ENV = { WAKELINE_TOKEN: WORKER_TOKEN, WAKELINE_TURN_TTL_MS: '2000', WAKELINE_TURN_GRACE_MS: '200' };

/** The real processes that the fault suite injects its faults into, and the records that are kept outside the log. */
export interface Cluster {
  natsNodes: ClusterProcess[];
  postgres: ClusterProcess;
  services: ClusterProcess[];
  /** The gateways, which are also in `services`. */
  gateways: ClusterProcess[];
  workers: ClusterProcess[];
  proxies: ClusterProcess[];
  /** The provider behind the proxies, which no fault touches. */
  provider: BillingProvider;
  modelCalls: ModelCall[];
  /** Returns every start of a step's program so far. */
  readExecutions: () => Execution[];
  /** Returns every call of a workflow's step or compensation so far. */
  readStepCalls: () => StepCall[];
  /** The repository of the board that the workers bundle. */
  repository: Repository;
  loadBalancer: LoadBalancer;
  /** One record for each holder that has been cut off so far. */
  successions: Succession[];
  /** The NATS nodes whose disks are small enough to fill. They are a majority. */
  smallDisks: NodeDisk[];
  /** The nodes' own addresses, which no cut link affects. */
  natsUrl: string;
}

/**
 * Starts three NATS nodes, Postgres, and two replicas of each service, of the worker and of the model proxy, all at
 * once. Every write is synced.
 */
export async function startCluster(storeBytes: number): Promise<Cluster> {
  const [{ natsNodes, smallDisks }, { url, start }] = await Promise.all([
    createNatsNodes(storeBytes),
    initPostgres({ fsync: true }),
  ]);
  const postgres = new ClusterProcess('postgres', Number(new URL(url).port), start, POSTGRES_READY);

  const services: ClusterProcess[] = [];
  for (const name of SERVICES) {
    for (const replica of REPLICA_NUMBERS) services.push(await createService(name, replica, natsNodes, postgres));
  }

  const model = await startMockModel();
  const skills = createSkills();
  const workflowWorker = await bundleWorkflowWorker();
  const repository = await Repository.create();
  const workers: ClusterProcess[] = [];
  for (const replica of REPLICA_NUMBERS) {
    const boardEnv = await repository.createWorkerEnv(`worker-${replica}`);
    const env = { ...WORKER_ENV, ...model.env, ...skills.env, ...workflowWorker.env, ...boardEnv };
    workers.push(await createService('worker', replica, natsNodes, postgres, env, workflowWorker.nodeFlags));
  }

  const provider = await BillingProvider.start();
  defer(() => provider.close());
  const proxies: ClusterProcess[] = [];
  for (const replica of REPLICA_NUMBERS) {
    const env = { WAKELINE_TOKEN: WORKER_TOKEN, ...provider.env };
    proxies.push(await createService('proxy', replica, natsNodes, postgres, env));
  }

  await Promise.all([...services, ...workers, ...proxies, postgres, ...natsNodes].map((program) => program.start()));
  const gateways = services.filter(({ name }) => name.startsWith('gateway'));
  return {
    natsNodes,
    postgres,
    services,
    gateways,
    workers,
    proxies,
    provider,
    modelCalls: model.calls,
    readExecutions: skills.readExecutions,
    readStepCalls: workflowWorker.readStepCalls,
    repository,
    natsUrl: natsUrlOf(natsNodes),
    loadBalancer: new LoadBalancer(gateways),
    successions: [],
    smallDisks,
  };
}

export function processesOf({ services, workers, proxies, natsNodes, postgres }: Cluster): ClusterProcess[] {
  return [...services, ...workers, ...proxies, ...natsNodes, postgres];
}

/** Prepares one replica, which reaches NATS and Postgres only through links of its own. */
async function createService(
  name: string,
  replica: number,
  natsNodes: ClusterProcess[],
  postgres: ClusterProcess,
  extraEnv = {},
  nodeFlags: string[] = [],
): Promise<ClusterProcess> {
  const port = await freePort();
  const natsLinks = await Promise.all(natsNodes.map((node) => Link.to(node.port)));
  const postgresLink = SERVICES_WITH_VIEWS.includes(name) ? await Link.to(postgres.port) : undefined;
  const env = {
    ...GUARDED,
    ...extraEnv,
    WAKELINE_WORKER_TOKEN_SHA256: hash('sha256', WORKER_TOKEN),
    WAKELINE_NATS_URL: natsUrlOf(natsLinks),
    WAKELINE_DATABASE_URL: postgresLink ? `postgres://postgres@127.0.0.1:${postgresLink.port}/postgres` : '',
    WAKELINE_LOG_REPLICAS: '3',
    WAKELINE_DRAIN_MS: String(DRAIN_MS),
  };

  const spawn = (): Child => new Child(process.execPath, [...nodeFlags, CLI, 'serve', name, '--port', port], { env });
  const service = new ClusterProcess(`${name}-${replica}`, port, spawn, /listening/);
  service.links.nats.push(...natsLinks);
  if (postgresLink) service.links.postgres.push(postgresLink);
  return service;
}

function natsUrlOf(servers: { port: number }[]): string {
  return servers.map(({ port }) => `nats://127.0.0.1:${port}`).join(',');
}
