// Durable transitions a second over HTTP. docs/performance.md gives the method.
import assert from 'node:assert/strict';
import { Pool } from 'undici';
import { startLocalPostgres } from '../testing/postgres.js';
import { cleanUp } from '../testing/scope.js';
import { startDev } from '../testing/stack.js';

const CYCLE = ['starting', 'running', 'paused', 'running', 'stopping', 'stopped'];
const AGENTS = 1000;
const WARM_UP_MS = 3000;
const MEASURE_MS = 8000;
const CLIENTS = (process.env.CLIENTS ?? '1,64').split(',').map(Number);
assert(
  CLIENTS.every((count) => Number.isInteger(count) && count >= 1 && count <= AGENTS),
  `CLIENTS must be numbers from 1 to ${AGENTS}`,
);

const stateAt = (step: number): string | undefined => CYCLE[step % CYCLE.length];

async function measure(clients: number): Promise<object> {
  const { api, url, child } = await startDev({
    env: { WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) },
  });
  assert(!child.stderr.includes('can lose acknowledged events'), 'This nats-server does not sync each write');
  const agents = Array.from({ length: AGENTS }, (_, index) => ({ id: `agent-${index}`, steps: 0 }));
  const shares = (count: number): (typeof agents)[] =>
    Array.from({ length: count }, (_, client) => agents.filter((_, index) => index % count === client));
  await Promise.all(
    shares(8).map(async (own) => {
      for (const { id } of own) await api.create(id, 'starting');
    }),
  );

  const pool = new Pool(url, { connections: clients });
  const latencies: number[] = [];
  const begin = performance.now() + WARM_UP_MS;
  const end = begin + MEASURE_MS;
  async function transition(agent: (typeof agents)[number]): Promise<void> {
    const sent = performance.now();
    const body = JSON.stringify({ from: stateAt(agent.steps), to: stateAt(++agent.steps) });
    const response = await pool.request({ method: 'POST', path: `/v1/agents/${agent.id}/transition`, body });
    const { position } = (await response.body.json()) as { position: number };
    assert.equal(response.statusCode, 200);
    api.position = Math.max(api.position, position);
    const now = performance.now();
    if (now >= begin && now < end) latencies.push(now - sent);
  }
  await Promise.all(
    shares(clients).map(async (own) => {
      while (performance.now() < end) for (const agent of own) if (performance.now() < end) await transition(agent);
    }),
  );
  await Promise.all([api.read('/v1/agents?limit=1'), api.read('/v1/events?limit=1')]);
  const viewsBehindMs = performance.now() - end;
  await pool.close();

  // A figure counts only if the views hold exactly what was acknowledged.
  for (const { id, steps } of agents) {
    assert.deepEqual(
      await api.path(id),
      Array.from({ length: steps + 1 }, (_, step) => stateAt(step)),
    );
    assert.equal((await api.agent(id)).state, stateAt(steps));
  }
  latencies.sort((a, b) => a - b);
  const quantile = (share: number): number => Number(latencies[Math.ceil(share * latencies.length) - 1]?.toFixed(1));
  return {
    clients,
    'transitions/s': Math.round((latencies.length * 1000) / MEASURE_MS),
    'p50 ms': quantile(0.5),
    'p99 ms': quantile(0.99),
    'views level after ms': Math.round(viewsBehindMs),
  };
}

const rows: object[] = [];
for (const clients of CLIENTS) rows.push(await measure(clients).finally(cleanUp));
console.table(rows);
