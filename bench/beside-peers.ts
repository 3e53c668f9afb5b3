// Wakeline beside its peers, in one run. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { Pool } from 'undici';
import { Child } from '../tests/support/child.js';
import { freePort } from '../tests/support/ports.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp, defer, tempDir } from '../tests/support/scope.js';
import { until } from '../tests/support/until.js';
import { Fleet, measureRuns, type Speed, type System } from './system.js';
import { overHttp, overNats, startGuarded } from './wakeline.js';

const ALL = 'wakeline,postgres,emmett,restate,dbos,temporal';
const NAMES = (process.env.SYSTEMS ?? ALL).split(',');
const ON_POSTGRES = ['postgres', 'emmett', 'dbos'];
const WITH_RUNS = ['wakeline', 'dbos', 'temporal'];
assert(
  NAMES.every((name) => ALL.split(',').includes(name)),
  `SYSTEMS must be some of ${ALL}`,
);

async function startPeer(name: string): Promise<System> {
  const ports: number[] = [];
  while (ports.length < 4) ports.push(await freePort());
  const env = {
    ...{ NODE_ENV: 'production', RESTATE_LOGGING: 'ERROR', PORTS: ports.join(), DATA_DIR: tempDir() },
    DATABASE_URL: ON_POSTGRES.includes(name) ? await startLocalPostgres({ fsync: true }) : '',
  };
  // In a group of its own, so that its server ends with it.
  const child = new Child(process.execPath, [`bench/peers/${name}.ts`], { env, detached: true });
  defer(() => child.process.exitCode ?? process.kill(-Number(child.process.pid), 'SIGKILL'));
  const pool = new Pool(`http://127.0.0.1:${ports[0]}`);
  defer(() => pool.destroy());
  const call = async <T>(verb: string, id: string, input: object = {}): Promise<T> => {
    const request = { path: `/agent/${id}/${verb}`, headers: { 'content-type': 'application/json' } };
    const { statusCode, body } = await pool.request({ ...request, method: 'POST', body: JSON.stringify(input) });
    if (statusCode !== 200) throw new Error(`${name} ${verb}: ${await body.text()}`);
    return (await body.json()) as T;
  };
  await until(() => call('create', `probe-${Date.now()}`), 90_000).catch((cause: unknown) => {
    throw new Error(`${name} did not start:\n${child.stderr}`, { cause });
  });
  return {
    create: (id) => call('create', id),
    transition: (id, move) => call('transition', id, move),
    history: (id) => call('history', id),
    run: (id) => call('run', id),
  };
}

async function measure(name: string): Promise<Record<string, Speed>> {
  const dev = name === 'wakeline' ? await startGuarded() : undefined;
  const system = dev ? overHttp(dev) : await startPeer(name);
  const fleet = await Fleet.of(system);
  const rows: Record<string, Speed> = { 'transitions, 64 clients': await fleet.measure(system, 64) };
  if (dev) rows['transitions over NATS, 256 in flight'] = await fleet.measure(await overNats(dev), 256);
  rows['transitions, 1 client'] = await fleet.measure(system, 1);
  await fleet.check(system);
  if (WITH_RUNS.includes(name)) rows['five-step runs, 64 clients'] = await measureRuns(system, 64);
  return rows;
}

const table: object[] = [];
for (const system of NAMES) {
  for (const [load, speed] of Object.entries(await measure(system).finally(cleanUp)))
    table.push({ system, load, ...speed });
  console.error(`measured ${system}`);
}
console.table(table);
