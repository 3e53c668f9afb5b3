import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Child, CLI, idle, messagesIn, ProviderServer, repeatBack, say, tempDir, until } from '@testing';
import { client, dev, host, inState, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

/** A conversation that may write files, whose worker talks to a provider's stand-in. */
async function talking(provider, model, settings = {}) {
  const server = await ProviderServer.start(provider);
  const options = { env: server.env, model: undefined, workspacesDir: tempDir() };
  const { pool, worker, begin } = await host(options);
  await client.settings.change(pool, { provider, model, ...settings });
  const id = await begin({ permissions: ['write'] });
  const dir = join(options.workspacesDir, id);
  mkdirSync(dir, { recursive: true });
  return { server, id, dir, pool, worker, another: () => host({ ...options, pool }) };
}

function pipeToChat(id, text) {
  const args = ['-c', 'printf "%s\\n" "$0" | "$@"', text, process.execPath, CLI, 'chat', id];
  return new Child('/bin/sh', args, { env: { WAKELINE_URL: dev.url } }).result();
}

it('sends reasoning of any length back from another worker, and keeps a long one as a blob', async () => {
  const { server, id, worker, another } = await talking('anthropic', 'claude-opus-5-5', { reasoningEffort: 'high' });
  const thought = 'Let me see. '.repeat(50_000);
  server.answer = (_, reply) => {
    reply.think(thought);
    if (server.requests.length === 1) reply.call('write_file', { path: 'a', content: 'b' });
    else reply.text('Done');
    reply.finish();
  };
  await client.conversations.send(id, { text: 'Write' });
  await inState(id, 'asking');
  await worker.stop();
  await another();
  await client.conversations.approve(id);
  expect((await idle(client, id)).lastTurn).toMatchObject({ outcome: 'completed' });
  expect(server.requests.map(({ effort, thoughts }) => [effort, thoughts.map((sent) => sent === thought)])).toEqual([
    ['high', []],
    ['high', [true]],
  ]);
  expect(JSON.stringify(server.requests[1].body.messages.at(-1))).toContain('cache_control');
  const { items } = await client.conversations.events(id);
  const stored = items.flatMap(({ event }) => event.data.providerData ?? []);
  expect(stored).toEqual(Array(2).fill({ digest: expect.any(String), bytes: expect.any(Number) }));
  expect((await messagesIn(client, id)).at(-1)).toMatchObject({ text: 'Done' });
});

it.each([
  ['openai', 'gpt-6-sol', 'The encrypted content for item rs_1 could not be verified'],
  ['anthropic', 'claude-opus-5-5', 'messages.1: Invalid `signature` in `thinking` block'],
  ['gemini', 'gemini-3-flash-preview', 'Corrupted thought signature'],
])('continues without the stored reasoning that %s can no longer verify', async (provider, model, refusal) => {
  const { server, id } = await talking(provider, model, { reasoningEffort: 'high' });
  server.answer = ({ thoughts }, reply) => {
    if (thoughts.length > 0) return reply.refuse(400, refusal);
    reply.think('Hmm');
    reply.text('Done');
    reply.finish();
  };
  await say(client, id, 'First');
  expect(await say(client, id, 'Second')).toMatchObject({ role: 'model', text: 'Done' });
  expect(server.requests.map(({ thoughts }) => thoughts)).toEqual([[], ['Hmm'], []]);
  expect(server.requests[2].messages.map(({ text }) => text)).toEqual(['First', 'Done', 'Second']);

  server.answer = (_, reply) => reply.refuse(400, refusal);
  expect(await say(client, id, 'Third')).toMatchObject({ role: 'error', keepsMessage: true });
  expect(server.requests).toHaveLength(5);
});

it.each([
  ['length', 'the reply reached its limit of tokens'],
  ['content-filter', "the provider's content filter cut the reply off"],
])('marks a reply that ends with %s, and a piped chat fails', async (reason, words) => {
  const { server, id } = await talking('openai', 'gpt-6-sol');
  server.answer = (_, reply) => {
    reply.text('Half');
    reply.finish({ reason });
  };
  expect(await pipeToChat(id, 'Hello')).toMatchObject({
    code: 1,
    stdout: 'Half\n',
    stderr: expect.stringContaining(words),
  });
  expect((await idle(client, id)).lastTurn.finishReason).toBe(reason);
  expect((await messagesIn(client, id)).at(-1)).toMatchObject({ text: 'Half', finishReason: reason });
});

it('tells the model that its tool call was truncated, asks nobody to approve it, and gives up at the third', async () => {
  const { server, id, dir } = await talking('openai-compatible', 'm');
  server.answer = (_, reply) => reply.cutCall('write_file', `{"path": "a", "content": "${'x'.repeat(300_000)}`);
  expect(await say(client, id, 'Write')).toMatchObject({
    role: 'error',
    text: expect.stringMatching(/cut off.*3 times/),
  });
  expect([server.requests.length, readdirSync(dir)]).toEqual([3, []]);
  expect(server.requests[1].messages.at(-1)).toEqual({ role: 'tool', text: expect.stringContaining('was cut off') });

  await client.conversations.retry(id);
  await idle(client, id);
  expect(server.requests).toHaveLength(6);
});

it('keeps hidden thinking within the budget, and keeps the message that it left unanswered', async () => {
  const { server, id, pool } = await talking('openai', 'gpt-6-sol', { conversationTokens: 5000 });
  server.answer = ({ maxOutputTokens = 60_000 }, reply) => {
    reply.think('Hmm');
    reply.finish({ inputTokens: 10, outputTokens: maxOutputTokens, reason: 'length' });
  };
  expect((await say(client, id, 'Hard')).text).toMatch('It reached its limit of tokens first');
  expect((await client.conversations.get(id)).tokens).toBe(5010);

  await client.settings.change(pool, { conversationTokens: 0 });
  server.answer = repeatBack;
  await say(client, id, 'Go on');
  expect(server.requests[1].messages.map(({ text }) => text)).toEqual(['Hard', 'Go on']);
});

it('stops and charges thinking in <think> tags that ignores its limit', async () => {
  const { server, id } = await talking('openai-compatible', 'm', { conversationTokens: 100 });
  server.answer = (_, reply) => reply.text(`<think>${'Hmm. '.repeat(700)}`);
  expect((await say(client, id, 'Hard')).text).toMatch('used up the token budget');
  expect((await idle(client, id)).lastTurn).toMatchObject({ outputTokens: 1000, estimated: true });
  await until(() => server.requests[0].cancelled);
});

it('keeps a message in later prompts after a billing error, and leaves out one that was refused', async () => {
  const { server, id } = await talking('anthropic', 'claude-opus-5-5');
  server.answer = (_, reply) => reply.outOfCredit();
  expect((await say(client, id, 'My name is Ada')).text).toMatch('credit balance');
  server.answer = (_, reply) => reply.refuse(400, 'Could not process image');
  await say(client, id, 'Look at this');
  server.answer = repeatBack;
  await say(client, id, 'Who am I?');
  expect(server.requests[2].messages).toEqual([{ role: 'user', text: 'My name is Ada\nWho am I?' }]);
});

it('warns when a server has read much less than it was sent', async () => {
  const { server, id } = await talking('openai-compatible', 'llama3');
  server.answer = (_, reply) => {
    reply.text('A boat');
    reply.finish({ inputTokens: 4096 });
  };
  expect((await pipeToChat(id, 'The boat left the harbour at dawn. '.repeat(1200))).stderr).toContain(
    'read only 4096 tokens',
  );
  expect((await idle(client, id)).lastTurn.warning).toContain('OLLAMA_CONTEXT_LENGTH');
});
