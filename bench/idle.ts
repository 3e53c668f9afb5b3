// A large fleet that is attached and does nothing. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, Client, latestPosition } from '@wakeline/sdk';
import { cleanUp, defer } from '../tests/support/scope.js';
import { eachOf } from './system.js';
import { startGuarded } from './wakeline.js';

const AGENTS = 10_000;
const SECONDS = Number(process.env.SECONDS_IDLE ?? 600);

/** The seconds of CPU that this process's descendants have used, by program. */
function cpuSeconds(): Record<string, number> {
  const rows = execFileSync('ps', ['-eo', 'pid=,ppid=,comm='], { encoding: 'utf8' }).trim().split('\n');
  const [ours, used] = [new Set([String(process.pid)]), {} as Record<string, number>];
  for (const [pid = '', parent = '', name = ''] of rows.map((row) => row.trim().split(/\s+/))) {
    if (!ours.has(parent) || ['ps', 'esbuild', 'sh'].includes(name)) continue;
    ours.add(pid);
    // With its children that have ended, since Postgres's connections come and go.
    const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /, '')
      .split(' ')
      .slice(11, 15);
    used[name] = (used[name] ?? 0) + ticks.reduce((sum, count) => sum + Number(count), 0) / 100;
  }
  return used;
}

assert(process.platform === 'linux', 'This benchmark reads /proc, so it needs Linux');
try {
  const dev = await startGuarded();
  const client = new Client({ url: dev.natsUrl, token: dev.token });
  defer(() => client.close());
  const logger = { info: () => undefined, warn: () => undefined, error: () => undefined };
  const agents = Array.from(
    { length: AGENTS },
    (_, nth) => new Agent({ id: `idle-${nth}`, name: 'idle', version: '1', logger }),
  );
  await eachOf(agents, (agent) => agent.attach({ client }).then(() => agent.start()), 128);
  await sleep(10_000);

  const [before, position] = [cpuSeconds(), await latestPosition(dev.admin)];
  await sleep(SECONDS * 1000);
  const cores = Object.entries(cpuSeconds()).map(
    ([name, seconds]) => [name, (seconds - (before[name] ?? 0)) / SECONDS] as const,
  );
  console.table({
    seconds: SECONDS,
    'agents still running': agents.filter(({ state }) => state === 'running').length,
    'events added': (await latestPosition(dev.admin)) - position,
    ...Object.fromEntries(cores.map(([name, share]) => [`cores for ${name}`, Number(share.toFixed(2))])),
  });
} finally {
  await cleanUp();
}
// Their heartbeats would go on.
process.exit();
