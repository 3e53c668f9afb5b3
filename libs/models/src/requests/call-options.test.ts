import { ProviderServer, SERVED_PROVIDERS } from '@testing';
import { REASONING_EFFORTS } from '@wakeline/domain';
import { generate } from '../inference/generate.js';
import { outputLimitOf } from '../inference/output-limit.js';
import { ModelSelector } from '../selection/model-selector.js';

const user = (text) => ({ role: 'user', content: [{ type: 'text', text }] });
const TOOLS = [{ type: 'function', name: 'look', inputSchema: { type: 'object', properties: {} } }];
const SCHEMA = { type: 'object', properties: { a: { type: 'string' } }, required: ['a'], additionalProperties: false };

const servers = {};
beforeAll(async () => {
  for (const provider of SERVED_PROVIDERS) servers[provider] = await ProviderServer.start(provider);
});

/**
 * Generates one reply, and returns the requests that the provider got. Throws if the provider refused the last request.
 */
async function captureRequests(provider, model, more = {}) {
  const { env, requests } = servers[provider];
  const chosen = await new ModelSelector({ env }).choose({ provider, model });
  requests.length = 0;
  await generate(chosen, { prompt: [user('Hi')], signal: new AbortController().signal, onText() {}, ...more });
  return [...requests];
}

// The last column is what the provider gets for none, minimal, low, medium, high, xhigh and max.
const EFFORTS = [
  ['anthropic', 'claude-opus-5-5', 'low low low medium high xhigh max'],
  ['anthropic', 'claude-sonnet-5', '- low low medium high xhigh max'],
  ['anthropic', 'claude-fable-5', 'low low low medium high xhigh max'],
  ['anthropic', 'claude-sonnet-4-6', '- low low medium high max max'],
  ['anthropic', 'claude-haiku-4-5-20251001', '- 1024 2048 8192 16384 24576 24576'],
  ['bedrock', 'global.anthropic.claude-fable-5-1', 'low low low medium high xhigh max'],
  ['bedrock', 'us.anthropic.claude-opus-4-7', '- low low medium high xhigh max'],
  ['bedrock', 'eu.anthropic.claude-sonnet-4-5-20250929-v1:0', '- 1024 2048 8192 16000 16000 16000'],
  ['bedrock', 'anthropic.claude-3-haiku-20240307-v1:0', '- - - - - - -'],
  ['bedrock', 'openai.gpt-oss-120b-1:0', 'low low low medium high high high'],
  ['bedrock', 'us.amazon.nova-2-lite-v1:0', '- low low medium high high high'],
  ['bedrock', 'meta.llama3-3-70b-instruct-v1:0', '- - - - - - -'],
  ['gemini', 'gemini-3.1-pro-preview', 'low low low medium high high high'],
  ['gemini', 'gemini-2.5-flash', '0 1024 2048 8192 16384 24576 24576'],
  ['gemini', 'gemini-2.5-pro', '512 1024 2048 8192 16384 24576 24576'],
  ['gemini', 'gemma-3-27b-it', '- - - - - - -'],
  ['openai', 'gpt-6-sol', 'none low low medium high xhigh max'],
  ['openai', 'gpt-5.2', 'none low low medium high xhigh xhigh'],
  ['openai', 'gpt-5-mini', 'minimal minimal low medium high high high'],
  ['openai', 'gpt-4.1', '- - - - - - -'],
  ['openai-compatible', 'gpt-5', 'minimal minimal low medium high high high'],
  ['openai-compatible', 'qwen3', 'none minimal low medium high xhigh max'],
];

describe.each(EFFORTS)('%s with %s', (provider, model, expected) => {
  it('gets each reasoning effort as the nearest level that it has', async () => {
    const efforts = [];
    for (const reasoningEffort of REASONING_EFFORTS) {
      const [request] = await captureRequests(provider, model, { reasoningEffort });
      efforts.push(request.effort ?? '-');
    }
    expect(efforts.join(' ')).toBe(expected);
  });

  it('accepts an effort with a temperature, tools, a schema or a limit, which includes the thinking', async () => {
    const prompt = [{ role: 'system', content: 'Be brief' }, user('Hi')];
    for (const reasoningEffort of [undefined, 'none', 'high']) {
      for (const maxOutputTokens of [20, 3000]) {
        for (const more of [{ tools: TOOLS }, { responseFormat: { type: 'json', schema: SCHEMA } }]) {
          const request = {
            prompt,
            reasoningEffort,
            maxOutputTokens,
            temperature: 0.3,
            shouldCachePrompt: true,
            ...more,
          };
          expect(await captureRequests(provider, model, request)).toMatchObject([{ maxOutputTokens }]);
        }
      }
    }
  });
});

it('sends Claude on Bedrock a limit when none is set, and never more than the model has', async () => {
  const limit = async (model, maxOutputTokens) =>
    (await captureRequests('bedrock', model, { maxOutputTokens }))[0].maxOutputTokens;
  expect(await limit('us.anthropic.claude-sonnet-5-5')).toBe(32_000);
  expect(await limit('us.anthropic.claude-haiku-4-5-20251001-v1:0', 100_000)).toBe(64_000);
  expect(await limit('anthropic.claude-3-haiku-20240307-v1:0')).toBe(4096);
});

it('asks OpenAI to store nothing, to leave optional parameters optional, and for no less than it allows', async () => {
  const [{ body }] = await captureRequests('openai', 'gpt-6-sol', { tools: TOOLS, maxOutputTokens: 3 });
  expect(body).toMatchObject({ store: false, tools: [{ strict: false }], max_output_tokens: 16 });
});

it.each([
  ['anthropic', 'claude-opus-5-5', 'cache_control'],
  ['bedrock', 'us.anthropic.claude-opus-5-5', 'cachePoint'],
])('gives %s cache markers where this prompt and the previous prompt end', async (provider, model, marker) => {
  const reply = { role: 'assistant', content: [{ type: 'text', text: 'Yes' }] };
  const prompt = [{ role: 'system', content: 'Be brief' }, user('a'), reply, user('b'), reply, user('c')];
  const marked = async (shouldCachePrompt) => {
    const [{ body }] = await captureRequests(provider, model, { prompt, shouldCachePrompt });
    return [body.system, ...body.messages].flatMap((message, at) =>
      JSON.stringify(message).includes(marker) ? at : [],
    );
  };
  expect(await marked(true)).toEqual([0, 3, 5]);
  expect(await marked(false)).toEqual([0]);
});

it.each([
  ['openai-compatible', 'gpt-4o', 16_384],
  ['bedrock', 'meta.llama3-3-70b-instruct-v1:0', 8192],
])(
  "lowers what is left of a budget to the model's own limit, once %s names it",
  async (provider, model, modelLimit) => {
    const requests = await captureRequests(provider, model, { maxOutputTokens: outputLimitOf(100_000, undefined) });
    expect(requests.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([100_000, modelLimit]);
  },
);

it("stops lowering a limit that the provider keeps refusing, and gives the provider's words", async () => {
  const server = await ProviderServer.start('openai-compatible');
  server.answer = (_, reply) => reply.refuse(400, 'max_tokens is too large');
  const chosen = await new ModelSelector({ env: server.env }).choose({ provider: server.provider, model: 'm' });
  const generation = { prompt: [user('Hi')], signal: new AbortController().signal, maxOutputTokens: 5000 };
  await expect(generate(chosen, generation)).rejects.toThrow('max_tokens is too large');
  expect(server.requests.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([5000, 2500, 1250]);
});
