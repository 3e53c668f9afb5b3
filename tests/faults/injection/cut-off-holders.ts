import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@wakeline/sdk';
import { wakeline, type Child } from '../../support/child.js';
import type { Random } from '../../support/random.js';
import { tempDir } from '../../support/scope.js';
import { ADMIN_TOKEN } from '../../support/stack.js';
import { until } from '../../support/until.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Succession } from '../history.js';
import type { Link } from '../cluster/link.js';

/** The timeout is long because another fault may keep Wakeline unavailable for part of each wait. */
const WAIT_TIMEOUT_MS = 120_000;
const HOLDER_TTL_MS = 2000;
/** While it runs, the program appends its name (`$1`) and its fence to a file (`$0`) that both copies share. */
const TICKING_PROGRAM = 'while :; do echo "$1 $WAKELINE_FENCE" >> "$0"; sleep 0.05; done';
const TICK_LINE = /^(\w+) (\d+)$/gm;

/** The holder is always on `host-a`. A host is only a name here. */
const SCENARIOS = [
  { name: 'same-host', successorHost: 'host-a', whenCutOff: 'run' },
  { name: 'other-host', successorHost: 'host-b', whenCutOff: 'run' },
  { name: 'frozen', successorHost: 'host-b', whenCutOff: 'freeze' },
] as const;

let injectionCount = 0;

/**
 * The fault that tests whether two copies of an agent's program can ever run at once. In each scenario, it cuts a
 * `wakeline exec` off until its lease has ended, and starts a successor with the same id. What the two copies wrote is
 * added to `cluster.successions`, for the checks.
 */
export async function cutOffHolders(cluster: Cluster, random: Random, durationMs: number): Promise<void> {
  injectionCount++;
  const successions = await Promise.all(
    SCENARIOS.map((scenario) =>
      cutOffHolder(`cut-${injectionCount}-${scenario.name}`, scenario, cluster, random, durationMs),
    ),
  );
  cluster.successions.push(...successions);
}

async function cutOffHolder(
  id: string,
  { successorHost, whenCutOff }: (typeof SCENARIOS)[number],
  { loadBalancer }: Cluster,
  random: Random,
  durationMs: number,
): Promise<Succession> {
  const ticksFile = join(tempDir(), 'ticks');
  const hasRun = (copy: string): boolean => readTicks(ticksFile).some((tick) => tick.copy === copy);
  const [holderLink, healthyLink] = await Promise.all([loadBalancer.openLink(random), loadBalancer.openLink(random)]);
  const admin = new Client({
    url: `http://127.0.0.1:${healthyLink.port}`,
    token: ADMIN_TOKEN,
    retryMs: WAIT_TIMEOUT_MS,
  });
  const startCopy = (copy: string, link: Link, host: string, ...flags: (string | number)[]): Child =>
    wakeline(['exec', '--id', id, ...flags, '--', 'sh', '-c', TICKING_PROGRAM, ticksFile, copy], {
      WAKELINE_URL: `http://127.0.0.1:${link.port}`,
      WAKELINE_TOKEN: ADMIN_TOKEN,
      HOSTNAME: host,
    });

  const holder = startCopy('holder', holderLink, 'host-a', '--ttl-ms', HOLDER_TTL_MS, '--when-cut-off', whenCutOff);
  await until(() => hasRun('holder'), WAIT_TIMEOUT_MS);

  holderLink.cut();
  const successor = startCopy('successor', healthyLink, successorHost, '--wait-ms', 10 * WAIT_TIMEOUT_MS);
  const isSuccessorWaiting = async (): Promise<boolean> => Boolean((await admin.agents.get(id)).lostHolder?.successor);
  await until(() => hasRun('successor') || isSuccessorWaiting(), WAIT_TIMEOUT_MS);
  await sleep(durationMs);

  holderLink.restore(random.pick(['deliver', 'drop'] as const));
  await until(() => holder.process.exitCode !== null, WAIT_TIMEOUT_MS);
  // The holder normally reports that its program has ended. If another fault prevented that report, the suite releases
  // the agent, as an operator would.
  if (holder.stderr.includes('failed to report') && !hasRun('successor')) await admin.agents.release(id);
  await until(() => hasRun('successor'), WAIT_TIMEOUT_MS);

  await successor.kill('SIGTERM');
  await admin.close();
  return { id, ticks: readTicks(ticksFile) };
}

function readTicks(file: string): Succession['ticks'] {
  const lines = readFileSync(file, 'utf8').matchAll(TICK_LINE);
  return [...lines].map(([, copy = '', fence]) => ({ copy, fence: Number(fence) }));
}
