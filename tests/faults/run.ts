// The entry point of `npm run test:faults`. It starts a real cluster, runs the suite on it, and keeps the evidence of a
// failure. docs/internals/faults.md gives the method.
import { Command } from 'commander';
import { wholeNumber } from '../../apps/cli/src/flags.js';
import { cleanUp } from '../support/scope.js';
import { startCluster, type Cluster } from './cluster/cluster.js';
import { EVIDENCE_DIR, saveProcessLogs } from './evidence.js';
import { runSuite, type SuiteOptions } from './suite.js';

const SHORT_RUN_COMMANDS = 1000;
const MIB = 2 ** 20;

const options = new Command('npm run test:faults --')
  .option('--short', 'Each kind of fault once, as in CI')
  .option('--seed <text>', 'Fixes the faults, their order and their lengths', String(Date.now()))
  .option('--faults <count>', 'How many faults', wholeNumber(1, 2000), 200)
  .option('--commands <count>', 'How many acknowledged commands, at least', wholeNumber(1, 300_000), 100_000)
  .option('--lasting <ms>', 'Make each fault last this long', wholeNumber(0, 60_000))
  .option('--only <text>', 'Only faults with this in their name')
  .parse(process.argv.slice(3), { from: 'user' })
  .opts<SuiteOptions>();
if (options.short) options.commands = SHORT_RUN_COMMANDS;

// The store has room for the log at any pace that the clients can reach, and is small enough for a fault to fill in
// seconds.
const storeMib = options.short ? 64 : Math.ceil(128 + 2 * options.faults + options.commands / 1000);

console.log(`Seed ${options.seed}`);
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => void cleanUp().finally(() => process.exit(1)));
}

let cluster: Cluster | undefined;
let hasPassed = false;
try {
  cluster = await startCluster(storeMib * MIB);
  hasPassed = await runSuite(cluster, options);
} catch (error) {
  console.error(error);
}

if (cluster && !hasPassed) saveProcessLogs(cluster);
console.log(hasPassed ? 'Passed' : `Failed, with seed ${options.seed}. The evidence is in ${EVIDENCE_DIR}`);
await cleanUp();
process.exit(hasPassed ? 0 : 1);
