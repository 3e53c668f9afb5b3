import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@wakeline/sdk';
import { wakeline, type Child } from '../support/child.js';
import { tempDir } from '../support/scope.js';
import { ADMIN_TOKEN } from '../support/stack.js';
import { until } from '../support/until.js';
import type { Cluster } from './cluster.js';
import type { Succession } from './history.js';
import { Link } from './cluster/link.js';
import type { Random } from '../support/random.js';

/** Another fault may keep Wakeline away for part of each wait. */
const STEP_TIMEOUT_MS = 120_000;
const TTL_MS = 2000;
/** While it runs, it appends its name and its fencing number to a file that both copies share. */
const PROGRAM = 'while :; do echo "$1 $WAKELINE_FENCE" >> "$0"; sleep 0.05; done';

const CASES = [
  { name: 'same-host', successorHost: 'host-a', whenCutOff: 'run' },
  { name: 'other-host', successorHost: 'host-b', whenCutOff: 'run' },
  { name: 'frozen', successorHost: 'host-b', whenCutOff: 'freeze' },
] as const;

let cuts = 0;

/** For each case at once: cuts a `wakeline exec` off until its lease has ended, and starts another with its id. */
export async function cutHoldersOff(cluster: Cluster, random: Random, forMs: number): Promise<void> {
  cuts++;
  const successions = await Promise.all(
    CASES.map((one) => cutOff(`cut-${cuts}-${one.name}`, one, cluster, random, forMs)),
  );
  cluster.successions.push(...successions);
}

async function cutOff(
  id: string,
  { successorHost, whenCutOff }: (typeof CASES)[number],
  cluster: Cluster,
  random: Random,
  forMs: number,
): Promise<Succession> {
  const file = join(tempDir(), 'ticks');
  const ticks = (): Succession['ticks'] =>
    [...readFileSync(file, 'utf8').matchAll(/^(\w+) (\d+)$/gm)].map(([, copy = '', fence]) => ({
      copy,
      fence: Number(fence),
    }));
  const hasRun = (copy: string): boolean => ticks().some((tick) => tick.copy === copy);
  const toGateway = (): Promise<Link> => Link.to(() => cluster.balancer.pick(random));
  const [holdersLink, soundLink] = await Promise.all([toGateway(), toGateway()]);
  const admin = new Client({ url: `http://127.0.0.1:${soundLink.port}`, token: ADMIN_TOKEN, retryMs: STEP_TIMEOUT_MS });
  const exec = (copy: string, link: Link, host: string, ...flags: (string | number)[]): Child =>
    wakeline(['exec', '--id', id, ...flags, '--', 'sh', '-c', PROGRAM, file, copy], {
      WAKELINE_URL: `http://127.0.0.1:${link.port}`,
      WAKELINE_TOKEN: ADMIN_TOKEN,
      HOSTNAME: host,
    });

  const holder = exec('holder', holdersLink, 'host-a', '--ttl-ms', TTL_MS, '--when-cut-off', whenCutOff);
  await until(() => hasRun('holder'), STEP_TIMEOUT_MS);
  holdersLink.cut();
  const successor = exec('successor', soundLink, successorHost, '--wait-ms', 10 * STEP_TIMEOUT_MS);
  await until(async () => hasRun('successor') || (await admin.agents.get(id)).lostHolder?.successor, STEP_TIMEOUT_MS);
  await sleep(forMs);

  holdersLink.restore(random.pick(['deliver', 'drop'] as const));
  await until(() => holder.process.exitCode !== null, STEP_TIMEOUT_MS);
  // The holder reports that its program has ended. If another fault has kept it from that, an operator says so.
  if (holder.stderr.includes('failed to report') && !hasRun('successor')) await admin.agents.release(id);
  await until(() => hasRun('successor'), STEP_TIMEOUT_MS);
  await successor.kill('SIGTERM');
  await admin.close();
  return { id, ticks: ticks() };
}
