// A real model on a real server. The tests assert what Wakeline does with its replies, and not how good those are.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { bearer, begin, idle, messagesIn, say, startDev, until } from '@testing';
import { Client } from '@wakeline/sdk';
import { CONTEXT_TOKENS, LlamaServer, MODEL } from './llama-server.js';

const llama = await LlamaServer.start();
const dev = await startDev({ args: ['--provider', 'openai-compatible', '--model', MODEL, '--model-url', llama.url] });
const client = new Client({ url: dev.url });
await client.settings.change('default', { maxOutputTokens: 40 });

const QUESTION = 'What is the capital of France? Give only the city.';
/** The model needs hundreds of tokens to answer this. */
const STORY = 'Write a long story about a dragon.';
const LONG_REPLY = { settings: { maxOutputTokens: 400 } };
const lastTurn = async (id) => (await client.conversations.get(id)).lastTurn;

/** Sends a message, and returns the start of the reply as soon as it streams. */
async function firstChunk(id, text, more) {
  const { position } = await client.conversations.send(id, { text, ...more });
  for await (const item of client.stream(id, { after: position })) if (item.type === 'chunk') return item.text;
}

async function runPrompt(id, skill) {
  const definition = {
    id,
    goal: 'Ask the model',
    skills: { ask: skill },
    steps: [{ id: 'ask', skill: 'ask' }],
  };
  await client.blueprints.publish(id, { definition });
  await client.runs.start(id, { blueprint: id });
  const run = await until(() => client.runs.get(id).then((run) => run.state === 'ended' && run));
  const call = await until(async () => (await client.runs.calls(id)).items[0]);
  return { run, call };
}

it('finds the server and its model', async () => {
  const validation = await client.settings.validate('default');
  expect(validation).toEqual({ valid: true, provider: 'openai-compatible', missing: [], workers: 1, models: [MODEL] });
});

it("streams a chat, stores what it streamed, and counts the server's own tokens", async () => {
  const id = await begin(client);
  const start = await firstChunk(id, QUESTION);
  await idle(client, id);
  const [, reply] = await messagesIn(client, id);
  expect([reply.outcome, reply.finishReason, reply.text.startsWith(start)]).toEqual(['completed', undefined, true]);
  const first = await lastTurn(id);
  expect([first.outputTokens, first.estimated]).toEqual([(await llama.slot()).tokens, undefined]);

  await say(client, id, 'And of Spain?', { settings: { maxOutputTokens: 2 } });
  expect((await lastTurn(id)).inputTokens).toBeGreaterThan(first.inputTokens + first.outputTokens);
});

it('keeps the text of an aborted reply, and the server stops working on it', async () => {
  const id = await begin(client);
  const start = await firstChunk(id, STORY, LONG_REPLY);
  await client.conversations.abort(id);
  await idle(client, id);
  const [, reply] = await messagesIn(client, id);
  expect([reply.outcome, reply.text.startsWith(start)]).toEqual(['aborted', true]);
  await until(async () => !(await llama.slot()).isBusy);
  expect((await llama.slot()).tokens).toBeLessThan(200);
});

it('runs a tool that the model calls, and the server takes the result', async () => {
  const id = await begin(client, { permissions: ['read'] });
  const note = 'The cat is black. What colour is the cat?';
  mkdirSync(join(dev.data, 'workspaces', id), { recursive: true });
  writeFileSync(join(dev.data, 'workspaces', id, 'note.txt'), note);
  // A model this small can't choose a tool, but it can copy a call, which the server then parses as it would any other.
  const call = '<tool_call>\n{"name": "read_file", "arguments": {"path": "note.txt"}}\n</tool_call>';
  await say(client, id, `Repeat this exactly:\n${call}`);
  expect(await messagesIn(client, id)).toMatchObject([
    { role: 'user' },
    { role: 'model', calls: [{ tool: 'read_file' }] },
    { role: 'tool', text: note },
    { role: 'model', outcome: 'completed' },
  ]);
});

it("has the server constrain a prompt step's reply to JSON", async () => {
  // Left to itself, the model repeats the instruction too.
  const { run, call } = await runPrompt('json', { prompt: 'Repeat this exactly: {"city": "Paris"}', output: 'json' });
  expect(run.outcome).toBe('succeeded');
  expect(JSON.parse(call.response)).toEqual({ city: 'Paris' });
});

it('marks a chat reply that is truncated at its limit, and fails a step whose reply is', async () => {
  const id = await begin(client);
  expect(await say(client, id, STORY, { settings: { maxOutputTokens: 5 } })).toMatchObject({ finishReason: 'length' });
  expect((await lastTurn(id)).outputTokens).toBe(5);

  const { run, call } = await runPrompt('cut', { prompt: STORY });
  expect([run.outcome, call.outputTokens]).toEqual(['failed', 40]);
  expect(call.error.message).toContain('The reply reached its limit of tokens');
});

it('reports that a message is longer than the context, and continues without it', async () => {
  const id = await begin(client);
  const error = await say(client, id, 'word '.repeat(2 * CONTEXT_TOKENS));
  expect(error).toMatchObject({ role: 'error', text: expect.stringContaining('too long for the model') });
  expect(await say(client, id, QUESTION)).toMatchObject({ role: 'model', outcome: 'completed' });
});

it('leaves out the oldest messages once the history is longer than the context', async () => {
  const old = { role: 'user', text: 'word '.repeat(CONTEXT_TOKENS) };
  await client.conversations.import('long', {
    fingerprint: 'long',
    total: 2,
    messages: [old, { role: 'model', text: 'Noted.' }],
  });
  expect(await say(client, 'long', QUESTION)).toMatchObject({ role: 'model', outcome: 'completed' });
  expect((await lastTurn('long')).inputTokens).toBeLessThan(CONTEXT_TOKENS);
});

it("records the server's own tokens for calls through the proxy, and keeps them within their holds and a cap", async () => {
  const agent = 'storyteller';
  const { token } = await client.tokens.create(agent, { role: 'agent' });
  await client.budgets.set(agent, { tokens: 10_000, per: 'total', agent });
  // Rare characters take a token for each byte, which is the worst case for a hold.
  const messages = [{ role: 'user', content: `${STORY} Its name is 𒀱ꙮ𓀀᚛ 7 3 9.` }];

  /** Returns the call's record and the input that it held, or nothing if the budget refuses the call. */
  async function ask(more) {
    const body = JSON.stringify({ model: MODEL, messages, ignore_eos: true, ...more });
    const request = { method: 'POST', headers: bearer(token), body };
    const response = await fetch(`${dev.url}/proxy/openai/v1/chat/completions`, request);
    const text = await response.text();
    if (response.status === 402) return undefined;
    expect([response.status, text]).toEqual([200, expect.stringContaining('"finish_reason":"length"')]);

    // llama.cpp reports its timings apart from the usage that the proxy reads.
    const timings = JSON.parse(/"timings":(\{.*?\})/.exec(text)[1]);
    const used = { inputTokens: timings.cache_n + timings.prompt_n, outputTokens: (await llama.slot()).tokens };
    const id = response.headers.get('wakeline-call');
    const call = await until(() => client.calls.get(id).then((call) => call.outcome && call));
    expect(call).toMatchObject({ outcome: 'succeeded', estimated: false, ...used });

    const [opened] = await until(() => client.calls.events(id).then(({ items }) => items[0] && items));
    const heldTokens = opened.event.data.holds[0].amount.tokens;
    const heldInputTokens = heldTokens - (call.maxOutputTokens ?? more.max_tokens);
    expect(used.inputTokens).toBeLessThanOrEqual(heldInputTokens);
    return { ...call, heldInputTokens };
  }

  // A stream has its timings in the same event as its usage.
  const streamed = { stream: true, stream_options: { include_usage: true } };
  const calls = [await ask({ max_tokens: 5 }), await ask({ max_tokens: 5, ...streamed })];
  expect(calls).toMatchObject([{ outputTokens: 5 }, { outputTokens: 5 }]);

  const spentTokens = () => calls.reduce((sum, call) => sum + call.inputTokens + call.outputTokens, 0);
  const cap = spentTokens() + calls[1].heldInputTokens + 40;
  await client.budgets.set(agent, { tokens: cap, per: 'total', agent });
  for (const way of [streamed, {}]) {
    for (;;) {
      const cut = await ask({ max_tokens: 300, ...way });
      if (!cut) break;
      expect(cut).toMatchObject({ limitedBy: `the budget ${agent}`, outputTokens: cut.maxOutputTokens });
      calls.push(cut);
    }
  }
  expect(calls.length).toBeGreaterThan(2);
  expect(spentTokens()).toBeLessThanOrEqual(cap);
  await until(async () => (await client.budgets.get(agent)).spentTokens === spentTokens());
});

it('fails a reply whose server dies, reports that the server is down, and answers again once it is back', async () => {
  const id = await begin(client);
  const start = await firstChunk(id, STORY, LONG_REPLY);
  await llama.kill();
  await idle(client, id);
  const [, fragment, error] = await messagesIn(client, id);
  expect([fragment.outcome, fragment.text.startsWith(start)]).toEqual(['interrupted', true]);
  expect(error).toMatchObject({
    reason: 'COMMUNICATION_FAILED',
    text: expect.stringContaining('before the reply was finished'),
  });
  expect(await client.settings.validate('default')).toMatchObject({
    valid: false,
    problem: expect.stringContaining('could not be reached'),
  });

  await llama.start();
  expect(await say(client, id, QUESTION, { settings: { maxOutputTokens: 5 } })).toMatchObject({ outcome: 'completed' });
  expect((await client.settings.validate('default')).valid).toBe(true);
});
