// What Wakeline adds to a conversation. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { StreamItem } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { createParser } from 'eventsource-parser';
import { request } from 'undici';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { ProviderServer } from '../tests/support/providers/server.js';
import { cleanUp } from '../tests/support/scope.js';
import { startDev } from '../tests/support/stack.js';
import { spread } from './spread.js';

const SAMPLES = 300;
const WARM_UP = 100;
const LONG = { conversations: 12, messages: 10_000, chars: 200 };
const CROWD = { conversations: 200, tokens: 400, gapMs: 50 };
/** Lets the last turn's bookkeeping end, as it does while a person reads. */
const THINK_MS = 60;

const provider = await ProviderServer.start('openai-compatible');

async function start(maxAgents: number): Promise<{ client: Client; url: string; stop(): Promise<unknown> }> {
  const model = { WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm', ...provider.env };
  const database = await startLocalPostgres({ fsync: true });
  const { url, child } = await startDev({
    env: { ...model, WAKELINE_DATABASE_URL: database, WAKELINE_MAX_AGENTS: String(maxAgents) },
  });
  assert(!child.stderr.includes('can lose acknowledged events'), 'This nats-server does not sync each write');
  return { client: new Client({ url }), url, stop: () => child.kill('SIGTERM') };
}

/** Opens a conversation's stream, then sends a message, and gives the time from that send to its first chunk. */
async function turn(url: string, id: string, onChunk?: (text: string) => void): Promise<number> {
  const { body } = await request(`${url}/v1/conversations/${id}/stream`, { headers: { accept: 'text/event-stream' } });
  let [firstMs, outcome] = [NaN, ''];
  const parser = createParser({
    onEvent({ data }) {
      const item = JSON.parse(data) as StreamItem;
      if (item.type === 'end') outcome = item.outcome;
      if (item.type !== 'chunk') return;
      firstMs ||= performance.now();
      onChunk?.(item.text);
    },
  });
  const sentMs = performance.now();
  const sent = request(`${url}/v1/conversations/${id}/send`, { method: 'POST', body: JSON.stringify({ text: id }) });
  for await (const bytes of body as AsyncIterable<Buffer>) if ((parser.feed(bytes.toString()), outcome)) break;
  await (await sent).body.dump();
  assert.equal(outcome, 'completed');
  return firstMs - sentMs;
}

async function sample(measure: (round: number) => Promise<number>): Promise<object> {
  const times: number[] = [];
  for (let round = 0; round < WARM_UP + SAMPLES; round++, await sleep(THINK_MS)) times.push(await measure(round));
  provider.requests.length = 0;
  return spread(times.slice(WARM_UP));
}

async function latencies(): Promise<Record<string, object>> {
  const stack = await start(10);
  const { client, url } = stack;
  const create = async (id: string): Promise<string> => (await client.conversations.create(id)).entity.id;
  for (let index = 0; index < 10; index++) await create(`warm-${index}`);
  const warm = await sample((round) => turn(url, `warm-${round % 10}`));
  const fresh = await sample(async (round) => turn(url, await create(`new-${round}`)));

  const total = LONG.messages;
  for (let long = 0; long < LONG.conversations; long++) {
    for (let index = 0; index < total; index += 1000) {
      const messages = Array.from({ length: 1000 }, (_, at) => ({
        role: at % 2 ? ('model' as const) : ('user' as const),
        text: `message ${index + at} `.padEnd(LONG.chars, 'lorem ipsum '),
      }));
      await client.conversations.import(`long-${long}`, { fingerprint: 'f', total, index, messages });
    }
    await client.conversations.get(`long-${long}`);
  }
  // With more conversations than agents, and in rotation, each has lost its agent by its next turn.
  const cold = await sample(async (round) => {
    const id = `long-${round % LONG.conversations}`;
    const beganMs = performance.now();
    const paths = [id, `${id}/messages?newestFirst=true&limit=100`];
    await Promise.all(paths.map(async (path) => (await request(`${url}/v1/conversations/${path}`)).body.json()));
    return performance.now() - beganMs + (await turn(url, id));
  });
  await stack.stop();
  return {
    'first token, warm agent': warm,
    'first token, new conversation': fresh,
    'switch to 10,000 cold messages': cold,
  };
}

/** No reply goes on until all have begun, so the run ends only if all of them stream at once. */
async function crowd(): Promise<object> {
  const stack = await start(CROWD.conversations);
  const ids = Array.from({ length: CROWD.conversations }, (_, index) => `crowd-${index}`);
  for (const id of ids) await stack.client.conversations.create(id);
  let go = (): void => undefined;
  const all = new Promise<void>((resolve) => (go = resolve));
  provider.answer = async (_, reply) => {
    reply.text('0;');
    await all;
    for (let token = 1; token < CROWD.tokens; token++, await sleep(CROWD.gapMs))
      reply.text(`${performance.now().toFixed(1)};`);
    reply.finish();
  };
  const delays: number[] = [];
  let begun = 0;
  function onChunk(text: string): void {
    for (const madeMs of text.split(';').slice(0, -1).map(Number)) {
      if (madeMs > 0) delays.push(performance.now() - madeMs);
      else if (++begun === ids.length) go();
    }
  }
  const firsts = await Promise.all(ids.map((id) => turn(stack.url, id, onChunk)));
  assert.equal(delays.length, ids.length * (CROWD.tokens - 1));
  await stack.stop();
  return {
    [`${ids.length} at once: first token`]: spread(firsts),
    [`${ids.length} at once: each later token`]: spread(delays),
  };
}

try {
  console.table({ ...(await latencies()), ...(await crowd()) });
} finally {
  await cleanUp();
}
