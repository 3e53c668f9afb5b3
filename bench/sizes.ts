// Measures what one transition, step, message and model call take in NATS and in Postgres, and what an erasure leaves.
// docs/internals/performance.md gives the method.
import { KINDS } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { query, startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp } from '../tests/support/scope.js';
import { startDev } from '../tests/support/stack.js';
import { until } from '../tests/support/until.js';
import { forEachConcurrently, transitionAt } from './support/system.js';
import { randomText, startTextWorker, TEXT_WORKFLOW } from './support/text-workflow.js';

const COUNT = 2000;
/** Transitions, steps and messages are spread over entities that have this many each. */
const PER_ENTITY = 20;
const TIMEOUT_MS = 120_000;

const databaseUrl = await startLocalPostgres({ fsync: false });
const dev = await startDev({ env: { WAKELINE_DATABASE_URL: databaseUrl } });
const client = new Client({ url: dev.url });

function forEachId(prefix: string, count: number, action: (id: string) => Promise<unknown>): Promise<void> {
  const ids = Array.from({ length: count }, (_, index) => `${prefix}-${crypto.randomUUID().slice(0, 8)}-${index}`);
  return forEachConcurrently(ids, action);
}

async function makeTransitions(id: string): Promise<void> {
  await client.agents.register(id, { name: 'worker', version: '1' });
  await client.agents.transition(id, { to: 'starting' });
  for (let index = 0; index < PER_ENTITY - 1; index++) {
    await client.command('agent', id, 'transition', transitionAt(index));
  }
}

async function finishRuns(count: number, stepCount: number): Promise<void> {
  const input = { workflow: TEXT_WORKFLOW, pool: TEXT_WORKFLOW, input: stepCount };
  await forEachId('run', count, async (id) => {
    await client.runs.start(id, input);
    await until(async () => (await client.runs.get(id)).outcome, TIMEOUT_MS);
  });
}

/** The model `echo` answers with the message's own text. Each reply is also a model call. */
async function exchangeMessages(id: string): Promise<void> {
  await client.conversations.create(id);
  for (let turn = 0; turn < PER_ENTITY / 2; turn++) {
    const { position } = await client.conversations.send(id, { text: randomText() });
    for await (const { type } of client.stream(id, { after: position })) if (type === 'end') break;
  }
}

async function makeCall(id: string): Promise<void> {
  const tariff = { rates: { input: 2.5e9, output: 1e10 } };
  const demand = { estimatedInputTokens: 250, maxInputTokens: 1000, outputLimit: 256 };
  const request = { provider: 'openai', model: 'gpt-4o', operation: 'chat', tariff, demand };
  await client.calls.open(id, { for: { owner: 'ada', agent: 'scout' }, ...request });
  await client.calls.close(id, { outcome: 'succeeded', usage: { inputTokens: 240, outputTokens: 100 } });
}

async function eraseAll(kind: string): Promise<void> {
  await client.retentions.set(kind, { keep: '1s' });
  await until(async () => {
    const { items } = (await client.query(kind, 'list', { limit: 1 })) as { items: unknown[] };
    const [last] = (await client.events({ kind, newestFirst: true, limit: 1 })).items;
    return items.length === 0 && last?.event.type.includes('.erased.');
  }, TIMEOUT_MS);
  await client.retentions.delete(kind);
}

/** The tables are rewritten first, so that their size has no room that Postgres would reuse. */
async function readSizes(): Promise<{ nats: number; postgres: number }> {
  const [last] = (await client.events({ newestFirst: true, limit: 1 })).items;
  const kindsWithViews = KINDS.filter(({ view, queries }) => view && queries.list);
  for (const { name } of kindsWithViews) await client.query(name, 'list', { limit: 1, minPosition: last?.position });
  await query(databaseUrl, 'vacuum full');

  const { stores, views } = await client.storage();
  const postgres = views.reduce((sum, { bytes }) => sum + bytes, 0);
  return { nats: stores.log + stores.blobs + stores.snapshots, postgres };
}

async function measure(what: string, work: () => Promise<unknown>): Promise<object> {
  const before = await readSizes();
  await work();
  const after = await readSizes();
  const bytesEach = (store: keyof typeof after): number => Math.round((after[store] - before[store]) / COUNT);
  return { what, natsBytes: bytesEach('nats'), postgresBytes: bytesEach('postgres') };
}

try {
  startTextWorker(dev.natsUrl);
  await client.budgets.set('scout', { usd: 10_000, per: 'total', agent: 'scout' });
  const entityCount = COUNT / PER_ENTITY;
  console.table([
    await measure('a transition', () => forEachId('agent', entityCount, makeTransitions)),
    await measure('a run with no step, once it is erased', () => finishRuns(COUNT, 0).then(() => eraseAll('run'))),
    await measure('a run with no step', () => finishRuns(COUNT, 0)),
    await measure('a step with 1 KiB of output', () => finishRuns(entityCount, PER_ENTITY)),
    await measure('a call under a budget, once it is erased', () =>
      forEachId('call', COUNT, makeCall).then(() => eraseAll('call')),
    ),
    await measure('a call under a budget', () => forEachId('call', COUNT, makeCall)),
    await measure('a message of 1 KiB', () => forEachId('chat', entityCount, exchangeMessages)),
  ]);
} finally {
  await cleanUp();
}
