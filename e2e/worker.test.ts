import { agentIs, begin, idle, messagesIn, OwnModel, Proxy, say, startDev, until } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import { WakelineError } from '@wakeline/domain';
import { Worker } from '@wakeline/runtime';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';

let dev, client;
let pools = 0;
const workers = [];

beforeAll(async () => {
  dev = await startDev();
  client = new Client({ url: dev.url });
});
afterEach(() => Promise.all(workers.splice(0).map((worker) => worker.stop())));

/** A worker in this process with a model of its own, in a pool of its own unless told. */
async function host({ pool = `p${++pools}`, ...options } = {}) {
  const [model, lines] = [new OwnModel(), []];
  const log = (level) => (fields, msg) => lines.push({ level, msg, ...fields });
  const logger = { info: log('info'), warn: log('warn'), error: log('error') };
  const worker = new Worker({ url: dev.natsUrl, env: {}, graceMs: 0, model, logger, pool, ...options });
  workers.push(worker);
  await until(() => !worker.status().unready);
  const logged = (msg, id) => until(() => lines.find((line) => line.msg === msg && line.conversation === id));
  return { worker, model, lines, logged, pool, begin: (input) => begin(client, { pool, ...input }) };
}

const check = (property, numRuns = 5) => fc.assert(property, { numRuns, endOnFailure: true });
const texts = (length) => fc.array(awkwardText(40), { minLength: 1, maxLength: length });
const agentEvents = async (id) => (await client.agents.events(`conversation-${id}`)).items.map(({ event }) => event);
const starts = async (id) => (await agentEvents(id)).filter(({ data }) => data.to === 'running').length;

describe('agents', () => {
  it('makes any new conversation a running agent of that id on first use, with its capabilities and no history', async () => {
    const { model, pool } = await host();
    const ids = fc.stringMatching(/^[A-Za-z0-9][\w-]{10,127}$/, { size: 'max' });
    await check(
      fc.asyncProperty(ids, fc.constantFrom('chat', 'build', 'feedback'), async (id, mode) => {
        const { entity } = await client.conversations.create(id, { mode, pool });
        expect(entity).toMatchObject({ messageCount: 0, agent: null });
        await say(client, id, 'first');
        expect(model.calls.at(-1).said).toEqual(['user: first']);
        const { items } = await client.agents.list({ label: `conversation=${id}` });
        expect(items).toMatchObject([{ state: 'running', capabilities: [{ name: mode }], labels: { mode } }]);
        expect(await client.conversations.get(id)).toMatchObject({
          agent: items[0].id,
          participatingAgents: [items[0].id],
        });
      }),
    );
  });

  it("keeps an agent's last activity in the registry", async () => {
    const id = await (await host()).begin();
    await say(client, id, 'one');
    const { at } = await say(client, id, 'two');
    const active = async () => (await client.agents.get(`conversation-${id}`)).labels.lastActiveAt;
    await until(async () => (await active()) >= at);
    expect(await starts(id)).toBe(1);
  });

  it('gives any conversation its own history again, on a new agent or the old one, and routes no message elsewhere', async () => {
    const { model, begin } = await host({ maxAgents: 2 });
    const ids = [await begin(), await begin(), await begin()];
    const said = new Map(ids.map((id) => [id, []]));
    await check(
      fc.asyncProperty(fc.constantFrom(...ids), awkwardText(40), async (id, text) => {
        const calls = model.calls.length;
        await say(client, id, text);
        said.get(id).push(`user: ${text}`);
        expect(model.calls.slice(calls).map((call) => call.said)).toEqual([said.get(id)]);
        said.get(id).push(`assistant: re: ${text}`);
      }),
      15,
    );
  });

  it('keeps one agent for each of any conversations, across two workers', async () => {
    const first = await host();
    const second = await host({ pool: first.pool });
    await check(
      fc.asyncProperty(fc.array(texts(3), { minLength: 1, maxLength: 3 }), async (scripts) => {
        const ids = await Promise.all(scripts.map(() => first.begin()));
        await Promise.all(
          scripts.map(async (script, at) => {
            for (const text of script) await say(client, ids[at], text);
          }),
        );
        const held = [...first.worker.status().agents, ...second.worker.status().agents];
        expect(held.filter((id) => ids.includes(id)).sort()).toEqual(ids.toSorted());
        for (const id of ids) expect(await starts(id)).toBe(1);
      }),
      3,
    );
  });

  it('disposes of the least recently used, and never of one in use; when all are busy, turns wait', async () => {
    const { worker, model, begin } = await host({ maxAgents: 2 });
    const [a, b, c, d] = [await begin(), await begin(), await begin(), await begin()];
    for (const id of [a, b, a, c]) await say(client, id, 'hi');
    expect(worker.status().agents).toEqual([a, c]);
    await agentIs(client, b, 'stopped');

    await client.conversations.send(a, { text: 'hold a' });
    await client.conversations.send(c, { text: 'hold c' });
    const [, held] = [await model.asked('hold a'), await model.asked('hold c')];
    await client.conversations.send(d, { text: 'waits' });
    await client.conversations.rename(d, { title: 'still waiting' });
    expect((await client.conversations.get(d)).state).toBe('waiting');
    held.text('done');
    held.finish();
    await idle(client, d);
    expect(worker.status().agents).toEqual([a, d]);
    expect((await client.conversations.get(a)).state).toBe('replying');
  });

  it.each([
    ['that are idle too long', { idleMs: 0 }, 'it was idle'],
    ['that are idle when memory is short', { memoryBytes: 1 }, 'the worker is short of memory'],
  ])('disposes of any agents %s, takes them from the registry, and keeps their history', async (_, limits, reason) => {
    const { worker, model, begin } = await host(limits);
    const busy = await begin();
    await client.conversations.send(busy, { text: 'hold' });
    const ids = [];
    await check(
      fc.asyncProperty(awkwardText(40), async (text) => {
        const id = await begin();
        ids.push(id);
        await say(client, id, text);
        expect(await agentIs(client, id, 'stopped')).toMatchObject({ reason });
        await say(client, id, 'again');
        expect(model.calls.at(-1).said).toEqual([`user: ${text}`, `assistant: re: ${text}`, 'user: again']);
      }),
      2,
    );
    await until(async () => (await client.agents.get(`conversation-${ids[0]}`)).retired);
    await until(() => worker.status().agents.length === 1);
    expect(worker.status().agents).toEqual([busy]);
  });

  it('disposes of the agent of any deleted conversation, idle or mid-reply', async () => {
    const { worker, model, begin } = await host();
    await check(
      fc.asyncProperty(fc.boolean(), async (busy) => {
        const id = await begin();
        await say(client, id, 'hi');
        if (busy) await client.conversations.send(id, { text: `hold ${id}` });
        const call = busy && (await model.asked(`hold ${id}`));
        await client.conversations.delete(id);
        await agentIs(client, id, 'stopped');
        expect(worker.status().agents).toEqual([]);
        if (busy) expect(call.abortSignal.aborted).toBe(true);
      }),
    );
  });

  it('disposes of all agents when it stops, and gives an unfinished turn to another worker', async () => {
    const { worker, model, begin, pool } = await host();
    const [done, cut] = [await begin(), await begin()];
    await say(client, done, 'hi');
    await client.conversations.send(cut, { text: 'hold' });
    (await model.asked('hold')).text('half');
    await worker.stop();
    for (const id of [done, cut]) await until(async () => (await agentIs(client, id, 'stopped')).lease === null);
    const call = await (await host({ pool })).model.asked('hold');
    call.text('whole');
    call.finish();
    expect((await idle(client, cut)).lastTurn).toMatchObject({ outcome: 'completed', attempt: 2 });
    expect((await messagesIn(client, cut)).map(({ text }) => text)).toEqual(['hold', 'whole']);
  });

  it('holds turns while an operator has its agent paused', async () => {
    const { model, begin } = await host();
    const id = await begin();
    await say(client, id, 'hi');
    await client.agents.pause(`conversation-${id}`);
    await agentIs(client, id, 'paused');
    await client.conversations.send(id, { text: 'later' });
    await say(client, await begin(), 'another');
    expect((await client.conversations.get(id)).state).toBe('waiting');
    await client.agents.resume(`conversation-${id}`);
    await idle(client, id);
    expect(model.calls).toHaveLength(3);
  });

  it('switches to a cold conversation of any length by reading only its end, and says that it trimmed', async () => {
    const proxy = await Proxy.before(dev.url);
    const { model, pool } = await host({ url: proxy.url });
    await client.settings.change(pool, { contextTokens: 1000 });
    await check(
      fc.asyncProperty(fc.integer({ min: 1, max: 4 }), async (thousands) => {
        const [id, total] = [crypto.randomUUID(), thousands * 1000];
        for (let index = 0; index < total; index += 1000) {
          const messages = Array.from({ length: 1000 }, (_, at) => ({
            role: at % 2 ? 'model' : 'user',
            text: `m${index + at}`,
          }));
          await client.conversations.import(id, { pool, fingerprint: 'f', total, index, messages });
        }
        await say(client, id, 'now');
        const { said } = model.calls.at(-1);
        const { trimmed } = (await client.conversations.get(id)).lastTurn;
        expect([said[0], said.at(-2), said.length]).toEqual([
          `user: m${trimmed}`,
          `assistant: m${total - 1}`,
          total + 1 - trimmed,
        ]);
        expect(proxy.seen.filter(({ path }) => path.includes(`${id}/messages`))).toHaveLength(1);
      }),
      2,
    );
  });
});

describe('turns', () => {
  it('answers any concurrent messages, each in its own conversation, while another conversation hangs', async () => {
    const { model, begin } = await host();
    await client.conversations.send(await begin(), { text: 'hold' });
    await model.asked('hold');
    await check(
      fc.asyncProperty(fc.array(texts(4), { minLength: 2, maxLength: 5 }), async (scripts) => {
        const ids = await Promise.all(scripts.map(() => begin()));
        await Promise.all(
          scripts.flatMap((script, at) => script.map((text) => client.conversations.send(ids[at], { text }))),
        );
        for (const [at, id] of ids.entries()) {
          await idle(client, id);
          const messages = await messagesIn(client, id);
          const asked = messages.filter(({ role }) => role === 'user');
          expect(asked.map(({ text }) => text).sort()).toEqual(scripts[at].toSorted());
          const replies = messages.filter(({ role }) => role === 'model').map(({ turn, text }) => [turn, text]);
          expect(replies).toEqual(asked.map(({ index, text }) => [index, `re: ${text}`]));
        }
      }),
      3,
    );
  });

  it('queues, rejects or interrupts for a message that comes mid-reply, and never interleaves replies', async () => {
    const { model, begin } = await host();
    const id = await begin();
    const { position } = await client.conversations.send(id, { text: 'hold 1' });
    const first = await model.asked('hold 1');
    await expect(client.conversations.send(id, { text: 'no', whenBusy: 'reject' })).rejects.toMatchObject({
      reason: 'busy',
    });
    await client.conversations.send(id, { text: 'hold 2' });
    first.text('one');
    expect(model.calls).toHaveLength(1);
    first.finish();
    const second = await model.asked('hold 2');
    expect(second.said).toEqual(['user: hold 1', 'assistant: one', 'user: hold 2']);
    second.text('tw');
    for await (const { text } of client.stream(id, { after: position })) if (text === 'tw') break;
    await say(client, id, 'three', { whenBusy: 'interrupt' });
    expect(second.abortSignal.aborted).toBe(true);
    expect((await messagesIn(client, id)).map(({ text, outcome }) => [text, outcome])).toEqual([
      ['hold 1', undefined],
      ['hold 2', undefined],
      ['one', 'completed'],
      ['tw', 'aborted'],
      ['three', undefined],
      ['re: three', 'completed'],
    ]);
  });

  it('aborts any unresponsive agent, before or after its first token, and answers the next message with a fresh one', async () => {
    const { model, begin } = await host();
    await check(
      fc.asyncProperty(fc.constantFrom('', ' ', 'partial'), async (partial) => {
        const id = await begin();
        const { position } = await client.conversations.send(id, { text: `hold ${id}` });
        (await model.asked(`hold ${id}`)).text(partial);
        if (partial) for await (const { type } of client.stream(id, { after: position })) if (type === 'chunk') break;
        await agentIs(client, id, 'running');
        expect((await client.conversations.abort(id)).entity).toMatchObject({
          state: 'idle',
          lastTurn: { outcome: 'aborted' },
        });
        expect((await say(client, id, 'next')).text).toBe('re: next');
        const kept = partial.trim() ? [`assistant: ${partial}`] : [];
        expect(model.calls.at(-1).said).toEqual([`user: hold ${id}`, ...kept, 'user: next']);
        expect(await starts(id)).toBe(2);
      }),
    );
  });

  it("gives the model a message's files, images, system instruction and settings, for that turn", async () => {
    const { model, begin } = await host();
    const id = await begin();
    const more = {
      files: [{ path: 'a.txt', content: 'A' }],
      images: ['data:image/png;base64,iVBORw0KGgoAAAA='],
      system: 'Be brief',
      settings: { temperature: 0.25, maxOutputTokens: 99 },
    };
    await say(client, id, 'look', more);
    await say(client, id, 'more');
    const looked = 'user: <file path="a.txt">\nA\n</file>|[image]|look';
    expect(model.calls[0]).toMatchObject({
      said: ['system: Be brief', looked],
      temperature: 0.25,
      maxOutputTokens: 99,
    });
    expect([model.calls[1].said[0], model.calls[1].temperature]).toEqual([looked, undefined]);
  });

  it('makes one model call for a turn that outlasts its lease many times, and lands a reply of 1.1 MiB', async () => {
    const proxy = await Proxy.before(dev.url);
    const { model, begin } = await host({ url: proxy.url, ttlMs: 1000 });
    const id = await begin();
    const { position } = await client.conversations.send(id, { text: 'hold' });
    const call = await model.asked('hold');
    await until(() => proxy.seen.filter(({ path }) => path.endsWith(`conversations/${id}/heartbeat`)).length > 8);
    const long = '😀 é\n'.repeat(150_000);
    call.text(long);
    call.finish();
    expect((await idle(client, id)).lastTurn).toMatchObject({ outcome: 'completed', attempt: 1 });
    expect((await messagesIn(client, id))[1].text === long).toBe(true);
    let streamed = '';
    for await (const item of client.stream(id, { after: position })) {
      if (item.type === 'end') break;
      if (item.type === 'chunk') streamed += item.text;
    }
    expect([streamed === long, model.calls.length]).toEqual([true, 1]);
  });

  it('grows the log in a line over 100 turns: no event repeats the history', async () => {
    const id = await (await host()).begin();
    for (let turn = 0; turn < 100; turn += 25) {
      await Promise.all(Array.from({ length: 25 }, () => client.conversations.send(id, { text: 'x'.repeat(100) })));
      await idle(client, id);
    }
    const { items } = await client.conversations.events(id, { limit: 1000 });
    expect(items).toHaveLength(301);
    expect(Math.max(...items.map(({ event }) => JSON.stringify(event).length))).toBeLessThan(1100);
  });

  it('stops a runaway by the budget of its conversation and of its owner, which a delete does not give back', async () => {
    const { model, pool } = await host();
    const owner = new Client({ url: dev.url, token: (await dev.api.grant('spender', { role: 'operator' })).token });
    await client.settings.change(pool, { conversationTokens: 150, ownerTokensPerDay: 250 });
    await owner.conversations.create('spent-1', { pool });
    await owner.conversations.send('spent-1', { text: 'hold' });
    for (const text of ['two', 'three']) await owner.conversations.send('spent-1', { text });
    const call = await model.asked('hold');
    call.text('one');
    call.finish();
    expect(await idle(owner, 'spent-1')).toMatchObject({ tokens: 200, lastTurn: { outcome: 'failed' } });
    expect(model.calls.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([150, 50]);
    const refused = (words) => ({ reason: 'budget_spent', message: expect.stringContaining(words) });
    await expect(owner.conversations.send('spent-1', { text: 'x' })).rejects.toMatchObject(
      refused('conversationTokens'),
    );

    await owner.conversations.delete('spent-1');
    await owner.conversations.create('spent-2', { pool });
    await say(owner, 'spent-2', 'last');
    await expect(owner.conversations.send('spent-2', { text: 'x' })).rejects.toMatchObject(
      refused('ownerTokensPerDay'),
    );
    const other = new Client({ url: dev.url, token: (await dev.api.grant('saver', { role: 'operator' })).token });
    await other.conversations.create('spent-3', { pool });
    expect((await say(other, 'spent-3', 'others')).text).toBe('re: others');
  });
});

describe('failures', () => {
  it('tells the user plainly of any failure, logs its stack and context, goes on, and lets the turn be retried', async () => {
    const proxy = await Proxy.before(dev.url);
    const { begin, logged } = await host({ url: proxy.url, idleMs: 0 });
    const paths = { CREATION_FAILED: /agents\/.*\/attach/, LOAD_FAILED: /\/messages/ };
    for (const reason of ['CREATION_FAILED', 'LOAD_FAILED', 'MESSAGE_PROCESSING_FAILED']) {
      const id = await begin();
      // Too long for an event, so that the worker has to read it from the view.
      const text = { LOAD_FAILED: 'x'.repeat(400_000), MESSAGE_PROCESSING_FAILED: 'throw' }[reason] ?? 'hi';
      proxy.refuses = (path) => paths[reason]?.test(path) && new WakelineError('internal', 'It broke');
      const message = await say(client, id, text);
      expect(message).toMatchObject({ role: 'error', reason, text: expect.not.stringMatching(/\n\s+at /) });
      const { err, ...line } = await logged('failed to answer a message', id);
      expect(line).toMatchObject({ level: 'error', operation: 'answer a message', reason });
      expect(err.cause.stack).toMatch(/\n\s+at /);

      proxy.refuses = () => false;
      await client.conversations.retry(id);
      expect((await idle(client, id)).lastTurn).toMatchObject({
        turn: 0,
        outcome: text === 'throw' ? 'failed' : 'completed',
      });
    }
  });

  it("logs each operation on any conversation's agent, with its context", async () => {
    const { begin, logged } = await host({ idleMs: 0 });
    await check(
      fc.asyncProperty(awkwardText(40), async (text) => {
        const id = await begin();
        await say(client, id, text);
        const durationMs = expect.any(Number);
        expect(await logged('made an agent', id)).toMatchObject({ agent: `conversation-${id}`, durationMs });
        expect(await logged('saved a turn', id)).toMatchObject({ messageCount: 2, durationMs });
        expect(await logged('ended a turn', id)).toMatchObject({ outcome: 'completed', outputTokens: 40, durationMs });
        expect(await logged('disposed of an agent', id)).toMatchObject({ reason: 'it was idle', durationMs });
      }),
      2,
    );
  });

  it('retries any failed save three times with backoff before it reports it, and then saves it once', async () => {
    const proxy = await Proxy.before(dev.url);
    const { model, begin, lines } = await host({ url: proxy.url, saveBackoffMs: 20 });
    await check(
      fc.asyncProperty(fc.integer({ min: 0, max: 5 }), async (failures) => {
        const [id, calls] = [await begin(), model.calls.length];
        const saves = () => proxy.seen.filter(({ path }) => path.endsWith(`${id}/finish`));
        proxy.refuses = (path) =>
          path.endsWith('/finish') && saves().length <= failures && new WakelineError('unavailable', 'Away');
        expect((await say(client, id, 'hi')).text).toBe('re: hi');
        expect([saves().length, model.calls.length - calls]).toEqual([failures + 1, 1]);
        for (const [at, { atMs }] of saves().slice(1, 4).entries())
          expect(atMs - saves()[at].atMs).toBeGreaterThan(20 * 2 ** at - 2);
        expect(lines.filter((line) => line.conversation === id && line.reason === 'PERSISTENCE_FAILED')).toHaveLength(
          failures > 3 ? 1 : 0,
        );
      }),
      8,
    );
  });

  it('keeps any reply that it cannot save, says so, and exports it, while the conversation stays readable', async () => {
    const proxy = await Proxy.before(dev.url);
    const { worker, begin } = await host({ url: proxy.url, saveBackoffMs: 10, ttlMs: 1000 });
    await check(
      fc.asyncProperty(awkwardText(200), async (text) => {
        const id = await begin();
        proxy.breaks(/\/finish/);
        await client.conversations.send(id, { text });
        const kept = await until(() => worker.unsaved()[0]);
        expect(kept).toMatchObject({
          conversation: id,
          turn: 0,
          text: `re: ${text}`,
          error: expect.stringContaining('disk is full'),
        });
        await until(
          async () => (await dev.api.get(`/v1/agents/conversation-${id}/health`)).body.reason === 'unhealthy',
        );
        expect((await dev.api.get(`/v1/conversations/${id}/export`)).body.messages).toMatchObject([
          { role: 'user', text },
        ]);
        proxy.refuses = () => false;
        await idle(client, id);
        await until(() => worker.unsaved().length === 0);
        expect((await messagesIn(client, id))[1].text).toBe(`re: ${text}`);
      }),
      2,
    );
  });
});

describe('settings', () => {
  it('renews all agents for a new provider without cutting off a turn, and none for other settings', async () => {
    const { model, begin, pool } = await host();
    const [resting, busy] = [await begin(), await begin()];
    await say(client, resting, 'hi');
    await client.settings.change(pool, { temperature: 0.5 });
    await say(client, resting, 'again');
    expect([model.calls[1].temperature, await starts(resting)]).toEqual([0.5, 1]);

    await client.conversations.send(busy, { text: 'hold' });
    const call = await model.asked('hold');
    await client.settings.change(pool, { provider: 'echo' });
    expect(await agentIs(client, resting, 'stopped')).toMatchObject({ reason: 'its model or key changed' });
    call.text('whole');
    call.finish();
    expect((await idle(client, busy)).lastTurn).toMatchObject({ outcome: 'completed', provider: 'custom' });
    await agentIs(client, busy, 'stopped');
    expect((await say(client, busy, 'who?')).text).toContain('echo provider');

    expect((await client.settings.reset(pool, { only: ['provider'] })).entity).toMatchObject({ temperature: 0.5 });
    expect((await say(client, busy, 'who?')).text).toBe('re: who?');
  });

  it('names all that is missing, in a validation and in the turn that needs it', async () => {
    expect(await client.settings.validate('nobody')).toMatchObject({
      valid: false,
      missing: ['provider', 'a running worker'],
    });
    const { begin, pool } = await host();
    expect(await client.settings.validate(pool)).toEqual({ valid: true, provider: 'custom', missing: [], workers: 1 });
    const { missing } = await client.settings.validate(pool, { provider: 'gemini' });
    expect(missing.sort()).toEqual(['GEMINI_API_KEY', 'model']);
    await client.settings.change(pool, { provider: 'gemini', model: 'm' });
    expect((await client.settings.validate(pool)).missing).toEqual(['GEMINI_API_KEY']);
    expect(await say(client, await begin(), 'hi')).toMatchObject({
      reason: 'INITIALIZATION_FAILED',
      text: expect.stringContaining('GEMINI_API_KEY'),
    });
  });
});
