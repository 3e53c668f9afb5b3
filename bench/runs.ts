// What Wakeline adds to each step of a run. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Worker } from '../apps/worker/src/package.js';
import { Client } from '@wakeline/sdk';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp } from '../tests/support/scope.js';
import { startDev } from '../tests/support/stack.js';
import { until } from '../tests/support/until.js';
import { spread } from './spread.js';

const STEPS_IN_ALL = 3000;
const PROGRAM_STEPS = 500;

const mean = (times: number[]): number => Number((times.reduce((sum, ms) => sum + ms) / times.length).toFixed(2));
const dev = await startDev({ env: { WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) } });
assert(!dev.child.stderr.includes('can lose acknowledged events'), 'This nats-server does not sync each write');
const client = new Client({ url: dev.natsUrl });
let made = 0;

/** The time from each step's beginning to the next one's, and what each run takes besides. */
async function measure(url: string, skill: string, steps: number, inAll: number): Promise<Record<string, number>> {
  const pool = `pool-${++made}`;
  let begun: number[] = [];
  let last = (): void => undefined;
  const worker = new Worker({
    ...{ url, pool, logger: { info: () => undefined, warn: console.error, error: console.error } },
    skills: { next: (before: number) => before + 1, program: { command: ['true'] } },
    hooks: { before: () => begun.push(performance.now()) === steps && last() },
  });
  const chain = Array.from({ length: steps }, (_, at) => ({
    id: `s${at}`,
    skill,
    input: at ? `\${{ steps.s${at - 1}.output }}` : 0,
  }));
  await client.blueprints.publish(pool, { definition: { id: pool, goal: 'Count', steps: chain } });
  const [gaps, rests] = [[] as number[], [] as number[]];
  for (let round = 0; round < inAll / steps; round++, begun = []) {
    const id = `${pool}-${round}`;
    await Promise.all([
      new Promise<void>((resolve) => (last = resolve)),
      client.runs.start(id, { blueprint: pool, pool }),
    ]);
    const { outcome, startedAt, endedAt } = await until(() =>
      client.runs.get(id).then((run) => (run.outcome ? run : undefined)),
    );
    assert.equal(outcome, 'succeeded');
    if (skill === 'next')
      assert.equal((await client.runs.trace(id, { newestFirst: true, limit: 1 })).items[0]?.output, String(steps));
    const own = begun.slice(1).map((ms, at) => ms - (begun[at] ?? 0));
    gaps.push(...own);
    rests.push(Date.parse(endedAt ?? '') - Date.parse(startedAt) - steps * mean(own));
  }
  await worker.stop();
  return { meanMs: mean(gaps), ...spread(gaps), restOfRunMs: Math.round(mean(rests)) };
}

async function bareProgram(): Promise<Record<string, number>> {
  const times: number[] = [];
  for (let round = 0; round < PROGRAM_STEPS; round++) {
    const beganMs = performance.now();
    await promisify(execFile)('true');
    times.push(performance.now() - beganMs);
  }
  return { meanMs: mean(times), ...spread(times) };
}

try {
  const rows: Record<string, object> = {};
  for (const [way, url] of Object.entries({ NATS: dev.natsUrl, HTTP: dev.url })) {
    await measure(url, 'next', 100, STEPS_IN_ALL);
    for (const steps of [10, 1000])
      rows[`${steps} steps, over ${way}`] = await measure(url, 'next', steps, STEPS_IN_ALL);
  }
  rows['a program at each step, over NATS'] = await measure(dev.natsUrl, 'program', PROGRAM_STEPS, PROGRAM_STEPS);
  rows['that program, with no Wakeline'] = await bareProgram();
  console.table(rows);
} finally {
  await client.close();
  await cleanUp();
}
