// The fault suite. docs/internals/faults.md gives its method.
import { mkdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@wakeline/domain';
import { connectLog, type Log } from '@wakeline/log';
import { Client } from '@wakeline/sdk';
import { Command } from 'commander';
import { wholeNumber } from '../../apps/cli/src/flags.js';
import { cleanUp, defer } from '../support/scope.js';
import { ADMIN_TOKEN } from '../support/stack.js';
import { until } from '../support/until.js';
import { boardTotals, checkBoard } from './check-boards.js';
import { checkRuns, runTotals } from './check-runs.js';
import { checkSuccessions } from './check-successions.js';
import { checkTalks, talkTotals } from './check-talks.js';
import { check } from './check.js';
import { Clients } from './clients.js';
import { startCluster, type Cluster } from './cluster.js';
import { Coders } from './coders.js';
import { ROLLING } from './faults.js';
import type { Violation } from './history.js';
import { startHolders } from './holders.js';
import { checkAtRest, readLog, recovered, RECOVERY_MS } from './observe.js';
import { plan, type PlanOptions } from './plan.js';
import { Random } from '../support/random.js';
import { printRounds, printViolations, seconds, type Round } from './report.js';
import { Starters } from './starters.js';
import { Talkers } from './talks.js';

const CALM_MS = 1000;
const CONDITION = 'Nats-Expected-Last-Subject-Sequence';
const EVIDENCE = '.wakeline/faults';

const options = new Command('npm run test:faults --')
  .option('--short', 'Each kind of fault once, as in CI')
  .option('--seed <text>', 'It fixes the faults, their order and their lengths', String(Date.now()))
  .option('--faults <count>', 'How many faults', wholeNumber(1, 2000), 200)
  .option('--commands <count>', 'How many acknowledged commands, at least', wholeNumber(1, 300_000), 100_000)
  .option('--lasting <ms>', 'Make each fault last this long', wholeNumber(0, 60_000))
  .option('--only <text>', 'Only faults with this in their name')
  .parse(process.argv.slice(3), { from: 'user' })
  .opts<PlanOptions & { commands: number }>();
const commands = options.short ? 1000 : options.commands;

/** A checker that can't fail proves nothing. With the append's condition struck out on the wire, this one must. */
async function sabotage(cluster: Cluster, log: Log, token: string): Promise<Violation[]> {
  const tamper = (bytes: Buffer): void => {
    for (let at; (at = bytes.indexOf(CONDITION)) >= 0;) bytes.write('Void', at);
  };
  for (const link of cluster.services.flatMap(({ links }) => links.nats)) link.tamper = tamper;
  const clients = new Clients(cluster, token, 'sabotage', options.seed);
  await until(() => clients.operations.length >= 600, RECOVERY_MS);
  await clients.stop();
  const stored = (await readLog(log)).filter(({ event }) => event.source.includes('/sabotage-'));
  return check(clients.operations, stored);
}

async function run(cluster: Cluster): Promise<boolean> {
  const log = await connectLog(cluster.natsUrl);
  defer(() => log.nats.close());
  await recovered(cluster, log);
  const admin = new Client({ url: `http://127.0.0.1:${cluster.gateways[0]?.port}`, token: ADMIN_TOKEN });
  const token = (await admin.tokens.create('clients', { role: 'operator' })).token ?? '';
  const [streamed, streaming] = [[] as number[], new AbortController()];
  const stream = (async (): Promise<void> => {
    for await (const { position } of admin.follow({ after: 0 }, streaming)) streamed.push(position);
  })().catch(messageOf);

  const detachHolders = await startHolders(cluster, token, new Random(`${options.seed} holders`));
  const clients = new Clients(cluster, token, 'agent', options.seed);
  const talkers = await Talkers.start(cluster, token, options.seed);
  const starters = await Starters.start(cluster, token, options.seed);
  const coders = await Coders.start(cluster, token, options.seed);
  const [rounds, violations] = [[] as Round[], [] as Violation[]];
  let rolled = 0;
  for (const round of plan(cluster, log, options)) {
    const kinds = round.map(({ fault }) => fault.kind);
    await sleep(CALM_MS);
    // A request that an earlier fault has lost is no failure of the restart's.
    if (kinds.includes(ROLLING)) await clients.settled();
    const [beganMs, attempts] = [Date.now(), clients.attempts];
    await Promise.all(round.map(({ fault, forMs }) => fault.run(forMs)));
    const undoneMs = Date.now();
    await recovered(cluster, log);
    rounds.push({ kinds, beganMs, undoneMs, recoveredMs: Date.now() });
    const names = round.map(({ fault, forMs }) => `${fault.kind} (${fault.target}, ${seconds(forMs)} s)`);
    console.log(
      `${names.join(' and ')}: recovered in ${seconds(Date.now() - undoneMs)} s; ${clients.acknowledged} acknowledged`,
    );
    if (!kinds.includes(ROLLING)) continue;
    await clients.settled();
    rolled += clients.attempts - attempts;
    for (const { error } of clients.failures.filter((failure) => failure.beganMs >= beganMs))
      violations.push({ rule: 'a rolling restart failed a request', detail: error });
  }
  await until(() => clients.acknowledged >= commands, 100 * commands);
  const [unanswered, unended, unlanded] = await Promise.all([
    talkers.stop(),
    starters.stop(),
    coders.stop(),
    clients.stop(),
  ]);

  violations.push(
    ...unanswered,
    ...unended,
    ...unlanded,
    ...clients.violations,
    ...(await detachHolders()),
    ...(await checkAtRest(cluster, log, admin, streamed)),
  );
  streaming.abort();
  const ended = await stream;
  if (ended) violations.push({ rule: 'live stream', detail: ended });
  const stored = await readLog(log);
  const [{ talks }, { started: runs }, { calls }, executions] = [talkers, starters, cluster, cluster.executions()];
  const [{ replies }, remote] = [coders, await cluster.repository.readRemote()];
  violations.push(
    ...check(clients.operations, stored),
    ...checkTalks(talks, stored, calls),
    ...checkRuns(runs, stored, executions, calls),
    ...checkBoard(replies, stored, remote),
    ...checkSuccessions(cluster.successions),
  );
  if (!stored.some(({ event }) => event.data.outcome === 'completed'))
    violations.push({ rule: 'no answer', detail: 'no turn was completed' });
  if (!stored.some(({ event }) => event.source.startsWith('/runs/') && event.data.outcome === 'succeeded'))
    violations.push({ rule: 'no answer', detail: 'no run succeeded' });
  if (!stored.some(({ event }) => event.type === 'wakeline.board.merged.v1'))
    violations.push({ rule: 'no answer', detail: 'no bundle was merged' });
  printRounds(rounds, clients.operations);
  const refused = clients.operations.filter(({ answer }) => answer.is === 'refused').length;
  console.log(
    `${rounds.flatMap(({ kinds }) => kinds).length} faults, ${clients.acknowledged} commands acknowledged with an event, ` +
      `${refused} refused, ${clients.failures.length} attempts tried again, ${rolled} requests during rolling restarts`,
  );
  console.log(talkTotals(talks, stored));
  console.log(runTotals(runs, stored, executions));
  console.log(boardTotals(replies, stored));
  console.log(`${cluster.successions.length} holders were cut off while a successor started`);
  console.log(`Violations: ${violations.length}`);
  printViolations(violations);
  if (violations.length > 0) {
    keep(
      'history.json',
      JSON.stringify({
        operations: clients.operations,
        stored,
        rounds,
        talks,
        runs,
        calls,
        executions,
        replies,
        remote,
        successions: cluster.successions,
      }),
    );
    return false;
  }

  const caught = await sabotage(cluster, log, token);
  console.log(`Without ${CONDITION}, the checker must find violations. It finds ${caught.length}`);
  printViolations(caught.filter(({ rule }) => rule !== 'no answer'));
  return caught.some(({ rule }) => rule === 'forked history');
}

function keep(name: string, text: string): void {
  mkdirSync(EVIDENCE, { recursive: true });
  writeFileSync(`${EVIDENCE}/${name}`, text);
}

console.log(`Seed ${options.seed}`);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void cleanUp().finally(() => process.exit(1)));
let [passed, cluster] = [false, undefined as Cluster | undefined];
try {
  // Room for the log at any pace that the clients can reach, and little enough to fill in seconds.
  cluster = await startCluster((options.short ? 64 : Math.ceil(128 + 2 * options.faults + commands / 1000)) * 2 ** 20);
  passed = await run(cluster);
} catch (error) {
  console.error(error);
}
for (const { name, runs } of passed || !cluster
  ? []
  : [...cluster.services, ...cluster.workers, ...cluster.nodes, cluster.postgres])
  keep(`${name}.log`, runs.map(({ stdout, stderr }) => stdout + stderr).join('\n'));
console.log(passed ? 'Passed' : `Failed, with seed ${options.seed}. The evidence is in ${EVIDENCE}`);
await cleanUp();
process.exit(passed ? 0 : 1);
