// Commands and queries on a small and on a large log. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import type { Api } from '../tests/support/api.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp } from '../tests/support/scope.js';
import { serve, type Running } from '../tests/support/stack.js';
import { openLog } from '../tests/support/writer.js';
import { seed, startNats } from './seed.js';
import { spread } from './spread.js';
import { moveAt } from './system.js';

const FLEETS = [10_000, 100_000];
const EVENTS_EACH = 10;
const SAMPLES = 500;

/** In this order, on each agent that is picked. */
const CALLS: Record<string, (api: Api, id: string, nth: number) => Promise<unknown>> = {
  'first command': (api, id) => api.must(id, 'transition', moveAt(EVENTS_EACH - 2)),
  'next command': (api, id) => api.must(id, 'transition', moveAt(EVENTS_EACH - 1)),
  'get, after that': (api, id) => api.agent(id),
  history: (api, id) => api.history(id),
  'get, in the past': (api, id) => api.read(`/v1/agents/${id}?at=${api.position - 2}`),
  'list by state': (api) => api.read('/v1/agents?state=stopping&limit=50'),
  'list by label': (api, _, nth) => api.read(`/v1/agents?label=team=team-${nth % 20}&limit=50`),
};

async function open(agents: number): Promise<Record<string, Running>> {
  const nats = await startNats();
  await seed(await openLog(nats.url), EVENTS_EACH * agents, (index) => `agent-${index % agents}`);
  const env = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) };
  const names = ['gateway', 'lifecycle', 'registry', 'persistence'];
  const start = async (name: string): Promise<[string, Running]> => [name, await serve(name, env, undefined, 600_000)];
  return Object.fromEntries(await Promise.all(names.map(start)));
}

assert(process.platform === 'linux', 'This benchmark reads peak memory from /proc, so it needs Linux');
process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
try {
  const stacks = [];
  for (const agents of FLEETS)
    stacks.push({ agents, services: await open(agents), times: new Map<string, number[]>() });
  // The two take turns, so that a drift of the machine falls on both. The first half is warm-up.
  for (let nth = 0; nth < 2 * SAMPLES; nth++) {
    for (const { agents, services, times } of stacks) {
      for (const [name, call] of Object.entries(CALLS)) {
        const beganMs = performance.now();
        await call((services.gateway as Running).api, `agent-${(nth * 7919) % agents}`, nth);
        if (nth >= SAMPLES) times.set(name, [...(times.get(name) ?? []), performance.now() - beganMs]);
      }
    }
  }
  for (const { agents, services, times } of stacks) {
    console.log(`${agents} agents, and ${EVENTS_EACH * agents} events`);
    console.table(Object.fromEntries([...times].map(([name, all]) => [name, spread(all)])));
    for (const [name, { child }] of Object.entries(services))
      console.log(name, /VmHWM:.*/.exec(readFileSync(`/proc/${child.process.pid}/status`, 'utf8'))?.[0]);
  }
} finally {
  await cleanUp();
}
