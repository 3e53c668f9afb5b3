// The fault suite. docs/faults.md gives its method.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type CloudEvent } from '@wakeline/domain';
import { connectLog, readRange, type Log } from '@wakeline/log';
import { Client } from '@wakeline/sdk';
import { Command } from 'commander';
import { wholeNumber } from '../apps/cli/src/flags.js';
import { wakeline } from '../testing/child.js';
import { cleanUp, defer } from '../testing/scope.js';
import { ADMIN_TOKEN } from '../testing/stack.js';
import { until } from '../testing/until.js';
import { check } from './check.js';
import { Clients } from './clients.js';
import { startCluster, type Cluster } from './cluster.js';
import { allFaults, copiesAreCurrent, ROLLING, type Fault } from './faults.js';
import type { Stored, Violation } from './history.js';
import { startHolders } from './holders.js';
import { Random } from './random.js';
import { printRounds, printViolations, seconds, type Round } from './report.js';

const RECOVERY_MS = 60_000;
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
  .opts<{ short?: true; seed: string; faults: number; commands: number; lasting?: number; only?: string }>();
const random = new Random(options.seed);
const commands = options.short ? 1000 : options.commands;

/** Rounds of one fault, or of two at once. Most are brief; some outlast every timeout. */
function plan(cluster: Cluster, log: Log): { fault: Fault; forMs: number }[][] {
  const deck = (): Fault[] =>
    random.shuffle(allFaults(cluster, log, random)).filter(({ kind }) => kind.includes(options.only ?? ''));
  const faults = options.short ? [...new Map(deck().map((fault) => [fault.kind, fault])).values()] : deck();
  assert(faults.length > 0, `No fault has "${options.only}" in its name`);
  while (!options.short && faults.length < options.faults) faults.push(...deck());
  const rounds: ReturnType<typeof plan> = [];
  for (const fault of faults.slice(0, options.faults)) {
    const drawn = !options.short && random.next() < 0.15 ? random.between(11_000, 17_000) : random.between(300, 4000);
    const forMs = options.lasting ?? drawn;
    const [first, second] = rounds.at(-1) ?? [];
    const fits = first?.fault.part && fault.part && first.fault.part !== fault.part && !second;
    if (fits && random.next() < (options.short ? 1 : 0.25)) rounds.at(-1)?.push({ fault, forMs });
    else rounds.push([{ fault, forMs }]);
  }
  return rounds;
}

/** Resolves when all is ready again, and a new command reaches both views through each gateway. */
async function recovered({ services, gateways }: Cluster, log: Log): Promise<void> {
  const probe = async ({ name, port }: Cluster['gateways'][number]): Promise<void> => {
    const client = new Client({ url: `http://127.0.0.1:${port}`, token: ADMIN_TOKEN, retryMs: 0 });
    const soon = { signal: AbortSignal.timeout(1000) };
    await client.agents.register(name, { name, version: crypto.randomUUID() }, soon);
    await Promise.all([client.agents.get(name, {}, soon), client.agents.events(name, { limit: 1 }, soon)]);
  };
  await until(async () => {
    for (const service of services) assert(await service.isReady(), `${service.name} is not ready`);
    await Promise.all(gateways.map(probe));
    return copiesAreCurrent(log);
  }, RECOVERY_MS);
}

async function readLog(log: Log): Promise<Stored[]> {
  const stored: Stored[] = [];
  for await (const entries of readRange(log, 0, await log.end()))
    for (const { position, body } of entries)
      stored.push({ position, event: JSON.parse(Buffer.from(body).toString()) as CloudEvent });
  return stored;
}

/** What must hold once the clients have stopped, besides the history. */
async function checkAtRest(cluster: Cluster, log: Log, admin: Client, streamed: number[]): Promise<Violation[]> {
  const violations: Violation[] = [];
  const expect = (rule: string, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: Error) => violations.push({ rule, detail: messageOf(error.cause ?? error) }));
  const noLease = async (): Promise<true> => {
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await admin.agents.list({ limit: 1000, cursor });
      for (const { id, lease } of page.items) assert(!lease, `${id} is still held`);
      cursor = page.next;
    }
    return true;
  };
  await expect('stuck lease', until(noLease, RECOVERY_MS));
  const end = await log.end();
  await expect(
    'live stream',
    until(() => streamed.at(-1) === end, RECOVERY_MS),
  );
  const gap = streamed.findIndex((position, index) => position !== index + 1);
  if (gap >= 0) violations.push({ rule: 'live stream', detail: `its item ${gap + 1} is at position ${streamed[gap]}` });
  const { code, stdout, stderr } = await wakeline(['verify', '--nats', cluster.natsUrl]).result();
  if (code !== 0) violations.push({ rule: 'views differ from a replay', detail: stdout + stderr });
  for (const { name, crashed, runs } of [...cluster.services, ...cluster.nodes, cluster.postgres])
    if (crashed) violations.push({ rule: 'crash', detail: `${name}: ${runs.at(-1)?.stderr.slice(-2000)}` });
  return violations;
}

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
  const [rounds, violations] = [[] as Round[], [] as Violation[]];
  let rolled = 0;
  for (const round of plan(cluster, log)) {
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
  await clients.stop();

  violations.push(
    ...clients.violations,
    ...(await detachHolders()),
    ...(await checkAtRest(cluster, log, admin, streamed)),
  );
  streaming.abort();
  const ended = await stream;
  if (ended) violations.push({ rule: 'live stream', detail: ended });
  const stored = await readLog(log);
  violations.push(...check(clients.operations, stored));
  printRounds(rounds, clients.operations);
  const refused = clients.operations.filter(({ answer }) => answer.is === 'refused').length;
  console.log(
    `${rounds.flatMap(({ kinds }) => kinds).length} faults, ${clients.acknowledged} commands acknowledged with an event, ` +
      `${refused} refused, ${clients.failures.length} attempts tried again, ${rolled} requests during rolling restarts`,
  );
  console.log(`Violations: ${violations.length}`);
  printViolations(violations);
  if (violations.length > 0) {
    keep('history.json', JSON.stringify({ operations: clients.operations, stored, rounds }));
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
for (const { name, runs } of passed || !cluster ? [] : [...cluster.services, ...cluster.nodes, cluster.postgres])
  keep(`${name}.log`, runs.map(({ stdout, stderr }) => stdout + stderr).join('\n'));
console.log(passed ? 'Passed' : `Failed, with seed ${options.seed}. The evidence is in ${EVIDENCE}`);
await cleanUp();
process.exit(passed ? 0 : 1);
