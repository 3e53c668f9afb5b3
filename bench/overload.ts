// Measures what Wakeline serves and refuses when it is offered five times the load that it can serve.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp } from '../tests/support/scope.js';
import { ADMIN_TOKEN, GUARDED, serveAll, type Running } from '../tests/support/stack.js';
import { createHttpSender, createNatsSender, type OnAnswer, type Send } from './support/raw-senders.js';
import { startDurableNats } from './support/servers.js';
import { quantileOf } from './support/statistics.js';

const CLIENT_COUNT = 64;
const OVERLOAD_FACTOR = 5;
const WINDOW_MS = 10_000;
const WINDOW_COUNT = 9;
const OFFER_EVERY_MS = 2;

interface Answer {
  status: number;
  latencyMs: number;
}

/** Sends commands, first as fast as they are answered, and then at a fixed rate whether or not they are answered. */
class LoadGenerator {
  private answers: Answer[] = [];
  private send: Send = () => undefined;
  private isClosedLoop = true;
  /** The commands that have been sent and not answered. */
  unansweredCount = 0;

  async connect(createSender: (onAnswer: OnAnswer) => Promise<Send>): Promise<void> {
    this.send = await createSender((status, dueMs) => {
      this.answers.push({ status, latencyMs: performance.now() - dueMs });
      if (this.isClosedLoop) this.send(performance.now());
      else this.unansweredCount--;
    });
  }

  /** Returns how many commands are served in a millisecond, when each client sends as soon as it has an answer. */
  async measureCapacity(): Promise<number> {
    for (let client = 0; client < CLIENT_COUNT; client++) this.send(performance.now());
    this.unansweredCount = CLIENT_COUNT;

    // The first window is a warm-up.
    await sleep(WINDOW_MS);
    this.takeAnswers();
    await sleep(WINDOW_MS);
    this.isClosedLoop = false;

    const answers = this.takeAnswers();
    assert(answers.every(({ status }) => status === 200));
    return answers.length / WINDOW_MS;
  }

  /** Returns a function that stops the load. */
  startOffering(perMs: number, beganMs: number): () => void {
    let sentCount = 0;
    const timer = setInterval(() => {
      while (sentCount < (performance.now() - beganMs) * perMs) {
        this.send(beganMs + sentCount / perMs);
        sentCount++;
        this.unansweredCount++;
      }
    }, OFFER_EVERY_MS);
    return () => clearInterval(timer);
  }

  /** Returns the answers that have come since the last call. */
  takeAnswers(): Answer[] {
    const { answers } = this;
    this.answers = [];
    return answers;
  }
}

async function measureOverload(transport: 'HTTP' | 'NATS'): Promise<void> {
  const nats = await startDurableNats();
  const stores = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) };
  // There is no rate limit, so that it is Wakeline's own capacity that runs out.
  const { gateway, lifecycle } = await serveAll({ ...GUARDED, ...stores, WAKELINE_RATE_LIMIT: '0' });
  assert(gateway && lifecycle);
  const { token = '' } = await gateway.api.as(ADMIN_TOKEN).grant('load', { role: 'operator' });

  const load = new LoadGenerator();
  await load.connect((onAnswer) =>
    transport === 'HTTP' ? createHttpSender(gateway.url, token, onAnswer) : createNatsSender(nats.url, token, onAnswer),
  );
  const servedPerMs = await load.measureCapacity();
  const offeredPerMs = OVERLOAD_FACTOR * servedPerMs;
  console.log(
    `Over ${transport} it serves ${Math.round(servedPerMs * 1000)} a second, so ${Math.round(offeredPerMs * 1000)} are offered`,
  );

  const beganMs = performance.now();
  const stopOffering = load.startOffering(offeredPerMs, beganMs);
  const rows: object[] = [];
  for (let window = 1; window <= WINDOW_COUNT; window++) {
    await sleep(beganMs + window * WINDOW_MS - performance.now());
    rows.push({
      'to s': (window * WINDOW_MS) / 1000,
      ...summarizeWindow(load.takeAnswers()),
      unanswered: load.unansweredCount,
      'MiB, gateway / lifecycle': (await Promise.all([gateway, lifecycle].map(residentMibOf))).join(' / '),
    });
  }
  stopOffering();
  console.table(rows);
}

function summarizeWindow(answers: Answer[]): object {
  const served = answers.filter(({ status }) => status === 200);
  const refused = answers.filter(({ status }) => status === 429 || status === 503);
  return {
    'served/s': Math.round((served.length * 1000) / WINDOW_MS),
    'ms, p50 / p99': formatPercentiles(served),
    'refused/s': Math.round((refused.length * 1000) / WINDOW_MS),
    'refusal ms': formatPercentiles(refused),
    other: answers.length - served.length - refused.length,
  };
}

function formatPercentiles(answers: Answer[]): string {
  const sorted = Float64Array.from(answers, ({ latencyMs }) => latencyMs).sort();
  return `${Math.round(quantileOf(sorted, 0.5))} / ${Math.round(quantileOf(sorted, 0.99))}`;
}

async function residentMibOf({ api }: Running): Promise<number> {
  return Math.round((await api.metric('process_resident_memory_bytes')) / 2 ** 20);
}

process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
for (const transport of ['HTTP', 'NATS'] as const) await measureOverload(transport).finally(cleanUp);
