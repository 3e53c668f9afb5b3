import assert from 'node:assert/strict';
import { LOG_STREAM, type Log } from '@wakeline/log';
import { Client } from '@wakeline/sdk';
import { ADMIN_TOKEN } from '../../support/stack.js';
import { until } from '../../support/until.js';
import type { ClusterProcess } from './cluster-process.js';
import type { Cluster } from './cluster.js';

/** How long Wakeline has to recover by itself, once a fault is undone. */
export const RECOVERY_TIMEOUT_MS = 60_000;
const MIN_PROBE_TIMEOUT_MS = 1000;
const MAX_PROBE_TIMEOUT_MS = 5000;
const LOG_FOLLOWER_COUNT = 2;

/**
 * Waits until the cluster has recovered from a fault: every service is ready, a new command reaches both views through
 * each gateway, and every copy of the log is caught up.
 */
export async function waitForRecovery({ services, workers, proxies, gateways }: Cluster, log: Log): Promise<void> {
  const beganMs = Date.now();
  await until(async () => {
    for (const service of [...services, ...workers, ...proxies]) {
      assert(await service.isReady(), `${service.name} is not ready`);
    }
    await Promise.all(gateways.map((gateway) => writeAndReadBack(gateway, Date.now() - beganMs)));
    return areLogCopiesCaughtUp(log);
  }, RECOVERY_TIMEOUT_MS);
}

export async function areLogCopiesCaughtUp(log: Log): Promise<boolean> {
  const { cluster } = await log.manager.streams.info(LOG_STREAM);
  return cluster?.replicas?.filter(({ current }) => current).length === LOG_FOLLOWER_COUNT;
}

async function writeAndReadBack({ name, port }: ClusterProcess, waitedMs: number): Promise<void> {
  const { agents } = new Client({ url: `http://127.0.0.1:${port}`, token: ADMIN_TOKEN, retryMs: 0 });
  // The timeout is short at first, so that a lost probe hardly adds to the measured recovery time. It then grows, so
  // that a machine that is only busy can still pass.
  const timeoutMs = Math.min(MAX_PROBE_TIMEOUT_MS, MIN_PROBE_TIMEOUT_MS + Math.floor(waitedMs / 2));
  const options = { signal: AbortSignal.timeout(timeoutMs) };

  await agents.register(name, { name, version: crypto.randomUUID() }, options);
  await Promise.all([agents.get(name, {}, options), agents.events(name, { limit: 1 }, options)]);
}
