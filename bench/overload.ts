// Five times the load that Wakeline can serve. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import { LocalNats } from '../tests/support/nats.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp } from '../tests/support/scope.js';
import { ADMIN_TOKEN, GUARDED, serveAll } from '../tests/support/stack.js';
import { overHttp, overNats, type OnAnswer } from './loads.js';

const CLIENTS = 64;
const WINDOW_MS = 10_000;
const WINDOWS = 9;

interface Answer {
  status: number;
  tookMs: number;
}

function quantiles(answers: Answer[]): string {
  const sorted = Float64Array.from(answers, ({ tookMs }) => tookMs).sort();
  return [0.5, 0.99].map((share) => Math.round(sorted[Math.ceil(share * sorted.length) - 1] ?? NaN)).join(' / ');
}

async function measure(way: 'HTTP' | 'NATS'): Promise<void> {
  const nats = await LocalNats.start({ jetstream: { store_dir: 'log', sync_interval: 'always' } });
  const stores = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) };
  // With no rate limit, so that it is Wakeline's own capacity that runs out.
  const { gateway, lifecycle } = await serveAll({ ...GUARDED, ...stores, WAKELINE_RATE_LIMIT: '0' });
  assert(gateway && lifecycle);
  const { token = '' } = await gateway.api.as(ADMIN_TOKEN).grant('load', { role: 'operator' });
  let [answers, closedLoop, answered] = [[] as Answer[], true, 0];
  const onAnswer: OnAnswer = (status, dueMs) => {
    answers.push({ status, tookMs: performance.now() - dueMs });
    if (closedLoop) send(performance.now());
    else answered++;
  };
  const send = await (way === 'HTTP' ? overHttp(gateway.url, token, onAnswer) : overNats(nats.url, token, onAnswer));

  for (let client = 0; client < CLIENTS; client++) send(performance.now());
  await sleep(WINDOW_MS);
  answers = [];
  await sleep(WINDOW_MS);
  closedLoop = false;
  assert(answers.every(({ status }) => status === 200));
  const perMs = (5 * answers.splice(0).length) / WINDOW_MS;
  console.log(`Over ${way} it serves ${Math.round(perMs * 200)} a second, so ${Math.round(perMs * 1000)} are offered`);

  const [beganMs, rows] = [performance.now(), [] as object[]];
  let sent = 0;
  const offering = setInterval(() => {
    for (; sent < (performance.now() - beganMs) * perMs; sent++) send(beganMs + sent / perMs);
  }, 2);
  for (let window = 1; window <= WINDOWS; window++) {
    await sleep(beganMs + window * WINDOW_MS - performance.now());
    const all = answers.splice(0);
    const served = all.filter(({ status }) => status === 200);
    const refused = all.filter(({ status }) => status === 429 || status === 503);
    const memory = [gateway, lifecycle].map(({ api }) => api.metric('process_resident_memory_bytes'));
    rows.push({
      'to s': (window * WINDOW_MS) / 1000,
      'served/s': Math.round((served.length * 1000) / WINDOW_MS),
      'ms, p50 / p99': quantiles(served),
      'refused/s': Math.round((refused.length * 1000) / WINDOW_MS),
      'refusal ms': quantiles(refused),
      other: all.length - served.length - refused.length,
      unanswered: CLIENTS + sent - answered,
      'MiB, gateway / lifecycle': (await Promise.all(memory)).map((bytes) => Math.round(bytes / 2 ** 20)).join(' / '),
    });
  }
  clearInterval(offering);
  console.table(rows);
}

process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
for (const way of ['HTTP', 'NATS'] as const) await measure(way).finally(cleanUp);
