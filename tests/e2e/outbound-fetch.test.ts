import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from '@jest/globals';
import { defer, ProviderServer, tempDir } from '@testing';
import { Gitea } from '../../libs/boards/src/forges/gitea.js';
import { GitHub } from '../../libs/boards/src/forges/github.js';
import { generate, Models } from '@wakeline/models';
import { outboundFetch } from '@wakeline/worker';

// Only Linux has a second loopback address, which here stands for a host elsewhere.
(process.platform === 'linux' ? describe : describe.skip)('behind a proxy', () => {
  const [proxied, reached] = [[], []];
  let provider, remote;

  async function listen(server, host) {
    await once(server.listen(0, host), 'listening');
    defer(() => server.close().closeAllConnections());
    return `${host}:${server.address().port}`;
  }

  beforeAll(async () => {
    provider = await ProviderServer.start('openai-compatible');
    const direct = createServer(({ url }, response) => void (reached.push(url), response.writeHead(404).end()));
    remote = await listen(direct, '127.0.0.2');
    const proxy = createServer((request, response) => {
      const { method, url, headers } = request;
      proxied.push(`${method} ${url}`);
      if (headers['proxy-authorization'] !== `Basic ${btoa('me:secret')}`) return void response.writeHead(407).end();
      if (!url.endsWith('/chat/completions')) return void response.writeHead(404).end();
      const onward = forward(`${provider.url}/chat/completions`, { method, headers });
      request.pipe(onward).on('response', (answer) => answer.pipe(response.writeHead(200, answer.headers)));
    });
    proxy.on('connect', ({ url }, socket) => {
      proxied.push(`CONNECT ${url}`);
      socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    });
    const address = await listen(proxy, '127.0.0.1');
    for (const name of ['http_proxy', 'https_proxy', 'no_proxy']) delete process.env[name];
    Object.assign(process.env, { HTTP_PROXY: `me:secret@${address}`, HTTPS_PROXY: `http://${address}` });
  });

  beforeEach(() => {
    proxied.length = reached.length = 0;
    process.env.NO_PROXY = '';
  });

  async function chat(env, choice = { provider: 'openai-compatible' }) {
    const chosen = await new Models({ env }).choose({ model: 'm', ...choice });
    const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }];
    let said = '';
    const onText = (delta) => (said += delta);
    await generate(chosen, { prompt, signal: new AbortController().signal, onText }, { tries: 1 });
    return said;
  }

  it("streams a provider's reply through HTTP_PROXY", async () => {
    expect(await chat({ WAKELINE_OPENAI_URL: `http://${remote}/v1` })).toBe('re: Hi');
    expect([proxied, reached]).toEqual([[`POST http://${remote}/v1/chat/completions`], []]);
  });

  it('asks HTTPS_PROXY for a tunnel, and reports its refusal', async () => {
    await expect(chat({ WAKELINE_OPENAI_URL: `https://${remote}/v1` })).rejects.toThrow(/not be reached.*Proxy.*403/);
    expect(proxied).toEqual([`CONNECT ${remote}`]);
  });

  it('asks AWS for credentials through it', async () => {
    const token = join(tempDir(), 'token');
    writeFileSync(token, 'web-token');
    const role = { AWS_WEB_IDENTITY_TOKEN_FILE: token, AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/worker' };
    Object.assign(process.env, role, { AWS_ENDPOINT_URL: `http://${remote}` });
    const choice = { provider: 'bedrock', region: 'eu-west-1' };
    await expect(chat({ WAKELINE_BEDROCK_URL: `http://${remote}` }, choice)).rejects.toThrow('no AWS credentials');
    expect([proxied, reached]).toEqual([[`POST http://${remote}/`], []]);
  });

  it.each([GitHub, Gitea])('reaches %p through it', async (Forge) => {
    const forge = new Forge({ url: `http://${remote}/api`, token: 'token', repository: 'team/app' });
    await forge.tracker.issue(1).catch(() => undefined);
    expect([proxied[0], reached]).toEqual([expect.stringContaining(`GET http://${remote}/api/repos/team/app`), []]);
  });

  it('connects directly to this machine, and to a host in NO_PROXY', async () => {
    expect(await chat(provider.env)).toBe('re: Hi');
    process.env.NO_PROXY = 'other.example, 127.0.0.2';
    await outboundFetch(`http://${remote}/direct`);
    expect([proxied, reached]).toEqual([[], ['/direct']]);
  });
});
