import { ProviderServer, SERVED_PROVIDERS } from '@testing';
import { CONVERSATION_LIMITS } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import { PromptRefusedError } from '../errors/refusal-errors.js';
import { ModelSelector } from '../selection/model-selector.js';
import { ANY_JSON_SCHEMA, generateToSchema } from './structured-output.js';

const STRICT_SCHEMA = {
  type: 'object',
  properties: { verdict: { type: 'string' } },
  required: ['verdict'],
  additionalProperties: false,
};

describe.each(SERVED_PROVIDERS)('%s', (provider) => {
  let server;
  beforeEach(async () => (server = await ProviderServer.start(provider)));
  afterEach(() => server.close());

  async function generateWith(schema) {
    const chosen = await new ModelSelector({ env: server.env }).choose({ provider, model: 'm-1' });
    const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Judge' }] }];
    await generateToSchema(chosen, { prompt, signal: new AbortController().signal, onText: () => undefined }, schema);
  }
  const matchEachRequest = (pattern) => server.requests.map(({ body }) => pattern.test(JSON.stringify(body)));

  it('is sent a strict schema', async () => {
    await generateWith(STRICT_SCHEMA);
    expect(matchEachRequest(/verdict/)).toEqual([true]);
  });

  it('is asked for free-form JSON only if its JSON mode allows any value', async () => {
    await generateWith(ANY_JSON_SCHEMA);
    expect(matchEachRequest(/json/)).toEqual([['openai-compatible', 'gemini'].includes(provider)]);
  });

  it('is asked once more with no schema after it has refused the schema', async () => {
    server.answer = (_, reply) => reply.refuse(400, 'This model takes no response format');
    await expect(generateWith(STRICT_SCHEMA)).rejects.toMatchObject({ reason: 'MESSAGE_PROCESSING_FAILED' });
    expect(matchEachRequest(/verdict/)).toEqual([true, false]);
  });
});

async function generateError(server, more = {}) {
  const chosen = await new ModelSelector({ env: server.env }).choose({ provider: 'openai-compatible', model: 'm' });
  const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Judge' }] }];
  const generation = { prompt, signal: new AbortController().signal, onText: () => undefined, ...more };
  return generateToSchema(chosen, generation, STRICT_SCHEMA).catch((error) => error);
}

it('does not blame the prompt when reasoning goes on without end', async () => {
  const server = await ProviderServer.start('openai-compatible');
  server.answer = (_, reply) => reply.think('x'.repeat(CONVERSATION_LIMITS.replyChars + 1));
  const error = await generateError(server);
  expect(error.message).toContain('Its reasoning and tool calls were stopped');
  expect(error).not.toBeInstanceOf(PromptRefusedError);
});

it("does not ask again after its caller has stopped the reply's reasoning", async () => {
  const server = await ProviderServer.start('openai-compatible');
  server.answer = (_, reply) => reply.think('Hmm');
  const spent = new AgentError('MESSAGE_PROCESSING_FAILED', 'The budget is spent');
  const onReasoning = () => {
    throw spent;
  };
  expect(await generateError(server, { onReasoning })).toBe(spent);
  expect(server.requests).toHaveLength(1);
});
