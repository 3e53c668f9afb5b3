import { afterEach, expect, it, jest } from '@jest/globals';
import { ProviderServer, repeatBack, SERVED_PROVIDERS, until } from '@testing';
import { diagnose } from '../errors/diagnose.js';
import { ModelSelector } from '../selection/model-selector.js';
import { generate } from './generate.js';

const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }];
const generation = { prompt, signal: new AbortController().signal, onText: () => {} };

afterEach(() => void jest.restoreAllMocks());

it.each(SERVED_PROVIDERS)('restarts the silence timer at each ping of %s', async (provider) => {
  const server = await ProviderServer.start(provider);
  const chosen = await new ModelSelector({ env: server.env }).choose({ provider, model: 'm' });
  const timers = jest.spyOn(globalThis, 'setTimeout');
  const silenceMs = 123_456;
  const requestReceived = new Promise((resolve) => (server.answer = (_, reply) => resolve(reply)));
  const outcome = generate(chosen, generation, { silenceMs });
  const reply = await requestReceived;
  const silence = timers.mock.results[timers.mock.calls.findIndex(([, ms]) => ms === silenceMs)].value;
  const refresh = jest.spyOn(silence, 'refresh');

  // The first pings come with the opening of the stream, which has parts of its own.
  for (let pings = 0; pings < 10; pings++) {
    refresh.mockClear();
    reply.ping();
    await until(() => refresh.mock.calls.length > 0, 5000);
  }
  reply.text('Done');
  reply.finish();
  expect((await outcome).finishReason).toBe('stop');
});

it("waits for the delay in the body of Gemini's 429", async () => {
  const server = await ProviderServer.start('gemini');
  const chosen = await new ModelSelector({ env: server.env }).choose({ provider: 'gemini', model: 'm' });
  server.answer = (_, reply) => reply.rateLimit(47);
  expect(diagnose(await chosen.model.doStream({ prompt }).catch((error) => error)).retryAfterMs).toBe(47_000);

  // If the delay were not used, the usual wait would outlast the test.
  server.answer = (_, reply) => {
    server.answer = repeatBack;
    reply.rateLimit(0);
  };
  const policy = { backoffMs: 3_600_000, maxWaitMs: 3_600_000 };
  expect((await generate(chosen, generation, policy)).finishReason).toBe('stop');
});
