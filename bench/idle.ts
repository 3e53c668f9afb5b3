// Measures the CPU that Wakeline uses for a large fleet that is attached and only sends heartbeats.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, Client, latestPosition } from '@wakeline/sdk';
import { cleanUp, defer } from '../tests/support/scope.js';
import { startSecuredDev } from './support/servers.js';
import { roundTo } from './support/statistics.js';
import { forEachConcurrently } from './support/system.js';

const AGENT_COUNT = 10_000;
const ATTACHES_AT_ONCE = 128;
const SETTLE_MS = 10_000;
const SECONDS_IDLE = Number(process.env.SECONDS_IDLE ?? 600);
const IGNORED_PROGRAMS = ['ps', 'esbuild', 'sh'];
const CLOCK_TICKS_PER_SECOND = 100;
/** The beginning of /proc/PID/stat: the process id, and the program's name in parentheses. */
const PID_AND_NAME = /^.*\) /;

/** The seconds of CPU that this process's descendants have used, by program. */
function cpuSecondsByProgram(): Record<string, number> {
  const rows = execFileSync('ps', ['-eo', 'pid=,ppid=,comm='], { encoding: 'utf8' }).trim().split('\n');
  const ownPids = new Set([String(process.pid)]);
  const seconds: Record<string, number> = {};

  for (const row of rows) {
    const [pid = '', parentPid = '', program = ''] = row.trim().split(/\s+/);
    if (!ownPids.has(parentPid) || IGNORED_PROGRAMS.includes(program)) continue;
    ownPids.add(pid);
    seconds[program] = (seconds[program] ?? 0) + cpuSecondsOf(pid);
  }
  return seconds;
}

/** This includes the process's children that have exited, since Postgres's connections come and go. */
function cpuSecondsOf(pid: string): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').replace(PID_AND_NAME, '').split(' ');
  // These fields are utime, stime, cutime and cstime.
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return ticks / CLOCK_TICKS_PER_SECOND;
}

assert(process.platform === 'linux', 'This benchmark reads /proc, so it needs Linux');
try {
  const dev = await startSecuredDev();
  const client = new Client({ url: dev.natsUrl, token: dev.token });
  defer(() => client.close());

  const logger = { info: () => undefined, warn: () => undefined, error: () => undefined };
  const agents = Array.from(
    { length: AGENT_COUNT },
    (_, index) => new Agent({ id: `idle-${index}`, name: 'idle', version: '1', logger }),
  );
  await forEachConcurrently(agents, (agent) => agent.attach({ client }).then(() => agent.start()), ATTACHES_AT_ONCE);
  await sleep(SETTLE_MS);

  const cpuBefore = cpuSecondsByProgram();
  const positionBefore = await latestPosition(dev.admin);
  await sleep(SECONDS_IDLE * 1000);
  const cpuAfter = cpuSecondsByProgram();

  const table: Record<string, number> = {
    seconds: SECONDS_IDLE,
    'agents still running': agents.filter(({ state }) => state === 'running').length,
    'events added': (await latestPosition(dev.admin)) - positionBefore,
  };
  for (const [program, seconds] of Object.entries(cpuAfter)) {
    const usedSeconds = seconds - (cpuBefore[program] ?? 0);
    table[`cores for ${program}`] = roundTo(2, usedSeconds / SECONDS_IDLE);
  }
  console.table(table);
} finally {
  await cleanUp();
}
// The agents' heartbeats would keep the process alive.
process.exit();
