// Compares the latency of commands and queries on a small log and on a log that is ten times as large.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import type { Api } from '../tests/support/api.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp } from '../tests/support/scope.js';
import { serve, type Running } from '../tests/support/stack.js';
import { openLog } from '../tests/support/writer.js';
import { seedLog, TEAM_COUNT } from './support/seed-log.js';
import { startDurableNats } from './support/servers.js';
import { percentilesOf } from './support/statistics.js';
import { transitionAt } from './support/system.js';

const FLEET_SIZES = [10_000, 100_000];
const EVENTS_PER_AGENT = 10;
const SAMPLE_COUNT = 500;
const START_TIMEOUT_MS = 600_000;
/** Stepping through the ids by a prime picks a new agent in each round, in a scattered order. */
const PRIME_STRIDE = 7919;
const PEAK_MEMORY_LINE = /VmHWM:.*/;

/**
 * Each round makes these calls, in this order, on one agent. A seeded agent's first two events are not in the cycle.
 */
const CALLS: Record<string, (api: Api, id: string, round: number) => Promise<unknown>> = {
  'first command': (api, id) => api.must(id, 'transition', transitionAt(EVENTS_PER_AGENT - 2)),
  'next command': (api, id) => api.must(id, 'transition', transitionAt(EVENTS_PER_AGENT - 1)),
  'get, after that': (api, id) => api.agent(id),
  history: (api, id) => api.history(id),
  'get, in the past': (api, id) => api.read(`/v1/agents/${id}?at=${api.position - 2}`),
  'list by state': (api) => api.read('/v1/agents?state=stopping&limit=50'),
  'list by label': (api, _, round) => api.read(`/v1/agents?label=team=team-${round % TEAM_COUNT}&limit=50`),
};

async function startSeededServices(agentCount: number): Promise<Record<string, Running>> {
  const nats = await startDurableNats();
  await seedLog(await openLog(nats.url), EVENTS_PER_AGENT * agentCount, (index) => `agent-${index % agentCount}`);
  const env = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) };
  const names = ['gateway', 'lifecycle', 'registry', 'persistence'];
  const start = async (name: string): Promise<[string, Running]> => [
    name,
    await serve(name, env, undefined, START_TIMEOUT_MS),
  ];
  return Object.fromEntries(await Promise.all(names.map(start)));
}

assert(process.platform === 'linux', 'This benchmark reads peak memory from /proc, so it needs Linux');
process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
try {
  const stacks = [];
  for (const agentCount of FLEET_SIZES) {
    stacks.push({
      agentCount,
      services: await startSeededServices(agentCount),
      timesByCall: new Map<string, number[]>(),
    });
  }

  // The two stacks take turns, so that a change in the machine's speed affects both. The first half is a warm-up.
  for (let round = 0; round < 2 * SAMPLE_COUNT; round++) {
    for (const { agentCount, services, timesByCall } of stacks) {
      const { api } = services.gateway as Running;
      const id = `agent-${(round * PRIME_STRIDE) % agentCount}`;
      for (const [name, call] of Object.entries(CALLS)) {
        const beganMs = performance.now();
        await call(api, id, round);
        const latencyMs = performance.now() - beganMs;
        if (round >= SAMPLE_COUNT) timesByCall.set(name, [...(timesByCall.get(name) ?? []), latencyMs]);
      }
    }
  }

  for (const { agentCount, services, timesByCall } of stacks) {
    console.log(`${agentCount} agents, and ${EVENTS_PER_AGENT * agentCount} events`);
    console.table(Object.fromEntries([...timesByCall].map(([name, timesMs]) => [name, percentilesOf(timesMs)])));
    for (const [name, { child }] of Object.entries(services)) {
      const status = readFileSync(`/proc/${child.process.pid}/status`, 'utf8');
      console.log(name, PEAK_MEMORY_LINE.exec(status)?.[0]);
    }
  }
} finally {
  await cleanUp();
}
