import { agentIs, idle, messagesIn, Proxy, say, until } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import fc from 'fast-check';
import { check, client, dev, host, starts, stopWorkers, texts } from './hosting.js';

afterEach(stopWorkers);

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

  it("gives the model each conversation's own history, on a new agent or the old one, and routes no message elsewhere", async () => {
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

  it('keeps exactly one agent for each conversation, across two workers', async () => {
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

  it('disposes of the least recently used agent, never of one in use, and makes turns wait when all are busy', async () => {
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
  ])(
    'disposes of any agents %s, removes them from the registry, and keeps their history',
    async (_, limits, reason) => {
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
    },
  );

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

  it("fails one turn if another agent has the id of the conversation's agent, leaves that agent alone, and then uses another id", async () => {
    const id = await (await host()).begin();
    await client.agents.register(`conversation-${id}`, { name: 'mine', version: '1' });
    expect((await say(client, id, 'one')).reason).toBe('CREATION_FAILED');
    expect((await say(client, id, 'two')).text).toBe('re: two');
    expect(await client.agents.get((await client.conversations.get(id)).agent)).toMatchObject({ state: 'running' });
    expect(await client.agents.get(`conversation-${id}`)).toMatchObject({ name: 'mine', revision: 1 });
  });

  it("holds back a conversation's turns while an operator has paused its agent, and no other conversation's", async () => {
    const { model, begin } = await host({ maxAgents: 1 });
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

  it('loads a conversation of any length by reading only its end, and reports that it trimmed the history', async () => {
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

describe('settings', () => {
  it('replaces all agents for a new provider without interrupting a turn, and none for other settings', async () => {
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

  it('names every missing setting, in a validation and in the turn that needs it', async () => {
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
