import { ProviderServer, SERVED_PROVIDERS } from '@testing';
import { CONVERSATION_LIMITS } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import { PromptRefused } from './failures.js';
import { Models } from './models.js';
import { ANY_JSON, generateToSchema } from './structured-output.js';

const FIXED = {
  type: 'object',
  properties: { verdict: { type: 'string' } },
  required: ['verdict'],
  additionalProperties: false,
};

describe.each(SERVED_PROVIDERS)('%s', (provider) => {
  let server;
  beforeEach(async () => (server = await ProviderServer.start(provider)));
  afterEach(() => server.close());

  async function ask(schema) {
    const chosen = await new Models({ env: server.env }).choose({ provider, model: 'm-1' });
    const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Judge' }] }];
    await generateToSchema(chosen, { prompt, signal: new AbortController().signal, onText: () => undefined }, schema);
  }
  const sent = (pattern) => server.requests.map(({ body }) => pattern.test(JSON.stringify(body)));

  it('is sent a fixed schema', async () => {
    await ask(FIXED);
    expect(sent(/verdict/)).toEqual([true]);
  });

  it('is asked for free-form JSON only if it allows every such value', async () => {
    await ask(ANY_JSON);
    expect(sent(/json/)).toEqual([['openai-compatible', 'gemini'].includes(provider)]);
  });

  it('is asked once more with no schema after it has refused one', async () => {
    server.answer = (_, reply) => reply.refuse(400, 'This model takes no response format');
    await expect(ask(FIXED)).rejects.toMatchObject({ reason: 'MESSAGE_PROCESSING_FAILED' });
    expect(sent(/verdict/)).toEqual([true, false]);
  });
});

async function failureFrom(server, more = {}) {
  const chosen = await new Models({ env: server.env }).choose({ provider: 'openai-compatible', model: 'm' });
  const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Judge' }] }];
  const generation = { prompt, signal: new AbortController().signal, onText: () => undefined, ...more };
  return generateToSchema(chosen, generation, FIXED).catch((error) => error);
}

it('does not blame the prompt when reasoning goes on without end', async () => {
  const server = await ProviderServer.start('openai-compatible');
  server.answer = (_, reply) => reply.think('x'.repeat(CONVERSATION_LIMITS.replyChars + 1));
  const error = await failureFrom(server);
  expect(error.message).toContain('Its reasoning and tool calls were stopped');
  expect(error).not.toBeInstanceOf(PromptRefused);
});

it("does not ask again after its caller has stopped the reply's reasoning", async () => {
  const server = await ProviderServer.start('openai-compatible');
  server.answer = (_, reply) => reply.think('Hmm');
  const spent = new AgentError('MESSAGE_PROCESSING_FAILED', 'The budget is spent');
  const onReasoning = () => {
    throw spent;
  };
  expect(await failureFrom(server, { onReasoning })).toBe(spent);
  expect(server.requests).toHaveLength(1);
});
