import { inspect } from 'node:util';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { ProviderServer, repeatBack, SERVED_PROVIDERS, until } from '@testing';
import { pino } from 'pino';
import { ContextTooLongError, PromptRefusedError } from '../errors/refusal-errors.js';
import { ModelSelector } from '../selection/model-selector.js';
import { generate } from './generate.js';

const UNFINISHED_REPLY_ERROR = {
  reason: 'COMMUNICATION_FAILED',
  message: expect.stringContaining('before the reply was finished'),
};

const QUESTION = 'Where is the spare set of office keys kept? 🔑';
const TOO_LONG = {
  gemini: 'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
  bedrock: 'Input is too long for requested model.',
  anthropic: 'prompt is too long: 210000 tokens > 200000 maximum',
  openai: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
  'openai-compatible': "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens.",
};

describe.each(SERVED_PROVIDERS)('%s', (provider) => {
  let server: ProviderServer;
  let received: string[];

  beforeEach(async () => {
    server = await ProviderServer.start(provider);
    received = [];
  });
  afterEach(() => server.close());

  async function generateReply(more = {}, policy = {}) {
    const chosen = await new ModelSelector({ env: server.env }).choose({ provider, model: 'm-1' });
    const prompt = [{ role: 'user', content: [{ type: 'text', text: QUESTION }] }];
    const generation = { prompt, signal: new AbortController().signal, onText: (text) => received.push(text), ...more };
    return generate(chosen, generation, { backoffMs: 1, ...policy });
  }
  const generateError = (...args) => generateReply(...args).catch((error) => error);

  it('streams a reply to a system message, a history and an image', async () => {
    const image = { mediaType: 'image/png', data: 'iVBORw0KGgo=' };
    const prompt = [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: [{ type: 'text', text: 'Hello' }] },
      { role: 'assistant', content: [{ type: 'text', text: 'Hi' }] },
      {
        role: 'user',
        content: [
          { type: 'text', text: QUESTION },
          { type: 'file', ...image },
        ],
      },
    ];
    const result = await generateReply({ prompt, temperature: 0.5, maxOutputTokens: 99 });
    expect(result).toMatchObject({ finishReason: 'stop', inputTokens: 11, outputTokens: 7 });
    expect(received).toHaveLength(3);
    expect(received.join('')).toBe(`re: ${QUESTION}`);
    expect(server.requests).toMatchObject([
      {
        key: server.key,
        model: 'm-1',
        temperature: 0.5,
        maxOutputTokens: 99,
        images: [image],
        cancelled: false,
        messages: [
          { role: 'system', text: 'Be brief.' },
          { role: 'user', text: 'Hello' },
          { role: 'assistant', text: 'Hi' },
          { role: 'user', text: QUESTION },
        ],
      },
    ]);
  });

  it('tries again after a 429, a 503 and a broken connection', async () => {
    const answers = [
      (_, reply) => reply.refuse(429, 'Slow down'),
      (_, reply) => reply.refuse(503, 'Away'),
      (_, reply) => reply.destroy(),
      repeatBack,
    ];
    server.answer = (request, reply) => answers.shift()(request, reply);
    await generateReply();
    expect(received.join('')).toBe(`re: ${QUESTION}`);
    expect(server.requests).toHaveLength(4);
  });

  it('waits as Retry-After says, and gives up after four tries', async () => {
    server.answer = (_, reply) => reply.refuse(429, 'Slow down', { 'retry-after': '0' });
    const error = await generateError({}, { backoffMs: 1e9, maxWaitMs: 1e9 });
    expect(error).toMatchObject({ reason: 'COMMUNICATION_FAILED', message: expect.stringContaining('Slow down') });
    expect(server.requests).toHaveLength(4);
  });

  it('tries again after an error event that comes before any text', async () => {
    server.answer = (request, reply) => {
      if (server.requests.length > 1) return repeatBack(request, reply);
      reply.text('');
      reply.refuse(429, 'Too many requests, please wait before trying again.');
    };
    expect(await generateReply()).toMatchObject({ finishReason: 'stop' });
    expect(server.requests).toHaveLength(2);
  });

  it.each(['length', 'content-filter'])('reports a reply that ends with %s', async (reason) => {
    server.answer = (_, reply) => {
      reply.ping();
      reply.text('Half');
      reply.finish({ reason });
    };
    expect([(await generateReply()).finishReason, received]).toEqual([reason, ['Half']]);
  });

  it('marks a tool call that the limit truncated, and not a complete call', async () => {
    server.answer = (_, reply) => {
      reply.call('write', { path: 'a' });
      reply.cutCall('write', '{"path": "b", "cont');
    };
    const { finishReason, calls } = await generateReply();
    const truncated =
      provider === 'gemini' ? [] : [{ toolName: 'write', input: '{"path": "b", "cont', isTruncated: true }];
    expect([finishReason, calls]).toEqual([
      'length',
      [{ toolName: 'write', input: '{"path":"a"}', isTruncated: false }, ...truncated],
    ]);
  });

  it('returns no tool call of a reply that a content filter stopped', async () => {
    server.answer = (_, reply) => {
      reply.call('write', { path: 'a' });
      reply.finish({ reason: 'content-filter' });
    };
    const { finishReason, calls } = await generateReply();
    expect([finishReason, calls]).toEqual(['content-filter', undefined]);
  });

  it('isPromptBlamed the prompt for a refusal, unless the account or the settings caused it', async () => {
    const isPromptBlamed = async (refuse) => {
      server.answer = (_, reply) => refuse(reply);
      return (await generateError()) instanceof PromptRefusedError;
    };
    expect(await isPromptBlamed((reply) => reply.refuse(400, 'Could not process image'))).toBe(true);
    expect(await isPromptBlamed((reply) => reply.outOfCredit())).toBe(false);
    expect(await isPromptBlamed((reply) => reply.refuse(402, 'No'))).toBe(false);
    expect(await isPromptBlamed((reply) => reply.refuse(400, 'The provided model identifier is invalid'))).toBe(false);
  });

  it('reports a refused key, and does not try it again', async () => {
    server.accepts = () => false;
    const error = await generateError();
    expect(error).toMatchObject({ reason: 'UNAUTHORIZED', message: expect.stringContaining('wakeline secret set') });
    expect(error.message).not.toContain(server.key);
    expect(server.requests).toHaveLength(1);
  });

  it('distinguishes a prompt that is too long from other refusals', async () => {
    server.answer = (_, reply) => reply.refuse(400, TOO_LONG[provider]);
    expect(await generateError()).toBeInstanceOf(ContextTooLongError);
    server.answer = (_, reply) => reply.refuse(404, 'No such model');
    const error = await generateError();
    expect(error).not.toBeInstanceOf(ContextTooLongError);
    expect(error).toMatchObject({ reason: 'MESSAGE_PROCESSING_FAILED', message: expect.stringContaining('No such') });
    expect(server.requests).toHaveLength(2);
  });

  it.each([
    ['closes cleanly', (reply) => reply.cut()],
    ['breaks', (reply) => reply.destroy()],
    ['carries an error', (reply) => reply.refuse(503, 'Overloaded')],
  ])('reports an unfinished stream when it %s after some text', async (_, end) => {
    server.answer = async (_, reply) => {
      reply.text('Half');
      await until(() => received.length);
      end(reply);
    };
    const error = await generateError();
    expect(error).toMatchObject(UNFINISHED_REPLY_ERROR);
    expect(error.reason).toBe('COMMUNICATION_FAILED');
    expect(received).toEqual(['Half']);
    expect(server.requests).toHaveLength(1);
  });

  it('reports an unfinished stream when every try closes with no text', async () => {
    server.answer = (_, reply) => reply.cut();
    expect(await generateError()).toMatchObject(UNFINISHED_REPLY_ERROR);
    expect(server.requests).toHaveLength(4);
  });

  it.each([[[]], [['Half']]])('cancels the request on an abort after %j', async (texts) => {
    server.answer = (_, reply) => texts.forEach((text) => reply.text(text));
    const controller = new AbortController();
    const failed = generateError({ signal: controller.signal });
    await until(() => server.requests.length && received.length === texts.length);
    const reason = new Error('Stop');
    controller.abort(reason);
    expect(await failed).toBe(reason);
    await until(() => server.requests[0].cancelled);
    expect(received).toEqual(texts);
  });

  it.each([[[]], [['Half']]])('keeps the key and the prompt out of an error that follows %j', async (texts) => {
    server.answer = ({ key }, reply) => {
      texts.forEach((text) => reply.text(text));
      reply.refuse(400, `Bad request with ${key} in "${QUESTION.slice(0, 35)}…" ${'and so on '.repeat(500)}`);
    };
    const err = await generateError();
    let logged = inspect(err, { depth: 10, showHidden: true });
    pino({}, { write: (line) => (logged += line) }).error({ err });
    expect(err.message).toContain('Bad request with [key] in "[prompt]…"');
    expect(err.message.length).toBeLessThan(1000);
    expect(logged).not.toContain(server.key);
    expect(logged).not.toContain('spare set');
    if (texts.length === 0) expect(err.cause.stack).toMatch(/\n +at .*@ai-sdk/);
  });

  it('does not follow a redirect', async () => {
    const other = await ProviderServer.start(provider);
    server.answer = ({ path }, reply) => reply.refuse(307, 'Moved', { location: new URL(path, other.url).href });
    expect(await generateError()).toMatchObject({
      reason: 'COMMUNICATION_FAILED',
      message: expect.stringContaining('redirect'),
    });
    expect([server.requests.length, other.requests.length]).toEqual([1, 0]);
  });

  it('reports a server that is down', async () => {
    await server.close();
    expect(await generateError()).toMatchObject({
      reason: 'COMMUNICATION_FAILED',
      message: expect.stringMatching(/could not be reached after 4 tries.*ECONNREFUSED/),
    });
  });
});
