import { ProviderServer, SERVED_PROVIDERS } from '@testing';
import { generate, ModelSelector, writeProviderData } from '@wakeline/models';
import { buildPrompt } from './build-prompt.js';

const TOOLS = [{ type: 'function', name: 'look', inputSchema: { type: 'object', properties: {} } }];
const REASONING_MODELS = [
  ['anthropic', 'claude-opus-5-5'],
  ['anthropic', 'claude-haiku-4-5'],
  ['bedrock', 'us.anthropic.claude-opus-5-5'],
  ['bedrock', 'us.anthropic.claude-haiku-4-5-20251001-v1:0'],
  ['gemini', 'gemini-3-flash-preview'],
  ['openai', 'gpt-6-sol'],
  ['openai-compatible', 'deepseek-v4-pro'],
  ['openai-compatible', 'gemini-3-flash-preview'],
  ['openai-compatible', 'gpt-oss-120b'],
];

const servers = {};
beforeAll(async () => {
  for (const provider of SERVED_PROVIDERS) servers[provider] = await ProviderServer.start(provider);
});

/** A conversation's messages, which grow in the same way as on a worker. */
class Chat {
  history = [];
  turn = 0;

  addUserMessage(text) {
    this.turn = this.history.length;
    this.add({ role: 'user', text, turn: undefined });
  }

  add(message) {
    this.history.push({ index: this.history.length, turn: this.turn, ...message });
  }

  /** Makes one request, and adds the reply and a result for each of its calls. Throws if the provider refuses. */
  async step([provider, model], answer, contextTokens = 32_000) {
    const server = servers[provider];
    server.answer = (_, reply) => {
      answer(reply);
      reply.finish();
    };
    const targetModel = await new ModelSelector({ env: server.env }).choose({ provider, model });
    const { prompt } = buildPrompt(this.history, this.turn, contextTokens, { targetModel });
    let text = '';
    const request = { prompt, tools: TOOLS, reasoningEffort: 'low', shouldCachePrompt: true };
    const signal = new AbortController().signal;
    const generated = await generate(targetModel, { ...request, signal, onText: (delta) => (text += delta) });
    const idAt = (at) => `call_${this.history.length}_${at}`;
    const calls = generated.calls?.map(({ toolName: tool, input }, at) => ({ call: idAt(at), tool, input }));
    this.add({ role: 'model', text, calls, providerData: writeProviderData(targetModel, generated.parts) });
    for (const { call, tool } of calls ?? []) this.add({ role: 'tool', text: 'seen', call, tool });
    return { ...server.requests.at(-1), generated };
  }
}

const thinkAndCall = (thought) => (reply) => {
  reply.think(thought);
  reply.text('Looking');
  reply.call('look', { at: 'a' });
  reply.call('look', { at: 'b' });
};
const thinkAndAnswer = (thought) => (reply) => {
  reply.think(thought);
  reply.text('Done');
};

describe.each(REASONING_MODELS)('%s with %s', (...model) => {
  it('gets its reasoning back at each step, in later turns, and when the history is trimmed', async () => {
    const chat = new Chat();
    chat.addUserMessage('long '.repeat(1000));
    await chat.step(model, thinkAndCall('one'));
    expect((await chat.step(model, thinkAndCall('two'))).thoughts).toEqual(['one']);
    expect((await chat.step(model, thinkAndAnswer('three'))).thoughts).toEqual(['one', 'two']);
    expect(chat.history.at(-1).text).toBe('Done');

    chat.addUserMessage('Again');
    expect((await chat.step(model, thinkAndCall('four'))).thoughts.slice(0, 2)).toEqual(['one', 'two']);
    const trimmed = await chat.step(model, thinkAndAnswer('five'), 256);
    expect([trimmed.messages[0].text, trimmed.thoughts]).toEqual(['Again', ['four']]);
  });

  it("keeps an earlier turn's messages, and not its reasoning, where both don't fit", async () => {
    const chat = new Chat();
    chat.addUserMessage('First');
    await chat.step(model, thinkAndCall('long '.repeat(1000)));
    await chat.step(model, thinkAndAnswer('long '.repeat(1000)));
    chat.addUserMessage('Second');
    const { messages, thoughts } = await chat.step(model, thinkAndAnswer('short'), 500);
    expect([messages[0].text, messages.at(-2).text, thoughts]).toEqual(['First', 'Done', []]);
  });

  it('continues after an abort left calls with no result', async () => {
    const chat = new Chat();
    chat.addUserMessage('First');
    await chat.step(model, thinkAndCall('one'));
    chat.history.splice(-2);
    chat.addUserMessage('Second');
    expect((await chat.step(model, thinkAndAnswer('two'))).thoughts).toEqual(['one']);
  });

  it("takes over in the middle of any other model's turn, and is sent none of that model's reasoning", async () => {
    for (const other of REASONING_MODELS.filter((known) => String(known) !== String(model))) {
      const chat = new Chat();
      chat.addUserMessage('First');
      await chat.step(other, thinkAndCall('private'));
      const { body, thoughts } = await chat.step(model, thinkAndCall('own'));
      expect([other, thoughts, JSON.stringify(body).includes('private')]).toEqual([other, [], false]);
      await chat.step(model, thinkAndAnswer('last'));
    }
  });

  it('never has the thinking in <think> tags stored as its answer, or sent back', async () => {
    const chat = new Chat();
    chat.addUserMessage('First');
    await chat.step(model, (reply) =>
      ['<thi', 'nk>{"a": 1}</th', 'ink>\n', '{"a": 2}'].forEach((text) => reply.text(text)),
    );
    expect(chat.history[1].text).toBe('{"a": 2}');
    chat.addUserMessage('Second');
    const { messages, thoughts } = await chat.step(model, thinkAndAnswer('two'));
    expect([messages[1].text, thoughts]).toEqual(['{"a": 2}', []]);
  });
});

it('gives Claude its blocks in the order that it wrote them', async () => {
  const chat = new Chat();
  chat.addUserMessage('First');
  await chat.step(REASONING_MODELS[0], (reply) => ['one', 'two'].forEach((thought) => thinkAndCall(thought)(reply)));
  const { body } = await chat.step(REASONING_MODELS[0], thinkAndAnswer('three'));
  const step = ['thinking', 'text', 'tool_use', 'tool_use'];
  expect(body.messages[1].content.map(({ type }) => type)).toEqual([...step, ...step]);
});

it('gives Mistral the ids of its own calls, the only kind that it takes', async () => {
  const chat = new Chat();
  chat.addUserMessage('First');
  await chat.step(['openai-compatible', 'mistral-large'], (reply) => reply.call('look', {}));
  const { body } = await chat.step(['openai-compatible', 'mistral-large'], (reply) => reply.text('Done'));
  expect(body.messages[2].tool_call_id).toMatch(/^\w{9}$/);
});

it('sends the signature that an earlier release kept with a call only to its own provider', async () => {
  const chat = new Chat();
  chat.addUserMessage('First');
  const metadata = JSON.stringify({ google: { thoughtSignature: 'c2lnbmVk' } });
  chat.add({ role: 'model', text: '', calls: [{ call: 'call_1_0', tool: 'look', input: '{}', metadata }] });
  const promptOf = (provider) =>
    JSON.stringify(buildPrompt(chat.history, 0, 1000, { targetModel: { provider, modelId: 'm' } }));
  expect(promptOf('gemini')).toContain('c2lnbmVk');
  expect(promptOf('openai-compatible')).not.toContain('c2lnbmVk');
});
