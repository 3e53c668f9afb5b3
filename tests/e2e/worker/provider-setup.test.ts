import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { begin, newDatabase, ProviderServer, refusedDev, say, startDev, tempDir, wakeline } from '@testing';
import { Client } from '@wakeline/sdk';

const server = await ProviderServer.start('openai-compatible');
const flags = ['--provider', 'openai-compatible', '--model', 'm', '--model-url', server.url];
const env = { WAKELINE_DATABASE_URL: await newDatabase(), OPENAI_API_KEY: 'sk-meant-for-openai' };
let dev = await startDev({ env, args: flags });
let client = new Client({ url: dev.url });

const validate = async () => {
  const { code, stdout } = await wakeline(['settings', 'validate', 'default', '--json', '--url', dev.url]).result();
  return { code, ...JSON.parse(stdout) };
};

it("answers with the flags' model, and sends it no key that was meant for OpenAI", async () => {
  expect((await say(client, await begin(client), 'hi')).text).toBe('re: hi');
  expect(server.requests).toMatchObject([{ model: 'm', key: undefined }]);
  expect(await validate()).toMatchObject({ code: 0, valid: true, models: ['m'] });
});

it('lets the flags replace a saved choice, and keeps the other settings', async () => {
  await client.settings.change('default', { provider: 'echo', temperature: 0.5 });
  await dev.child.kill('SIGTERM');
  dev = await startDev({ env, args: flags, data: dev.data });
  client = new Client({ url: dev.url });
  expect((await say(client, await begin(client), 'again')).text).toBe('re: again');
  expect(server.requests.at(-1).temperature).toBe(0.5);
});

it("explains how to give `run FILE` a model, since dev's flags don't apply to it", async () => {
  const file = join(tempDir(), 'ask.yaml');
  writeFileSync(file, 'id: ask\ngoal: Ask\nskills: { ask: { prompt: Why? } }\nsteps: [{ id: ask, skill: ask }]\n');
  const run = (variables) => wakeline(['run', file, '--out', tempDir(), '--url', dev.url], variables).result();
  expect(await run({})).toMatchObject({ code: 1, stderr: expect.stringContaining("don't reach it") });
  const variables = { WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm', WAKELINE_OPENAI_URL: server.url };
  expect(await run(variables)).toMatchObject({ code: 0, stdout: expect.stringContaining('Why?') });
});

it('accepts no provider address from a caller', async () => {
  const { status } = await dev.api.get(`/v1/settings/default/validate?url=${server.url}`);
  expect(status).toBe(400);
});

it('checks unsaved settings with the provider only for an admin', async () => {
  const viewer = new Client({ url: dev.url, token: (await client.tokens.create('looker', { role: 'viewer' })).token });
  expect(await viewer.settings.validate('default')).toMatchObject({ models: ['m'] });
  const tried = await viewer.settings.validate('default', { model: 'other' });
  expect([tried.models, tried.warning]).toEqual([undefined, expect.stringContaining('was not asked')]);
  expect(await client.settings.validate('default', { model: 'other' })).toMatchObject({ models: ['m'] });
});

it('fails a validation once the model server is down', async () => {
  await server.close();
  const problem = expect.stringContaining('could not be reached');
  expect(await validate()).toMatchObject({ code: 1, valid: false, missing: [], problem });
});

it.each([
  [['--model', 'm'], '--model and --model-url need --provider'],
  [['--provider', 'ollama'], 'Allowed choices are'],
  [['--provider', 'openai', '--model', 'a b'], '--model must be a model id'],
  [['--provider', 'openai-compatible', '--model-url', 'localhost:11434'], '--model-url must be an address'],
])('refuses dev %j', async (args, message) => {
  const { code, stderr } = await refusedDev(...args);
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining(message)]);
});
