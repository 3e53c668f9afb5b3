// Measures the time that Wakeline adds to each step of a run. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Client } from '@wakeline/sdk';
import { Worker } from '../apps/worker/src/package.js';
import { cleanUp } from '../tests/support/scope.js';
import { until } from '../tests/support/until.js';
import { startDurableDev } from './support/servers.js';
import { percentilesOf, roundTo } from './support/statistics.js';

/** How many steps each measurement takes in all, however they are divided into runs. */
const FUNCTION_STEP_COUNT = 3000;
const PROGRAM_STEP_COUNT = 500;
const WARM_UP_STEPS_PER_RUN = 100;
/** Both skills do next to nothing, so that what is measured is the overhead. */
const SKILLS = { next: (count: number) => count + 1, program: { command: ['true'] } };

type Skill = keyof typeof SKILLS;

const dev = await startDurableDev();
const client = new Client({ url: dev.natsUrl });
let poolCount = 0;

/** Measures the time from each step's beginning to the next step's, and the time that a run takes besides its steps. */
async function measureSteps(url: string, skill: Skill, stepsPerRun: number, totalSteps: number): Promise<object> {
  poolCount++;
  const pool = `pool-${poolCount}`;
  let stepStartsMs: number[] = [];
  let onLastStep = (): void => undefined;
  function onStepStart(): void {
    stepStartsMs.push(performance.now());
    if (stepStartsMs.length === stepsPerRun) onLastStep();
  }
  const logger = { info: () => undefined, warn: console.error, error: console.error };
  const worker = new Worker({ url, pool, logger, skills: SKILLS, hooks: { before: onStepStart } });
  await publishChain(pool, skill, stepsPerRun);

  const stepTimesMs: number[] = [];
  const restOfRunTimesMs: number[] = [];
  for (let round = 0; round < totalSteps / stepsPerRun; round++) {
    const id = `${pool}-${round}`;
    stepStartsMs = [];
    // Polling for the run's end begins only at the last step, so that the queries don't slow the steps down.
    const lastStepBegun = new Promise<void>((resolve) => {
      onLastStep = resolve;
    });
    await Promise.all([lastStepBegun, client.runs.start(id, { blueprint: pool, pool })]);
    const runMs = await waitForSuccess(id);
    if (skill === 'next') assert.equal(await readLastOutput(id), String(stepsPerRun));

    const gapsMs = stepStartsMs.slice(1).map((startMs, index) => startMs - (stepStartsMs[index] ?? 0));
    stepTimesMs.push(...gapsMs);
    restOfRunTimesMs.push(runMs - stepsPerRun * meanOf(gapsMs));
  }

  await worker.stop();
  return {
    meanMs: meanOf(stepTimesMs),
    ...percentilesOf(stepTimesMs),
    restOfRunMs: Math.round(meanOf(restOfRunTimesMs)),
  };
}

/** Publishes a blueprint in which each step takes the output of the step before it. */
async function publishChain(id: string, skill: Skill, length: number): Promise<void> {
  const steps = Array.from({ length }, (_, index) => ({
    id: `s${index}`,
    skill,
    input: index === 0 ? 0 : `\${{ steps.s${index - 1}.output }}`,
  }));
  await client.blueprints.publish(id, { definition: { id, goal: 'Count', steps } });
}

/** Returns how many milliseconds the run took. */
async function waitForSuccess(id: string): Promise<number> {
  const { outcome, startedAt, endedAt } = await until(async () => {
    const run = await client.runs.get(id);
    return run.outcome ? run : undefined;
  });
  assert.equal(outcome, 'succeeded');
  return Date.parse(endedAt ?? '') - Date.parse(startedAt);
}

async function readLastOutput(id: string): Promise<unknown> {
  const { items } = await client.runs.trace(id, { newestFirst: true, limit: 1 });
  return items[0]?.output;
}

/** The baseline for steps that run a program. */
async function measureProgramAlone(): Promise<object> {
  const timesMs: number[] = [];
  for (let round = 0; round < PROGRAM_STEP_COUNT; round++) {
    const beganMs = performance.now();
    await promisify(execFile)('true');
    timesMs.push(performance.now() - beganMs);
  }
  return { meanMs: meanOf(timesMs), ...percentilesOf(timesMs) };
}

function meanOf(timesMs: number[]): number {
  return roundTo(2, timesMs.reduce((sum, ms) => sum + ms) / timesMs.length);
}

try {
  const rows: Record<string, object> = {};
  for (const [transport, url] of Object.entries({ NATS: dev.natsUrl, HTTP: dev.url })) {
    await measureSteps(url, 'next', WARM_UP_STEPS_PER_RUN, FUNCTION_STEP_COUNT);
    for (const stepsPerRun of [10, 1000]) {
      rows[`${stepsPerRun} steps, over ${transport}`] = await measureSteps(
        url,
        'next',
        stepsPerRun,
        FUNCTION_STEP_COUNT,
      );
    }
  }
  rows['a program at each step, over NATS'] = await measureSteps(
    dev.natsUrl,
    'program',
    PROGRAM_STEP_COUNT,
    PROGRAM_STEP_COUNT,
  );
  rows['that program, with no Wakeline'] = await measureProgramAlone();
  console.table(rows);
} finally {
  await client.close();
  await cleanUp();
}
