import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { defer, ProviderServer, SERVED_PROVIDERS, tempDir, until } from '@testing';
import { encodeVector } from '@wakeline/domain';
import { embed } from '../inference/embed.js';
import { generate } from '../inference/generate.js';
import { echoModel } from '../providers/echo-model.js';
import { ModelSelector } from './model-selector.js';

const KEY = 'sk-test-0123456789';
const OPENAI = { provider: 'openai-compatible', model: 'm' } as const;
const GEMINI = { provider: 'gemini', model: 'm' } as const;

afterEach(() => void jest.restoreAllMocks());

async function callModel(models: ModelSelector, choice: object): Promise<void> {
  const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }];
  await generate(await models.choose(choice), { prompt, signal: new AbortController().signal, onText: () => {} });
}

function createSecretsDir(files: Record<string, string | Buffer>): string {
  const dir = tempDir();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  return dir;
}

describe('choosing a model', () => {
  it("prefers the environment's provider, then the application's model, then the fallback", () => {
    const providerOf = (options: object) =>
      new ModelSelector({ env: { GEMINI_API_KEY: KEY }, ...options }).defaultProvider;
    expect(providerOf({ env: { WAKELINE_PROVIDER: 'gemini' }, model: echoModel, fallback: 'echo' })).toBe('gemini');
    expect(providerOf({ model: echoModel, fallback: 'echo' })).toBe('custom');
    expect(providerOf({ fallback: 'echo' })).toBe('echo');
    expect(providerOf({})).toBeUndefined();
  });

  it("uses WAKELINE_MODEL only for the worker's default provider", async () => {
    const env = { WAKELINE_PROVIDER: 'gemini', WAKELINE_MODEL: 'g', GEMINI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY };
    const models = new ModelSelector({ env });
    expect(await models.choose({})).toMatchObject({ provider: 'gemini', modelId: 'g' });
    await expect(models.choose({ provider: 'anthropic' })).rejects.toThrow('The model is missing');
    expect(models.listMissing().filter((name) => /^(gemini|anthropic)/.test(name))).toEqual(['anthropic:model']);
  });

  it('names all that is missing', async () => {
    const models = new ModelSelector({ env: { AWS_ACCESS_KEY_ID: 'ID' } });
    await expect(models.choose({})).rejects.toThrow('No model provider is chosen');
    await expect(models.choose({ provider: 'bedrock' })).rejects.toMatchObject({
      reason: 'INITIALIZATION_FAILED',
      message: expect.stringMatching(/secret set AWS_SECRET_ACCESS_KEY.*--model.*--region/),
    });
    expect(models.listMissing()).toEqual([
      ...['gemini:GEMINI_API_KEY', 'gemini:model'],
      ...['bedrock:AWS_SECRET_ACCESS_KEY', 'bedrock:model', 'bedrock:region'],
      ...['anthropic:ANTHROPIC_API_KEY', 'anthropic:model'],
      ...['openai:OPENAI_PLATFORM_API_KEY', 'openai:model'],
      ...['openai-compatible:WAKELINE_OPENAI_URL', 'openai-compatible:model'],
      "custom:an application's own model",
    ]);
  });

  it.each([
    ['WAKELINE_OPENAI_URL', 'localhost:11434'],
    ['WAKELINE_GEMINI_URL', `http://127.0.0.1/v1beta?key=${KEY}`],
    ['WAKELINE_ANTHROPIC_URL', `http://me:${KEY}@127.0.0.1`],
    ['WAKELINE_PROVIDER', KEY],
    ['WAKELINE_MODEL', '../other'],
  ])('refuses a bad %s at the start, and does not quote it', (name, value) => {
    const start = () => new ModelSelector({ env: { [name]: value } });
    expect(start).toThrow(expect.objectContaining({ code: 'validation', message: expect.stringContaining(name) }));
    expect(start).not.toThrow(value);
  });

  it('lets no model id change the path of a request', async () => {
    const server = await ProviderServer.start('bedrock');
    const models = new ModelSelector({ env: { ...server.env, GEMINI_API_KEY: KEY } });
    for (const model of ['files/abc', 'm/../x', 'm?x', 'm:countTokens']) {
      await expect(models.choose({ provider: 'gemini', model })).rejects.toThrow('is not an id');
    }
    const model = 'arn:aws:bedrock:eu-west-1:1:inference-profile/eu.m-v1:0';
    await callModel(models, { provider: 'bedrock', model });
    expect(server.requests).toMatchObject([{ model }]);
  });

  it("changes the fingerprint with the model, region or the provider's own key, and with nothing else", async () => {
    const secretsDir = createSecretsDir({ GEMINI_API_KEY: KEY });
    const models = new ModelSelector({ env: {}, secretsDir });
    const first = await models.choose(GEMINI);
    writeFileSync(join(secretsDir, 'ANTHROPIC_API_KEY'), KEY);
    writeFileSync(join(secretsDir, 'GEMINI_API_KEY'), `${KEY}\n`);
    expect(await models.choose(GEMINI)).toBe(first);

    const all = [first];
    for (const change of [{ model: 'n' }, { region: 'us-east-1' }, { provider: 'anthropic' }]) {
      all.push(await models.choose({ ...GEMINI, ...change }));
    }
    writeFileSync(join(secretsDir, 'GEMINI_API_KEY'), 'sk-test-9876543210');
    all.push(await models.choose(GEMINI));
    expect(new Set(all.map(({ fingerprint }) => fingerprint)).size).toBe(5);
  });
});

describe('keys', () => {
  it.each([
    ['a newline', `${KEY}\n`],
    ['a byte-order mark and CRLF', `\ufeff${KEY}\r\n`],
    ['UTF-16', Buffer.from(`\ufeff${KEY}\r\n`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${KEY}`, 'utf16le').swap16()],
  ])('reads a file with %s, in place of the variable', async (_, content) => {
    const server = await ProviderServer.start('openai-compatible');
    await callModel(
      new ModelSelector({ env: server.env, secretsDir: createSecretsDir({ OPENAI_API_KEY: content }) }),
      OPENAI,
    );
    expect(server.requests).toMatchObject([{ key: KEY }]);
  });

  it.each([`${KEY}\nmore`, `${KEY}é`, `"${KEY}"`, `GEMINI_API_KEY=${KEY}`])(
    'refuses a key file with %j, and does not quote it',
    async (content) => {
      const models = new ModelSelector({ env: {}, secretsDir: createSecretsDir({ GEMINI_API_KEY: content }) });
      const error = await models.choose(GEMINI).catch((error) => error);
      expect(error.message).toContain('The file GEMINI_API_KEY');
      expect(error.stack).not.toContain(KEY);
      expect(models.listMissing()).toContain('gemini:GEMINI_API_KEY');
    },
  );

  it('sends OpenAI no key that belongs to an OpenAI-compatible server, nor that server a key for OpenAI', async () => {
    const openai = await ProviderServer.start('openai');
    const other = await ProviderServer.start('openai-compatible');
    const choice = { provider: 'openai', model: 'm' };
    const address = { WAKELINE_OPENAI_PLATFORM_URL: openai.url };
    for (const options of [
      { env: { ...address, ...other.env } },
      { env: address, secretsDir: createSecretsDir({ OPENAI_API_KEY: other.key }) },
    ]) {
      await expect(callModel(new ModelSelector(options), choice)).rejects.toThrow('OPENAI_PLATFORM_API_KEY is missing');
    }
    await callModel(new ModelSelector({ env: { ...address, OPENAI_API_KEY: KEY } }), choice);
    const both = new ModelSelector({ env: { ...openai.env, WAKELINE_OPENAI_URL: other.url } });
    await callModel(both, choice);
    await callModel(both, OPENAI);
    expect([openai, other].map(({ requests }) => requests.map(({ key }) => key))).toEqual([
      [KEY, openai.key],
      [undefined],
    ]);
  });

  it('embeds with OpenAI', async () => {
    const server = await ProviderServer.start('openai');
    server.embeds = () => [3, 4];
    const embedder = await new ModelSelector({ env: server.env }).chooseEmbedder({
      provider: 'openai',
      embeddingModel: 'e',
    });
    const opener = async () => ({ close: async () => undefined });
    expect(await embed(embedder, 'Hi', new AbortController().signal, opener)).toEqual({
      vector: encodeVector([3, 4]),
      tokens: 3,
    });
  });

  it("takes Gemini's key under its other name", async () => {
    const server = await ProviderServer.start('gemini');
    await callModel(
      new ModelSelector({ env: server.env, secretsDir: createSecretsDir({ GOOGLE_GENERATIVE_AI_API_KEY: KEY }) }),
      GEMINI,
    );
    expect(server.requests).toMatchObject([{ key: KEY }]);
  });

  it('signs for Bedrock with the session token of its own access key, or sends a bearer token', async () => {
    const server = await ProviderServer.start('bedrock');
    const env = { ...server.env, AWS_SESSION_TOKEN: 'session' };
    const choice = { provider: 'bedrock', model: 'm', region: 'us-east-2' };
    for (const files of [
      {},
      { AWS_ACCESS_KEY_ID: 'ID', AWS_SECRET_ACCESS_KEY: KEY },
      { AWS_BEARER_TOKEN_BEDROCK: KEY },
    ]) {
      await callModel(new ModelSelector({ env, secretsDir: createSecretsDir(files) }), choice);
    }
    expect(server.requests.map(({ headers }) => [headers.authorization, headers['x-amz-security-token']])).toEqual([
      [expect.stringMatching(`Credential=${server.key}/\\d+/us-east-2/`), 'session'],
      [expect.stringContaining('Credential=ID/'), undefined],
      [`Bearer ${KEY}`, undefined],
    ]);
  });

  it("never lets a library use the process's own keys or addresses", async () => {
    const otherServer = await ProviderServer.start('anthropic');
    const names = ['AWS_BEARER_TOKEN_BEDROCK', 'AWS_SESSION_TOKEN', 'OPENAI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'];
    const processKeys = Object.fromEntries(names.map((name) => [name, 'from-process-env']));
    jest.replaceProperty(process, 'env', {
      ...processKeys,
      ANTHROPIC_BASE_URL: otherServer.url,
      AWS_ENDPOINT_URL: otherServer.url,
    });
    for (const provider of SERVED_PROVIDERS) {
      const server = await ProviderServer.start(provider);
      await callModel(new ModelSelector({ env: { ...server.env, OPENAI_API_KEY: undefined } }), {
        provider,
        model: 'm',
      });
      expect(server.requests.map(({ key }) => key)).toEqual([
        provider === 'openai-compatible' ? undefined : server.key,
      ]);
      expect(JSON.stringify(server.requests)).not.toContain('from-process-env');
    }
    expect(otherServer.requests).toEqual([]);
  });

  it('redacts every key, including a replaced key, and leaves words that contain a short key', async () => {
    const secretsDir = createSecretsDir({ GEMINI_API_KEY: KEY });
    const models = new ModelSelector({
      env: { OPENAI_API_KEY: 'x', AWS_SECRET_ACCESS_KEY: 'abc/def+ghi' },
      secretsDir,
    });
    const { redact } = await models.choose(GEMINI);
    writeFileSync(join(secretsDir, 'GEMINI_API_KEY'), `${KEY}-next`);
    expect(redact(`${KEY} ${KEY}-next abc%2Fdef%2Bghi x context`)).toBe('[key] [key] [key] [key] context');
  });

  it('notices a folder that appears, a swap of its ..data link, and a removal', async () => {
    const secretsDir = join(tempDir(), 'later');
    const models = new ModelSelector({ env: {}, secretsDir });
    defer(() => models.close());
    const seen: boolean[] = [];
    models.watchKeyFiles(() => seen.push(models.listMissing().includes('gemini:GEMINI_API_KEY')));
    const publish = (version: string) => {
      mkdirSync(join(secretsDir, version), { recursive: true });
      writeFileSync(join(secretsDir, version, 'GEMINI_API_KEY'), KEY + version);
      symlinkSync(version, join(secretsDir, '..data_tmp'));
      renameSync(join(secretsDir, '..data_tmp'), join(secretsDir, '..data'));
    };
    publish('..1');
    symlinkSync('..data/GEMINI_API_KEY', join(secretsDir, 'GEMINI_API_KEY'));
    await until(() => seen.length === 1);
    publish('..2');
    await until(() => seen.length === 2);
    rmSync(secretsDir, { recursive: true });
    await until(() => seen.length === 3);
    expect(seen).toEqual([false, false, true]);
  });
});
