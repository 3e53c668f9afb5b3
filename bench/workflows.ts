// Measures what a long history costs a workflow, and what many sleeping runs cost Wakeline and a worker.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Client } from '@wakeline/sdk';
import { Worker, workflow } from '../apps/worker/src/package.js';
import { cleanUp, defer } from '../tests/support/scope.js';
import { until } from '../tests/support/until.js';
import { measureCores } from './support/cpu-use.js';
import { startDurableDev } from './support/servers.js';
import { medianOf, roundTo } from './support/statistics.js';
import { forEachConcurrently } from './support/system.js';

const STEP_COUNT = 10_000;
/** The time of a step is the median of this many steps around it. */
const STEPS_PER_SAMPLE = 20;
const SLEEPER_COUNT = Number(process.env.SLEEPERS ?? 100_000);
const RUNS_AT_ONCE = 128;
const WAKE_UP_COUNT = 20;
const SECONDS_IDLE = 20;
const SETTLE_MS = 5000;
const RUN_TIMEOUT_MS = 300_000;

const stepStartsMs: number[] = [];
const long = workflow('long', async (run) => {
  stepStartsMs.length = 0;
  for (let index = 0; index <= STEP_COUNT; index++) {
    await run.step(`s${index}`, () => stepStartsMs.push(performance.now()));
  }
});

/** By run id, what to call once a worker has taken that run. */
const startListeners = new Map<string, () => void>();
const sleeper = workflow('sleeper', async (run, durationMs: number) => {
  startListeners.get(run.id)?.();
  await run.sleep('nap', durationMs);
  return run.step('wake', () => Date.now());
});

const dev = await startDurableDev();
const client = new Client({ url: dev.natsUrl });
const logger = { info: () => undefined, warn: console.error, error: console.error };
const worker = new Worker({
  url: dev.natsUrl,
  pool: 'bench',
  logger,
  maxRuns: RUNS_AT_ONCE,
  workflows: [long, sleeper],
});
defer(() => client.close());
defer(() => worker.stop());

async function outputOf(id: string): Promise<unknown> {
  const { outcome, output } = await until(
    () => client.runs.get(id).then((run) => (run.outcome ? run : undefined)),
    RUN_TIMEOUT_MS,
  );
  assert.equal(outcome, 'succeeded');
  return output;
}

/** The first run only warms the code up, which would otherwise make the early steps look slow. */
async function measureLongRun(): Promise<object> {
  for (const id of ['warm-up', 'measured']) {
    stepStartsMs.length = 0;
    await client.runs.start(id, { workflow: long.name, pool: 'bench' });
    await until(() => stepStartsMs.length > STEP_COUNT, RUN_TIMEOUT_MS);
    await outputOf(id);
  }
  const stepTimesMs = stepStartsMs.slice(1).map((startMs, index) => startMs - (stepStartsMs[index] ?? 0));
  return {
    'step 10, ms': roundTo(2, medianOf(stepTimesMs.slice(0, STEPS_PER_SAMPLE))),
    'step 10,000, ms': roundTo(2, medianOf(stepTimesMs.slice(-STEPS_PER_SAMPLE))),
  };
}

/** Each start waits until the worker has taken its run, so that no queue builds up. */
async function startSleepers(): Promise<void> {
  const ids = Array.from({ length: SLEEPER_COUNT }, (_, index) => `sleeper-${index}`);
  async function startSleeper(id: string): Promise<void> {
    const begun = new Promise<void>((resolve) => startListeners.set(id, resolve));
    await Promise.all([begun, client.runs.start(id, { workflow: sleeper.name, pool: 'bench', input: 86_400_000 })]);
    startListeners.delete(id);
  }
  await forEachConcurrently(ids, startSleeper, RUNS_AT_ONCE);
  await until(() => worker.status().runs === 0);

  const asleep = await until(
    () => dev.api.metric('wakeline_runs{state="waiting"}').then((count) => count >= SLEEPER_COUNT && count),
    RUN_TIMEOUT_MS,
  );
  assert.equal(asleep, SLEEPER_COUNT);
}

/** The time from when a sleep is due until the next step runs. The sleeps end at different points between two sweeps. */
async function measureWakeUps(prefix: string): Promise<number[]> {
  const indexes = Array.from({ length: WAKE_UP_COUNT }, (_, index) => index);
  const delaysMs: number[] = [];
  await forEachConcurrently(
    indexes,
    async (index) => {
      const id = `${prefix}-${index}`;
      await client.runs.start(id, { workflow: sleeper.name, pool: 'bench', input: 2000 + 137 * index });
      const dueAt = await until(async () => (await client.runs.get(id)).waits[0]?.until);
      await sleep(Date.parse(dueAt) + 1000 - Date.now());
      delaysMs.push(Number(await outputOf(id)) - Date.parse(dueAt));
    },
    WAKE_UP_COUNT,
  );
  return delaysMs;
}

/** The worker runs in this process. */
function workerHeapMib(): number {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
  return roundTo(1, process.memoryUsage().heapUsed / 2 ** 20);
}

async function measureAtRest(prefix: string): Promise<object> {
  const delaysMs = await measureWakeUps(prefix);
  await sleep(SETTLE_MS);
  return {
    ...(await measureCores(SECONDS_IDLE)),
    "worker's heap, MiB": workerHeapMib(),
    'wake-up, median ms': medianOf(delaysMs),
    'wake-up, most ms': Math.max(...delaysMs),
  };
}

assert(process.platform === 'linux', 'This benchmark reads /proc, so it needs Linux');
try {
  console.table(await measureLongRun());
  const withNone = await measureAtRest('before');
  await startSleepers();
  console.table({ 'no sleeping runs': withNone, [`${SLEEPER_COUNT} sleeping runs`]: await measureAtRest('after') });
} finally {
  await cleanUp();
}
