import { expect, it } from '@jest/globals';
import { ProviderServer, until } from '@testing';
import { generate } from './generate.js';
import { Models } from './models.js';

const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Is anyone there?' }] }];
const text = (delta: string) => ({ type: 'text-delta', id: '0', delta });

async function start(options: object, more = {}, policy = {}) {
  const controller = new AbortController();
  const heard: string[] = [];
  const chosen = await new Models({ env: {}, ...options }).choose({});
  const generation = { prompt, signal: controller.signal, onText: (delta) => heard.push(delta), ...more };
  return { controller, heard, outcome: generate(chosen, generation, policy).catch((error) => error) };
}

/** An application's model that takes no notice of its signal. */
function deafModel() {
  const state = { cancelled: false, parts: undefined, open: undefined };
  const stream = new ReadableStream({
    start: (parts) => void (state.parts = parts),
    cancel: () => void (state.cancelled = true),
  });
  const opened = new Promise((resolve) => (state.open = () => resolve({ stream })));
  return Object.assign(state, { model: { modelId: 'deaf', doStream: () => opened } });
}

async function refusing(headers: Record<string, string>) {
  const server = await ProviderServer.start('openai-compatible');
  server.answer = (_, reply) => reply.refuse(429, 'Later', headers);
  return { server, env: { ...server.env, WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm' } };
}

it('echoes, and says that it is no real model', async () => {
  const { heard, outcome } = await start({ fallback: 'echo' });
  expect(await outcome).toMatchObject({ finishReason: 'stop', inputTokens: 4, outputTokens: 18 });
  expect(heard.length).toBeGreaterThan(1);
  expect(heard.join('')).toMatch(/echo provider, not a real model.*Is anyone there\?$/s);
});

it('ends on an abort although the model has not answered, and cancels its late stream', async () => {
  const deaf = deafModel();
  const { controller, heard, outcome } = await start({ model: deaf.model });
  controller.abort('stop');
  expect(await outcome).toBe('stop');
  deaf.parts.enqueue(text('late'));
  deaf.open();
  await until(() => deaf.cancelled);
  expect(heard).toEqual([]);
});

it('delivers no text after an abort, although more is waiting', async () => {
  const deaf = deafModel();
  const heard: string[] = [];
  const onText = (delta: string) => heard.push(delta) && controller.abort('stop');
  const { controller, outcome } = await start({ model: deaf.model }, { onText });
  for (const delta of ['a', 'b']) deaf.parts.enqueue(text(delta));
  deaf.open();
  expect(await outcome).toBe('stop');
  expect(heard).toEqual(['a']);
});

it('gives up a model that goes silent', async () => {
  const deaf = deafModel();
  deaf.open();
  const { outcome } = await start({ model: deaf.model }, {}, { silenceMs: 20 });
  expect(await outcome).toMatchObject({ reason: 'COMMUNICATION_FAILED', message: expect.stringContaining('silent') });
  await until(() => deaf.cancelled);
});

it("passes on its caller's own error as it is", async () => {
  const mine = new Error('Over budget');
  const onText = () => {
    throw mine;
  };
  expect(await (await start({ fallback: 'echo' }, { onText })).outcome).toBe(mine);
});

it("words the failure of an application's model", async () => {
  const model = { modelId: 'mine', doStream: () => Promise.reject(new TypeError('No GPU')) };
  expect(await (await start({ model })).outcome).toMatchObject({
    reason: 'MESSAGE_PROCESSING_FAILED',
    message: 'The provider custom could not answer: No GPU.',
    cause: { name: 'TypeError', stack: expect.stringContaining('generate.test.ts') },
  });
});

it('bounds the wait that Retry-After asks for', async () => {
  const { server, env } = await refusing({ 'retry-after': '86400' });
  const { outcome } = await start({ env }, {}, { maxWaitMs: 1 });
  expect(await outcome).toMatchObject({ reason: 'COMMUNICATION_FAILED' });
  expect(server.requests).toHaveLength(4);
});

it('ends on an abort between tries', async () => {
  const { server, env } = await refusing({ 'retry-after': '86400' });
  const { controller, outcome } = await start({ env }, {}, { maxWaitMs: 1e9 });
  await until(() => server.requests.length);
  controller.abort('stop');
  expect(await outcome).toBe('stop');
  expect(server.requests).toHaveLength(1);
});
