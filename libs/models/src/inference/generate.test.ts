import { expect, it } from '@jest/globals';
import { ProviderServer, until } from '@testing';
import { ModelSelector } from '../selection/model-selector.js';
import { generate } from './generate.js';

const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Is anyone there?' }] }];
const text = (delta: string) => ({ type: 'text-delta', id: '0', delta });

async function start(options: object, more = {}, policy = {}) {
  const controller = new AbortController();
  const received: string[] = [];
  const chosen = await new ModelSelector({ env: {}, ...options }).choose({});
  const generation = { prompt, signal: controller.signal, onText: (delta) => received.push(delta), ...more };
  return { controller, received, outcome: generate(chosen, generation, policy).catch((error) => error) };
}

/** An application's model that ignores its abort signal. */
function createStubbornModel() {
  const state = { cancelled: false, parts: undefined, open: undefined };
  const stream = new ReadableStream({
    start(controller) {
      state.parts = controller;
    },
    cancel() {
      state.cancelled = true;
    },
  });
  const opened = new Promise((resolve) => (state.open = () => resolve({ stream })));
  return Object.assign(state, { model: { modelId: 'stubborn', doStream: () => opened } });
}

async function startRateLimitedServer(headers: Record<string, string>) {
  const server = await ProviderServer.start('openai-compatible');
  server.answer = (_, reply) => reply.refuse(429, 'Later', headers);
  return { server, env: { ...server.env, WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm' } };
}

it("streams the echo model's reply, which says that it is not a real model", async () => {
  const { received, outcome } = await start({ fallback: 'echo' });
  expect(await outcome).toMatchObject({ finishReason: 'stop', inputTokens: 4, outputTokens: 18 });
  expect(received.length).toBeGreaterThan(1);
  expect(received.join('')).toMatch(/echo provider, not a real model.*Is anyone there\?$/s);
});

it('ends on an abort although the model has not answered, and cancels its late stream', async () => {
  const stubborn = createStubbornModel();
  const { controller, received, outcome } = await start({ model: stubborn.model });
  controller.abort('stop');
  expect(await outcome).toBe('stop');
  stubborn.parts.enqueue(text('late'));
  stubborn.open();
  await until(() => stubborn.cancelled);
  expect(received).toEqual([]);
});

it('delivers no text after an abort, although more is waiting', async () => {
  const stubborn = createStubbornModel();
  const received: string[] = [];
  const onText = (delta: string) => {
    received.push(delta);
    controller.abort('stop');
  };
  const { controller, outcome } = await start({ model: stubborn.model }, { onText });
  for (const delta of ['a', 'b']) stubborn.parts.enqueue(text(delta));
  stubborn.open();
  expect(await outcome).toBe('stop');
  expect(received).toEqual(['a']);
});

it('cancels the request to a model that goes silent', async () => {
  const stubborn = createStubbornModel();
  stubborn.open();
  const { outcome } = await start({ model: stubborn.model }, {}, { silenceMs: 20 });
  expect(await outcome).toMatchObject({ reason: 'COMMUNICATION_FAILED', message: expect.stringContaining('silent') });
  await until(() => stubborn.cancelled);
});

it("rethrows a callback's error unchanged", async () => {
  const callbackError = new Error('Over budget');
  const onText = () => {
    throw callbackError;
  };
  expect(await (await start({ fallback: 'echo' }, { onText })).outcome).toBe(callbackError);
});

it("turns the failure of an application's model into an error for the user", async () => {
  const model = { modelId: 'mine', doStream: () => Promise.reject(new TypeError('No GPU')) };
  expect(await (await start({ model })).outcome).toMatchObject({
    reason: 'MESSAGE_PROCESSING_FAILED',
    message: 'The provider custom could not answer: No GPU.',
    cause: { name: 'TypeError', stack: expect.stringContaining('generate.test.ts') },
  });
});

it('limits the wait that Retry-After asks for', async () => {
  const { server, env } = await startRateLimitedServer({ 'retry-after': '86400' });
  const { outcome } = await start({ env }, {}, { maxWaitMs: 1 });
  expect(await outcome).toMatchObject({ reason: 'COMMUNICATION_FAILED' });
  expect(server.requests).toHaveLength(4);
});

it('ends on an abort between tries', async () => {
  const { server, env } = await startRateLimitedServer({ 'retry-after': '86400' });
  const { controller, outcome } = await start({ env }, {}, { maxWaitMs: 1e9 });
  await until(() => server.requests.length);
  controller.abort('stop');
  expect(await outcome).toBe('stop');
  expect(server.requests).toHaveLength(1);
});
