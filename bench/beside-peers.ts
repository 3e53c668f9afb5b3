// Puts the same load on Wakeline and on each of its peers in turn, and prints one table of throughput and latency.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { Pool } from 'undici';
import { Child } from '../tests/support/child.js';
import { freePort } from '../tests/support/ports.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp, defer, tempDir } from '../tests/support/scope.js';
import { until } from '../tests/support/until.js';
import { startSecuredDev } from './support/servers.js';
import { Fleet, measureRuns, type Measurement, type System } from './support/system.js';
import { connectOverHttp, connectOverNats } from './support/wakeline.js';

const ALL_SYSTEMS = ['wakeline', 'postgres', 'emmett', 'restate', 'dbos', 'temporal'];
const SYSTEMS_ON_POSTGRES = ['postgres', 'emmett', 'dbos'];
const SYSTEMS_WITH_RUNS = ['wakeline', 'dbos', 'temporal'];
const PORTS_PER_PEER = 4;
const PEER_START_TIMEOUT_MS = 90_000;

const chosenSystems = process.env.SYSTEMS?.split(',') ?? ALL_SYSTEMS;
assert(
  chosenSystems.every((name) => ALL_SYSTEMS.includes(name)),
  `SYSTEMS must be some of ${ALL_SYSTEMS.join()}`,
);

async function measureSystem(name: string): Promise<Record<string, Measurement>> {
  const dev = name === 'wakeline' ? await startSecuredDev() : undefined;
  const system = dev ? connectOverHttp(dev) : await startPeer(name);
  const fleet = await Fleet.createIn(system);

  const rows: Record<string, Measurement> = {};
  rows['transitions, 64 clients'] = await fleet.measureTransitions(system, 64);
  if (dev) {
    rows['transitions over NATS, 256 in flight'] = await fleet.measureTransitions(await connectOverNats(dev), 256);
  }
  rows['transitions, 1 client'] = await fleet.measureTransitions(system, 1);
  await fleet.verify(system);

  if (SYSTEMS_WITH_RUNS.includes(name)) {
    rows['five-step workflows, 64 clients'] = await measureRuns(system.run, 'run', 64);
  }
  if (system.runBlueprint) {
    rows['five-step blueprints, 64 clients'] = await measureRuns(system.runBlueprint, 'blueprint', 64);
  }
  return rows;
}

/** Starts `bench/peers/<name>.ts`, and waits until it answers over HTTP. */
async function startPeer(name: string): Promise<System> {
  const ports: number[] = [];
  while (ports.length < PORTS_PER_PEER) ports.push(await freePort());
  const env = {
    NODE_ENV: 'production',
    RESTATE_LOGGING: 'ERROR',
    PORTS: ports.join(),
    DATA_DIR: tempDir(),
    DATABASE_URL: SYSTEMS_ON_POSTGRES.includes(name) ? await startLocalPostgres({ fsync: true }) : '',
  };

  // The peer gets a process group of its own, so that any server that it starts is killed with it.
  const child = new Child(process.execPath, [`bench/peers/${name}.ts`], { env, detached: true });
  defer(() => {
    if (child.process.exitCode === null) process.kill(-Number(child.process.pid), 'SIGKILL');
  });

  const pool = new Pool(`http://127.0.0.1:${ports[0]}`);
  defer(() => pool.destroy());
  const call = async <T>(verb: string, id: string, input: object = {}): Promise<T> => {
    const request = { path: `/agent/${id}/${verb}`, headers: { 'content-type': 'application/json' } };
    const { statusCode, body } = await pool.request({ ...request, method: 'POST', body: JSON.stringify(input) });
    if (statusCode !== 200) throw new Error(`${name} ${verb}: ${await body.text()}`);
    return (await body.json()) as T;
  };

  await until(() => call('create', `probe-${Date.now()}`), PEER_START_TIMEOUT_MS).catch((cause: unknown) => {
    throw new Error(`${name} did not start:\n${child.stderr}`, { cause });
  });
  return {
    create: (id) => call('create', id),
    transition: (id, transition) => call('transition', id, transition),
    history: (id) => call('history', id),
    run: (id) => call('run', id),
  };
}

const table: object[] = [];
for (const system of chosenSystems) {
  const rows = await measureSystem(system).finally(cleanUp);
  for (const [load, measurement] of Object.entries(rows)) table.push({ system, load, ...measurement });
  console.error(`measured ${system}`);
}
console.table(table);
