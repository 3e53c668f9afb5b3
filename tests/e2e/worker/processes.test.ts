import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  ADMIN_TOKEN,
  agentIs,
  begin,
  GUARDED,
  idle,
  LocalNats,
  messagesIn,
  newDatabase,
  ProviderServer,
  say,
} from '@testing';
import { serve, serveAll, tempDir, until } from '@testing';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';

let env, nats, provider, client, gateways, token;
let pools = 0;
/** The replies that the provider keeps open for the test, by the message that they answer. */
const held = new Map();

beforeAll(async () => {
  [nats, provider] = await Promise.all([LocalNats.start(), ProviderServer.start('openai-compatible')]);
  env = { ...GUARDED, WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await newDatabase() };
  const [{ gateway }, second] = await Promise.all([serveAll(env), serve('gateway', env)]);
  gateways = [gateway, second].map(({ api }) => api.as(ADMIN_TOKEN));
  client = new Client({ url: gateway.url, token: ADMIN_TOKEN });
  ({ token } = await gateways[0].grant('worker', { role: 'worker' }));
  const answer = provider.answer;
  provider.answer = (request, reply) => {
    const { text } = request.messages.at(-1);
    if (!text.startsWith('hold')) return answer(request, reply);
    held.set(text, [...(held.get(text) ?? []), { request, reply }]);
  };
});

const asked = (text, nth = 0) => until(() => held.get(text)?.[nth], 60_000);
const chunksOf = (...streams) => streams.flatMap(({ items }) => items.filter(({ type }) => type === 'chunk'));
const textOf = (...streams) =>
  chunksOf(...streams)
    .map(({ text }) => text)
    .join('');
const follow = (id, gateway = 0, headers = {}) => gateways[gateway].stream(`/v1/conversations/${id}/stream`, headers);

function worker(pool, more = {}) {
  const model = { WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm', ...provider.env };
  const own = { WAKELINE_NATS_URL: nats.url, WAKELINE_TOKEN: token, WAKELINE_POOL: pool, WAKELINE_TURN_TTL_MS: '1500' };
  return serve('worker', { ...model, ...own, ...more });
}

describe('with one worker', () => {
  const pool = 'one';
  let running, secrets;
  beforeAll(async () => (running = await worker(pool, { WAKELINE_SECRETS_DIR: (secrets = tempDir()) })));

  it('delivers each chunk once, in any conversation, wherever its client reconnects and to whichever gateway', async () => {
    const steps = fc.array(fc.record({ delta: fc.constantFrom('a', 'é😀', '\n\n', 'data: x'), hop: fc.boolean() }), {
      minLength: 1,
      maxLength: 5,
    });
    const property = fc.asyncProperty(steps, async (script) => {
      const id = await begin(client, { pool });
      const streams = [await follow(id)];
      const lastId = () => [...streams.at(-1).text.matchAll(/^id: (.*)\n(data: .*\n)?\n/gm)].at(-1)?.[1];
      async function reconnect(meanwhile) {
        await until(lastId);
        streams.at(-1).close();
        await meanwhile();
        streams.push(await follow(id, streams.length % 2, { 'last-event-id': lastId() }));
      }
      await reconnect(() => client.conversations.send(id, { text: `hold ${id}` }));
      const { reply } = await asked(`hold ${id}`);
      let written = '';
      for (const { delta, hop } of script) {
        await (hop ? reconnect(() => reply.text(delta)) : reply.text(delta));
        written += delta;
        // Line breaks at the start of a reply are held back until it is known that no <think> follows them.
        if (written.trim()) await until(() => textOf(...streams).length >= written.length);
      }
      await reconnect(async () => (reply.text('!'), reply.finish(), idle(client, id)));
      await until(() => streams.at(-1).items.at(-1)?.type === 'end');
      expect(textOf(...streams)).toBe(`${written}!`);
      const others = streams.flatMap(({ items }) => items.map(({ type }) => type)).filter((type) => type !== 'chunk');
      expect(others).toEqual(['message', 'start', 'message', 'end']);
      // The agent and its history are as they were, whatever its clients did.
      await say(client, id, 'next');
      expect(provider.requests.at(-1).messages.map(({ text }) => text)).toEqual([`hold ${id}`, `${written}!`, 'next']);
      streams.at(-1).close();
    });
    await fc.assert(property, { numRuns: 5, endOnFailure: true });
  });

  it('shows a new client the replies of all active agents from their beginning', async () => {
    const ids = [await begin(client, { pool }), await begin(client, { pool }), await begin(client, { pool })];
    const replies = [];
    for (const id of ids) {
      const old = await follow(id);
      await client.conversations.send(id, { text: `hold ${id}` });
      replies.push((await asked(`hold ${id}`)).reply);
      replies.at(-1).text(`${id} `);
      await until(() => textOf(old));
      old.close();
    }
    const streams = await Promise.all(ids.map((id) => follow(id, 1)));
    await until(() => streams.every((stream) => textOf(stream)));
    for (const reply of replies) void (reply.text('goes on'), reply.finish());
    await until(() => streams.every(({ items }) => items.at(-1).type === 'end'));
    expect(streams.map((stream) => textOf(stream))).toEqual(ids.map((id) => `${id} goes on`));
  });

  it("cancels the provider's request on an abort through another gateway, keeps the text, and lets the first ending win", async () => {
    const id = await begin(client, { pool });
    const stream = await follow(id);
    await client.conversations.send(id, { text: 'hold abort' });
    const { request, reply } = await asked('hold abort');
    reply.text('so far');
    await until(() => textOf(stream));
    const abort = () => gateways[1].send('POST', `/v1/conversations/${id}/abort`);
    const events = (await Promise.all([abort(), abort()])).flatMap(({ body }) => body.event ?? []);
    expect(events).toMatchObject([{ data: { outcome: 'aborted', text: 'so far', model: 'm' } }]);
    await until(() => request.cancelled && stream.items.at(-1).type === 'end');
    expect((await say(client, id, 'next')).text).toBe('re: next');
    expect((await messagesIn(client, id)).map(({ text }) => text)).toEqual([
      'hold abort',
      'so far',
      'next',
      're: next',
    ]);
  });

  it('records a stream with no finish marker as interrupted, and leaves its text out of the retry', async () => {
    const id = await begin(client, { pool });
    await client.conversations.send(id, { text: 'hold cut' });
    const { reply } = await asked('hold cut');
    reply.text('half');
    reply.cut();
    expect((await idle(client, id)).lastTurn).toMatchObject({ outcome: 'interrupted', estimated: true });
    expect((await messagesIn(client, id)).slice(1)).toMatchObject([
      { role: 'model', text: 'half', outcome: 'interrupted' },
      { role: 'error', reason: 'COMMUNICATION_FAILED' },
    ]);
    await client.conversations.retry(id);
    const again = await asked('hold cut', 1);
    again.reply.text('whole');
    again.reply.finish();
    await say(client, id, 'next');
    expect(again.request.messages).toHaveLength(1);
    expect(provider.requests.at(-1).messages.map(({ text }) => text)).toEqual(['hold cut', 'whole', 'next']);
  });

  it('replaces its agents for a new key file, and lets no key into an event, an answer or a log line', async () => {
    const [id, key] = [await begin(client, { pool }), 'rotated-key-0123456789'];
    await say(client, id, 'hi');
    writeFileSync(join(secrets, 'OPENAI_API_KEY'), `${key}\n`);
    await agentIs(client, id, 'stopped');
    provider.accepts = () => false;
    const message = await say(client, id, 'refused');
    provider.accepts = () => true;
    expect([message.reason, provider.requests.at(-1).key]).toEqual(['UNAUTHORIZED', key]);
    await running.child.prints(/"reason":"UNAUTHORIZED".*"stack"/);
    const told = [
      await client.events({ limit: 1000, newestFirst: true }),
      await client.settings.validate(pool),
      message,
    ];
    const all = JSON.stringify(told) + running.child.stdout + running.child.stderr;
    expect([all.includes(key), all.includes(provider.key)]).toEqual([false, false]);
  });

  it('exports its unsaved replies only to the bearer of its token', async () => {
    expect((await running.api.get('/worker/unsaved')).status).toBe(401);
    expect((await running.api.as(token).get('/worker/unsaved')).body).toEqual({ items: [], next: null });
  });

  it('continues a reply when NATS restarts and loses the draft store', async () => {
    const id = await begin(client, { pool });
    const { position } = await client.conversations.send(id, { text: 'hold restart' });
    const { reply } = await asked('hold restart');
    reply.text('before ');
    let text = '';
    for await (const item of client.stream(id, { after: position })) {
      text += item.text ?? '';
      if (text === 'before after') break;
      if (item.type !== 'chunk') continue;
      await nats.down();
      await nats.up();
      reply.text('after');
    }
    expect((await client.conversations.abort(id)).event.data).toMatchObject({ text: 'before after', attempt: 1 });
  });
});

it('gives the turn of a killed worker to another, which takes its agent over', async () => {
  const pool = `p${++pools}`;
  const [first, id] = [await worker(pool), await begin(client, { pool })];
  const stream = await follow(id);
  await client.conversations.send(id, { text: 'hold kill' });
  (await asked('hold kill')).reply.text('lost');
  await Promise.all([until(() => textOf(stream)), agentIs(client, id, 'running')]);
  await first.child.kill('SIGKILL');
  const second = await worker(pool);
  const { reply } = await asked('hold kill', 1);
  reply.text('found');
  reply.finish();
  expect((await idle(client, id)).lastTurn).toMatchObject({ outcome: 'completed', attempt: 2 });
  expect((await messagesIn(client, id)).map(({ text }) => text)).toEqual(['hold kill', 'found']);
  await until(() => stream.items.at(-1).type === 'end');
  expect(stream.items.map(({ type, text }) => text ?? type)).toEqual([
    'message',
    'start',
    'lost',
    'start',
    'found',
    'message',
    'end',
  ]);
  expect((await agentIs(client, id, 'running')).lease.holder).toMatch(`:${second.child.process.pid}`);
  expect(await second.child.kill('SIGTERM')).toBe(0);
});

it('refuses the writes of a frozen worker after a takeover or an abort, and that worker stops its work when it resumes', async () => {
  const pool = `p${++pools}`;
  const frozen = await worker(pool);
  const [taken, aborted] = [await begin(client, { pool }), await begin(client, { pool })];
  const stream = await follow(taken);
  await client.conversations.send(taken, { text: 'hold taken' });
  await client.conversations.send(aborted, { text: 'hold aborted' });
  const stale = [await asked('hold taken'), await asked('hold aborted')];
  await Promise.all([taken, aborted].map((id) => agentIs(client, id, 'running')));
  frozen.child.process.kill('SIGSTOP');
  expect((await client.conversations.abort(aborted)).entity.state).toBe('idle');

  await worker(pool);
  expect((await say(client, aborted, 'next')).text).toBe('re: next');
  const fresh = await asked('hold taken', 1);
  stale[0].reply.text('stale');
  stale[0].reply.finish();
  frozen.child.process.kill('SIGCONT');
  await until(async () => stale[1].request.cancelled && (await frozen.api.metric('wakeline_worker_agents')) === 0);
  fresh.reply.text('fresh');
  fresh.reply.finish();
  await until(() => stream.items.at(-1).type === 'end');
  expect([textOf(stream), (await idle(client, taken)).messageCount]).toEqual(['fresh', 2]);
});
