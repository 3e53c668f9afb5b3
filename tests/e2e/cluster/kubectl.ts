import { setTimeout as sleep } from 'node:timers/promises';
import { Child, defer, freePort, until } from '../../support/index.js';
import { output, tempFile } from '../deploy/tools.js';

/** The wait is long, because a cluster may be pulling images, or may be emulated. */
export const WAIT_MS = 30 * 60_000;
export const TIMEOUT = `--timeout=${WAIT_MS}ms`;
const POLL_MS = 2000;

export interface PodStatus {
  name: string;
  restarts: number;
}

interface PodList {
  items: {
    metadata: { name: string; deletionTimestamp?: string };
    status: { containerStatuses?: { restartCount: number }[] };
  }[];
}

/** Runs kubectl in the namespace `wakeline`, and returns what it printed. */
export function kubectl(...args: string[]): Promise<string> {
  return output('kubectl', ['--namespace=wakeline', ...args]);
}

/** Creates Kubernetes objects. */
export async function create(...objects: object[]): Promise<void> {
  const list = { apiVersion: 'v1', kind: 'List', items: objects };
  await output('kubectl', ['create', '-f', tempFile('list.json', JSON.stringify(list))]);
}

/** The pods of one workload, or of all workloads. Pods that are being deleted are left out. */
export async function pods(workload?: string): Promise<PodStatus[]> {
  const selector = workload ? `app.kubernetes.io/name=${workload}` : 'app.kubernetes.io/name';
  const { items } = JSON.parse(await kubectl('get', 'pods', '--selector', selector, '-o', 'json')) as PodList;
  return items
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata, status }) => ({
      name: metadata.name,
      restarts: status.containerStatuses?.[0]?.restartCount ?? 0,
    }));
}

/** Waits until every Deployment and StatefulSet runs its current template, with all its pods ready. */
export async function rolledOut(): Promise<void> {
  const workloads = await kubectl('get', 'statefulsets,deployments', '-o', 'name');
  for (const workload of workloads.trim().split('\n')) await kubectl('rollout', 'status', workload, TIMEOUT);
}

/** Waits for a Job to end, and returns how many of its pods failed and what the last one logged. */
export async function jobResult(name: string): Promise<{ failed: number; log: string }> {
  const conditions = ['get', `job/${name}`, '-o', 'jsonpath={.status.conditions[*].type}'];
  await poll(async () => /Complete|Failed/.test(await kubectl(...conditions)));
  return {
    failed: Number(await kubectl('get', `job/${name}`, '-o', 'jsonpath={.status.failed}')),
    log: await kubectl('logs', `job/${name}`, '--all-containers', '--ignore-errors'),
  };
}

/** Like `until`, but with long pauses that leave the processor to the cluster. */
export function poll<T>(check: () => T | Promise<T>): Promise<NonNullable<T>> {
  return until(() => sleep(POLL_MS).then(check), WAIT_MS);
}

/**
 * Keeps a local port forwarded to the gateway, and returns its URL. `kubectl port-forward` ends with the one pod that
 * it chose, so it is restarted.
 */
export async function forwardGateway(): Promise<string> {
  const port = await freePort();
  let isWanted = true;
  let forward: Child;
  function open(): void {
    forward = new Child('kubectl', ['--namespace=wakeline', 'port-forward', 'service/wakeline', `${port}:7420`]);
    void forward.exited.then(() => setTimeout(reopen, 1000));
  }
  function reopen(): void {
    if (isWanted) open();
  }
  open();
  defer(() => {
    isWanted = false;
    return forward.kill('SIGKILL');
  });
  return `http://127.0.0.1:${port}`;
}
