// Measures the delay that Wakeline adds to a conversation, with a mock model that takes no time itself.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { StreamItem } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { createParser } from 'eventsource-parser';
import { request } from 'undici';
import { ProviderServer } from '../tests/support/providers/server.js';
import { cleanUp } from '../tests/support/scope.js';
import { startDurableDev } from './support/servers.js';
import { percentilesOf } from './support/statistics.js';

const SAMPLE_COUNT = 300;
const WARM_UP_COUNT = 100;
/** How many conversations' agents the worker keeps in memory, when turns are measured one at a time. */
const MAX_WARM_AGENTS = 10;
const LONG = { conversations: 12, messages: 10_000, chars: 200 };
const IMPORT_BATCH_SIZE = 1000;
const CONCURRENT = { conversations: 200, tokens: 400, gapMs: 50 };
/** This pause lets the last turn's bookkeeping end, as it does while a person reads. */
const THINK_MS = 60;

const provider = await ProviderServer.start('openai-compatible');

async function startServer(maxAgents: number): Promise<{ client: Client; url: string; stop(): Promise<unknown> }> {
  const modelEnv = { WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm', ...provider.env };
  const { url, child } = await startDurableDev({ ...modelEnv, WAKELINE_MAX_AGENTS: String(maxAgents) });
  return { client: new Client({ url }), url, stop: () => child.kill('SIGTERM') };
}

/**
 * Opens a conversation's stream, sends a message, and reads the reply. Returns the time from the send to the first
 * chunk.
 */
async function timeFirstChunk(url: string, id: string, onChunk?: (text: string) => void): Promise<number> {
  const { body } = await request(`${url}/v1/conversations/${id}/stream`, { headers: { accept: 'text/event-stream' } });
  let firstChunkMs: number | undefined;
  let outcome = '';
  const parser = createParser({
    onEvent({ data }) {
      const item = JSON.parse(data) as StreamItem;
      if (item.type === 'end') outcome = item.outcome;
      if (item.type !== 'chunk') return;
      firstChunkMs ??= performance.now();
      onChunk?.(item.text);
    },
  });

  const sentMs = performance.now();
  const sending = request(`${url}/v1/conversations/${id}/send`, { method: 'POST', body: JSON.stringify({ text: id }) });
  for await (const bytes of body as AsyncIterable<Buffer>) {
    parser.feed(bytes.toString());
    if (outcome) break;
  }

  const sendResponse = await sending;
  await sendResponse.body.dump();
  assert.equal(outcome, 'completed');
  return (firstChunkMs ?? NaN) - sentMs;
}

async function samplePercentiles(measureMs: (round: number) => Promise<number>): Promise<object> {
  const timesMs: number[] = [];
  for (let round = 0; round < WARM_UP_COUNT + SAMPLE_COUNT; round++) {
    timesMs.push(await measureMs(round));
    await sleep(THINK_MS);
  }
  // The mock keeps every request, and long conversations make them large.
  provider.requests.length = 0;
  return percentilesOf(timesMs.slice(WARM_UP_COUNT));
}

async function importLongConversation(client: Client, id: string): Promise<void> {
  for (let index = 0; index < LONG.messages; index += IMPORT_BATCH_SIZE) {
    const messages = Array.from({ length: IMPORT_BATCH_SIZE }, (_, offset) => ({
      role: offset % 2 === 0 ? ('user' as const) : ('model' as const),
      text: `message ${index + offset} `.padEnd(LONG.chars, 'lorem ipsum '),
    }));
    await client.conversations.import(id, { fingerprint: 'f', total: LONG.messages, index, messages });
  }
  // This query waits until the view has all the messages.
  await client.conversations.get(id);
}

/** The time to load a conversation and its latest messages, as a page would, and then to get a reply's first chunk. */
async function timeSwitchTo(url: string, id: string): Promise<number> {
  const beganMs = performance.now();
  const paths = [id, `${id}/messages?newestFirst=true&limit=100`];
  await Promise.all(paths.map(async (path) => (await request(`${url}/v1/conversations/${path}`)).body.json()));
  const loadMs = performance.now() - beganMs;
  return loadMs + (await timeFirstChunk(url, id));
}

async function measureSingleTurns(): Promise<Record<string, object>> {
  const server = await startServer(MAX_WARM_AGENTS);
  const { client, url } = server;

  for (let index = 0; index < MAX_WARM_AGENTS; index++) await client.conversations.create(`warm-${index}`);
  const warm = await samplePercentiles((round) => timeFirstChunk(url, `warm-${round % MAX_WARM_AGENTS}`));

  const fresh = await samplePercentiles(async (round) => {
    const { entity } = await client.conversations.create(`new-${round}`);
    return timeFirstChunk(url, entity.id);
  });

  for (let index = 0; index < LONG.conversations; index++) await importLongConversation(client, `long-${index}`);
  // There are more conversations than warm agents, and they take turns, so each has lost its agent by its next turn.
  const cold = await samplePercentiles((round) => timeSwitchTo(url, `long-${round % LONG.conversations}`));

  await server.stop();
  return {
    'first token, warm agent': warm,
    'first token, new conversation': fresh,
    'switch to 10,000 cold messages': cold,
  };
}

/** No reply continues until all replies have begun, so the measurement ends only if all of them can stream at once. */
async function measureConcurrentTurns(): Promise<object> {
  const server = await startServer(CONCURRENT.conversations);
  const ids = Array.from({ length: CONCURRENT.conversations }, (_, index) => `crowd-${index}`);
  for (const id of ids) await server.client.conversations.create(id);

  // Each token is the time at which the model wrote it, and a semicolon. A reply's first token is 0.
  let onAllBegun = (): void => undefined;
  const allBegun = new Promise<void>((resolve) => {
    onAllBegun = resolve;
  });
  provider.answer = async (_, reply) => {
    reply.text('0;');
    await allBegun;
    for (let token = 1; token < CONCURRENT.tokens; token++) {
      reply.text(`${performance.now().toFixed(1)};`);
      await sleep(CONCURRENT.gapMs);
    }
    reply.finish();
  };

  const tokenDelaysMs: number[] = [];
  let begunCount = 0;
  function onChunk(text: string): void {
    const tokens = text.split(';').slice(0, -1);
    for (const writtenMs of tokens.map(Number)) {
      if (writtenMs > 0) tokenDelaysMs.push(performance.now() - writtenMs);
      else begunCount++;
    }
    if (begunCount === ids.length) onAllBegun();
  }

  const firstChunkTimesMs = await Promise.all(ids.map((id) => timeFirstChunk(server.url, id, onChunk)));
  assert.equal(tokenDelaysMs.length, ids.length * (CONCURRENT.tokens - 1));
  await server.stop();
  return {
    [`${ids.length} at once: first token`]: percentilesOf(firstChunkTimesMs),
    [`${ids.length} at once: each later token`]: percentilesOf(tokenDelaysMs),
  };
}

try {
  const singleRows = await measureSingleTurns();
  const concurrentRows = await measureConcurrentTurns();
  console.table({ ...singleRows, ...concurrentRows });
} finally {
  await cleanUp();
}
