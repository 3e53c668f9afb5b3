import { agentIs, idle, messagesIn, Proxy, say, until } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import { WakelineError } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';
import { check, client, dev, host, starts, stopWorkers, texts } from './hosting.js';

afterEach(stopWorkers);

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

  it('makes one model call for a turn that lasts many TTLs, and stores a reply of 1.1 MiB', async () => {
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

  it('grows the log linearly over 100 turns: no event repeats the history', async () => {
    const id = await (await host()).begin();
    for (let turn = 0; turn < 100; turn += 25) {
      await Promise.all(Array.from({ length: 25 }, () => client.conversations.send(id, { text: 'x'.repeat(100) })));
      await idle(client, id);
    }
    const { items } = await client.conversations.events(id, { limit: 1000 });
    expect(items).toHaveLength(301);
    expect(Math.max(...items.map(({ event }) => JSON.stringify(event).length))).toBeLessThan(1100);
  });

  it('counts the prompt of a turn that is aborted before its first token', async () => {
    const proxy = await Proxy.before(dev.url);
    const id = await (await host({ url: proxy.url })).begin();
    await client.conversations.send(id, { text: `hold ${'x'.repeat(3495)}` });
    // The agent is registered once the first write is answered, or soon after it is sent.
    await until(() => proxy.seen.some(({ path }) => path.endsWith('/write')));
    await agentIs(client, id, 'running');
    expect((await client.conversations.abort(id)).entity).toMatchObject({ tokens: 1004, messageCount: 1 });
  });

  it('stops a runaway turn by the budgets of its conversation and its owner, which a deletion does not reset', async () => {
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
  it('tells the user plainly of any failure, logs its stack and context, keeps working, and lets the turn be retried', async () => {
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
