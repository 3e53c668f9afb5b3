import type { CallEntry, Inflated, RunSummary, TraceEntry } from '@wakeline/domain';
import { Worker, type WorkerOptions } from '../../../apps/worker/src/package.js';
import { Client } from '@wakeline/sdk';
import { newDatabase, startDev, until } from '../../support/index.js';

export const database = await newDatabase();
export const dev = await startDev({ env: { WAKELINE_DATABASE_URL: database } });
export const client = new Client({ url: dev.url });
const workers: Worker[] = [];
let made = 0;

export interface Hosted {
  worker: Worker;
  pool: string;
  /** Publishes a blueprint, named as the pool unless told, and gives the id of a new run of it. */
  start(definition: object, input?: object): Promise<string>;
  run(definition: object, input?: object): Promise<RunSummary>;
}

/** A worker in this process, in a pool of its own unless told. */
export function host({ pool = `p${++made}`, ...options }: WorkerOptions): Hosted {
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
    return (await client.runs.start(`r${++made}`, { blueprint: definition.id, pool, ...input })).entity.id;
  }
  return { worker, pool, start, run: async (...args) => reaches(await start(...args), 'ended') };
}

export async function stopWorkers(): Promise<void> {
  await Promise.all(workers.splice(0).map((worker) => worker.stop()));
}

/** The client's later reads come after all that the run had done by then. */
export async function reaches(id: string, state: string): Promise<RunSummary> {
  const summary = await until(() => client.runs.get(id).then((run) => (run.state === state ? run : undefined)));
  await client.agents.register('marker', { name: 'marker', version: '1', labels: { n: String(++made) } });
  return summary;
}

export async function traceOf(id: string): Promise<Inflated<TraceEntry>[]> {
  const entries: Inflated<TraceEntry>[] = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page: { items: typeof entries; next: string | null } = await client.runs.trace(id, { cursor });
    entries.push(...page.items);
    cursor = page.next;
  }
  return entries;
}

export async function callsOf(id: string): Promise<Inflated<CallEntry>[]> {
  return (await client.runs.calls(id)).items;
}

/** One step for each skill, named as it is. */
export function stepsOf(...skills: string[]): { steps: object[] } {
  return { steps: skills.map((skill) => ({ id: skill, skill })) };
}
