// The entry point of `npm run test:simulation`. It simulates one seed after another, and exits at the first failure.
// docs/internals/simulation.md gives the method.
import { Command } from 'commander';
import { simulate, type SeedResult } from './simulate.js';
import { Statistics } from './statistics.js';
import { loadWorkloads } from './workload.js';

const DEFAULT_SEEDS = 60;

const options = new Command('npm run test:simulation --')
  .description('Runs the kernel, the kinds and the worker loop under simulated faults')
  .option('--seed <seed>', 'run this one seed')
  .option('--prefix <text>', 'the seeds are this text and a number', 'ci')
  .option('--seeds <count>', 'how many seeds to run', Number, DEFAULT_SEEDS)
  .option('--faults <count>', 'continue until there have been this many faults', Number, 0)
  .parse(process.argv.slice(3), { from: 'user' })
  .opts<{ seed?: string; prefix: string; seeds: number; faults: number }>();

const workloads = await loadWorkloads();
const statistics = new Statistics();
const beganMs = Date.now();
let seedCount = 0;

function* seeds(): Generator<string> {
  if (options.seed !== undefined) {
    yield options.seed;
    return;
  }
  while (seedCount < options.seeds || statistics.faultCount < options.faults) {
    yield `${options.prefix}-${seedCount + 1}`;
  }
}

function fail(seed: string, reason: string): never {
  console.error(`Seed ${seed} failed, after ${statistics.faultCount} faults in ${seedCount} seeds.\n${reason}`);
  console.error(`Repeat it with: npm run test:simulation -- --seed ${seed}`);
  process.exit(1);
}

function describeFailure({ violation, atMs, step }: NonNullable<SeedResult['failure']>): string {
  return `At ${(atMs / 1000).toFixed(3)} s of virtual time, in step ${step}: ${violation.message}`;
}

function formatCounts(counts: Map<string, number>): string {
  return [...counts]
    .sort()
    .map(([name, count]) => `${name} ${count}`)
    .join(', ');
}

for (const seed of seeds()) {
  seedCount++;
  const { logHash, failure } = await simulate(seed, workloads, statistics);
  if (failure) fail(seed, describeFailure(failure));
  // A seed that a failure prints is of use only if it repeats, so the first seed of each run is run twice.
  if (seedCount > 1) continue;
  const repeated = await simulate(seed, workloads, new Statistics());
  if (repeated.logHash !== logHash) {
    fail(seed, 'The seed gave a different log the second time. Some code reads a real clock or real randomness');
  }
}

for (const { name } of workloads.keys()) {
  const hasEvents = [...statistics.events.keys()].some((event) => event.startsWith(`${name} `));
  if (!hasEvents) throw new Error(`The workload of the kind ${name} made no event`);
}

const seconds = Math.round((Date.now() - beganMs) / 1000);
console.log(`Faults: ${formatCounts(statistics.faults)}`);
console.log(`Events: ${formatCounts(statistics.events)}`);
console.log(
  `${seedCount} seeds held in ${seconds} s: ${statistics.faultCount} faults, ${statistics.eventCount} events, ${statistics.steps} steps`,
);
