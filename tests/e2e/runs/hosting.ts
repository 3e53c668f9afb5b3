// The fixture for tests of runs. Importing it starts a `wakeline dev` for the test file, and `host` adds workers to
// that.
import type { CallEntry, Inflated, RunSummary, TraceEntry } from '@wakeline/domain';
import { Worker, type WorkerOptions } from '../../../apps/worker/src/package.js';
import { Client } from '@wakeline/sdk';
import { newDatabase, startDev, until } from '../../support/index.js';

export const database = await newDatabase();
export const dev = await startDev({ env: { WAKELINE_DATABASE_URL: database } });
export const client = new Client({ url: dev.url });
const workers: Worker[] = [];
let lastId = 0;

export interface Hosted {
  worker: Worker;
  pool: string;
  /** Publishes a blueprint, whose id defaults to the pool's name, and starts a run of it. Returns the run's id. */
  start(definition: object, input?: object): Promise<string>;
  /** Like `start`, but waits until the run has ended. */
  run(definition: object, input?: object): Promise<RunSummary>;
}

/** Starts a worker in this process. It has a pool of its own unless the options name one. */
export function host({ pool = `p${++lastId}`, ...options }: WorkerOptions): Hosted {
  const ignore = (): void => undefined;
  const logger = { info: ignore, warn: ignore, error: ignore };
  const worker = new Worker({
    url: dev.natsUrl,
    env: { PATH: process.env.PATH },
    graceMs: 0,
    logger,
    pool,
    ...options,
  });
  workers.push(worker);
  async function start(given: object, input?: object): Promise<string> {
    const definition = { id: pool, goal: 'Do the work', ...given };
    await client.blueprints.publish(definition.id, { definition });
    return (await client.runs.start(`r${++lastId}`, { blueprint: definition.id, pool, ...input })).entity.id;
  }
  return { worker, pool, start, run: async (...args) => reaches(await start(...args), 'ended') };
}

export async function stopWorkers(): Promise<void> {
  await Promise.all(workers.splice(0).map((worker) => worker.stop()));
}

/** Waits until the run is in the state. The client's later queries see all that the run had done by then. */
export async function reaches(id: string, state: string): Promise<RunSummary> {
  const summary = await until(() => client.runs.get(id).then((run) => (run.state === state ? run : undefined)));
  // Any new event moves the client's position past the run's events, and its queries wait for that position.
  await client.agents.register('marker', { name: 'marker', version: '1', labels: { n: String(++lastId) } });
  return summary;
}

export async function traceOf(id: string): Promise<Inflated<TraceEntry>[]> {
  const entries: Inflated<TraceEntry>[] = [];
  let cursor: string | null | undefined;
  while (cursor !== null) {
    const page: { items: typeof entries; next: string | null } = await client.runs.trace(id, { cursor });
    entries.push(...page.items);
    cursor = page.next;
  }
  return entries;
}

/** The run's calls to models. */
export async function callsOf(id: string): Promise<Inflated<CallEntry>[]> {
  return (await client.runs.calls(id)).items;
}

/** A blueprint's steps: one for each skill, with the skill's name as its id. */
export function stepsOf(...skills: string[]): { steps: object[] } {
  return { steps: skills.map((skill) => ({ id: skill, skill })) };
}
