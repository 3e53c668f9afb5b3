import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it } from '@jest/globals';
import { defer, ProviderServer, SERVED_PROVIDERS } from '@testing';
import { ModelSelector } from '../selection/model-selector.js';
import { checkProvider } from './check-provider.js';

const { signal } = new AbortController();
const check = (env, choice) => new ModelSelector({ env }).check({ model: 'm', ...choice }, signal);
const COMPATIBLE = { provider: 'openai-compatible' };

async function startServer(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe.each(SERVED_PROVIDERS)('%s', (provider) => {
  it('passes the check with or without a list of models, and is sent no message', async () => {
    const server = await ProviderServer.start(provider);
    expect(await check(server.env, { provider })).toEqual(provider === 'bedrock' ? {} : { models: ['m'] });
    server.models = undefined;
    server.answer = (_, reply) => reply.refuse(400, 'At least one message is required');
    expect(await check(server.env, { provider })).toEqual({});
    expect(server.requests.flatMap(({ messages }) => messages)).toEqual([]);
  });

  it('is reported when it refuses the key, and when it is down', async () => {
    const server = await ProviderServer.start(provider);
    server.accepts = () => false;
    const { problem } = await check(server.env, { provider });
    expect(problem).toMatch(/refused the key.*\[key\]/);
    await server.close();
    expect(await check(server.env, { provider })).toEqual({ problem: expect.stringContaining('could not be reached') });
  });
});

it('lists models while none is chosen, and warns of a chosen model that is not listed', async () => {
  const server = await ProviderServer.start('openai-compatible');
  server.models = ['qwen3:latest', 'not an id'];
  const models = ['qwen3:latest'];
  expect(await check(server.env, { ...COMPATIBLE, model: undefined })).toEqual({ models });
  expect(await check(server.env, { ...COMPATIBLE, model: 'qwen3' })).toEqual({ models });
  expect(await check(server.env, COMPATIBLE)).toEqual({
    models,
    warning: expect.stringContaining('not list the model m'),
  });
});

it('reports a model that Bedrock does not have', async () => {
  const server = await startServer((_, response) => {
    response.writeHead(400, { 'content-type': 'application/json' });
    response.end('{"message":"The provided model identifier is invalid."}');
  });
  const env = { WAKELINE_BEDROCK_URL: server, AWS_BEARER_TOKEN_BEDROCK: 'key', AWS_REGION: 'eu-west-1' };
  expect((await check(env, { provider: 'bedrock' })).problem).toContain('model identifier is invalid');
});

it('reports an address that lacks its /v1, and an address that leads to a web page', async () => {
  const server = await ProviderServer.start('openai-compatible');
  expect((await check({ WAKELINE_OPENAI_URL: new URL(server.url).origin }, COMPATIBLE)).problem).toMatch(
    /HTTP 404.*ends in \/v1/s,
  );
  const site = await startServer((_, response) => response.end('<html>Welcome</html>'));
  expect(await check({ WAKELINE_OPENAI_URL: site }, COMPATIBLE)).toEqual({ problem: expect.any(String) });
});

it('gives up on a server that never answers', async () => {
  const connection = { url: await startServer(() => {}), region: '', keys: {} };
  const { problem } = await checkProvider({ ...COMPATIBLE, connection }, signal, 50);
  expect(problem).toBe('The provider openai-compatible did not answer in 0.05 s.');
});
