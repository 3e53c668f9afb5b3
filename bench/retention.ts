// Finishes runs at a steady rate, first with no retention rule and then with one, and prints the use of the disks.
// docs/internals/performance.md gives the method.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@wakeline/sdk';
import { cleanUp } from '../tests/support/scope.js';
import { until } from '../tests/support/until.js';
import { startDurableDev } from './support/servers.js';
import { roundTo } from './support/statistics.js';
import { startTextWorker, TEXT_WORKFLOW } from './support/text-workflow.js';

const RUNS_PER_SECOND = 50;
const STEPS_PER_RUN = 10;
const KEEP = '30s';
const SAMPLE_SECONDS = 30;
const SECONDS_WITHOUT_RULE = 90;
const SECONDS_WITH_RULE = Number(process.env.SECONDS_WITH_RULE ?? 300);
const MIB = 2 ** 20;

const dev = await startDurableDev();
const client = new Client({ url: dev.url });
let startedCount = 0;

/** It catches up after a late start, so that the rate holds on average. */
async function startRunsUntil(signal: AbortSignal): Promise<void> {
  const beganMs = performance.now();
  const input = { workflow: TEXT_WORKFLOW, pool: TEXT_WORKFLOW, input: STEPS_PER_RUN };
  while (!signal.aborted) {
    const dueCount = Math.floor(((performance.now() - beganMs) * RUNS_PER_SECOND) / 1000) - startedCount;
    await Promise.all(Array.from({ length: dueCount }, () => client.runs.start(`run-${startedCount++}`, input)));
    await sleep(100);
  }
}

async function countOverdue(): Promise<number> {
  const { entities } = await client.retentions.preview('run', { keep: KEEP });
  return entities;
}

async function sampleFor(seconds: number, rule: string): Promise<object[]> {
  const rows: object[] = [];
  for (let elapsed = 0; elapsed < seconds; elapsed += SAMPLE_SECONDS) {
    await sleep(SAMPLE_SECONDS * 1000);
    const { stores, views } = await client.storage();
    const folderKib = parseInt(execFileSync('du', ['-sk', dev.data], { encoding: 'utf8' }));
    rows.push({
      rule,
      runs: startedCount,
      olderThanKeep: await countOverdue(),
      logMib: roundTo(1, stores.log / MIB),
      natsFilesMib: roundTo(1, folderKib / 1024),
      viewsMib: roundTo(1, views.reduce((sum, { bytes }) => sum + bytes, 0) / MIB),
    });
  }
  return rows;
}

/** The load goes on meanwhile, so the rule also has to erase what comes of age. */
async function setRuleAndClearBacklog(): Promise<string> {
  const backlog = await countOverdue();
  const beganMs = performance.now();
  await client.retentions.set('run', { keep: KEEP });
  await until(async () => (await countOverdue()) < 4 * RUNS_PER_SECOND, 120_000);
  return `The rule cleared a backlog of ${backlog} runs in ${roundTo(1, (performance.now() - beganMs) / 1000)} s`;
}

try {
  startTextWorker(dev.natsUrl);
  const stopping = new AbortController();
  const load = startRunsUntil(stopping.signal);
  const rowsWithoutRule = await sampleFor(SECONDS_WITHOUT_RULE, 'none');
  const backlogNote = await setRuleAndClearBacklog();
  const rowsWithRule = await sampleFor(SECONDS_WITH_RULE, `keep ${KEEP}`);
  stopping.abort();
  await load;

  console.table([...rowsWithoutRule, ...rowsWithRule]);
  console.log(backlogNote);
} finally {
  await cleanUp();
}
