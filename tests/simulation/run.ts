import { Command } from 'commander';
import { simulate, type Outcome } from './simulate.js';
import { Tally } from './tally.js';
import { loadWorkloads } from './workload.js';

const DEFAULT_SEEDS = 60;

const options = new Command('npm run test:simulation --')
  .description('Runs the kernel, the kinds and the worker loop under simulated faults')
  .option('--seed <seed>', 'run this one seed')
  .option('--prefix <text>', 'the seeds are this text and a number', 'ci')
  .option('--seeds <count>', 'how many seeds to run', Number, DEFAULT_SEEDS)
  .option('--faults <count>', 'go on until there have been this many faults', Number, 0)
  .parse(process.argv.slice(3), { from: 'user' })
  .opts<{ seed?: string; prefix: string; seeds: number; faults: number }>();

const workloads = await loadWorkloads();
const tally = new Tally();
const beganMs = Date.now();
let seedCount = 0;

function* seeds(): Generator<string> {
  if (options.seed !== undefined) return yield options.seed;
  while (seedCount < options.seeds || tally.faultCount < options.faults) yield `${options.prefix}-${seedCount + 1}`;
}

function fail(seed: string, why: string): never {
  console.error(`Seed ${seed} failed, after ${tally.faultCount} faults in ${seedCount} seeds.\n${why}`);
  console.error(`Repeat it with: npm run test:simulation -- --seed ${seed}`);
  process.exit(1);
}

function describeFailure({ violation, atMs, step }: NonNullable<Outcome['failure']>): string {
  return `At ${(atMs / 1000).toFixed(3)} s of virtual time, in step ${step}: ${violation.message}`;
}

function listCounts(counts: Map<string, number>): string {
  return [...counts]
    .sort()
    .map(([name, count]) => `${name} ${count}`)
    .join(', ');
}

for (const seed of seeds()) {
  seedCount++;
  const { logHash, failure } = await simulate(seed, workloads, tally);
  if (failure) fail(seed, describeFailure(failure));
  // A seed that a failure prints is of use only if it repeats, so the first seed of each run is run twice.
  if (seedCount > 1) continue;
  const repeated = await simulate(seed, workloads, new Tally());
  if (repeated.logHash !== logHash)
    fail(seed, 'It gave another log the second time: some code reads a real clock, or real chance');
}

const idle = [...workloads.keys()].find(
  ({ name }) => ![...tally.events.keys()].some((event) => event.startsWith(`${name} `)),
);
if (idle) throw new Error(`The workload of the kind ${idle.name} made no event`);

const seconds = Math.round((Date.now() - beganMs) / 1000);
console.log(`Faults: ${listCounts(tally.faults)}`);
console.log(`Events: ${listCounts(tally.events)}`);
console.log(
  `${seedCount} seeds held in ${seconds} s: ${tally.faultCount} faults, ${tally.eventCount} events, ${tally.steps} steps`,
);
