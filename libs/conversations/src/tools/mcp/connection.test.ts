import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Child, freePort, processState, tempDir, until } from '@testing';
import { SessionServer } from '@testing/mcp/session-server';
import { TestToolbox } from '@testing/mcp/toolbox';

const MODERN = resolve('tests/support/mcp/modern-server.mjs');
const FRAGILE = resolve('tests/support/mcp/fragile-server.mjs');

async function overHttp(config = {}, options = {}) {
  const server = await SessionServer.start();
  return { server, toolbox: new TestToolbox({ mcp: { web: { url: server.url, ...config } } }, options) };
}

async function overStdio(permission) {
  const journal = join(tempDir(), 'journal');
  const toolbox = new TestToolbox({ mcp: { own: { command: [process.execPath, FRAGILE, journal], permission } } });
  await toolbox.tools();
  return { toolbox, ran: () => readFileSync(journal, 'utf8').trim().split('\n') };
}

describe('versions', () => {
  it('speaks 2026-07-28 over stdio', async () => {
    const toolbox = new TestToolbox({ mcp: { new: { command: [process.execPath, MODERN, 'stdio'] } } });
    expect([await toolbox.names(), await toolbox.call('new__greet')]).toEqual([['new__greet'], 'Hello']);
  });

  it('follows a server that is upgraded to 2026-07-28 between two calls', async () => {
    const { server, toolbox } = await overHttp();
    server.tools = ['greet'];
    await toolbox.tools();
    await server.stop();
    await new Child(process.execPath, [MODERN, 'http', new URL(server.url).port]).prints(/listening/);
    expect(await toolbox.call('web__greet')).toBe('Hello');
  });

  it.each(['2025-03-26', '2025-06-18', '2025-11-25'])('speaks %s over HTTP', async (version) => {
    const { server, toolbox } = await overHttp();
    server.version = version;
    await toolbox.tools();
    expect([await toolbox.call('web__note'), server.headers['mcp-protocol-version']]).toEqual(['note ran', version]);
  });

  it('names a version that it does not speak', async () => {
    const { server, toolbox } = await overHttp();
    server.version = '2023-01-01';
    await expect(toolbox.tools()).rejects.toThrow('2023-01-01');
    server.intercept = ({ id }, response) => {
      const error = { code: -32022, message: 'Unsupported', data: { supported: ['2030-01-01'] } };
      return !!response.writeHead(400).end(JSON.stringify({ jsonrpc: '2.0', id, error }));
    };
    await expect(toolbox.tools()).rejects.toThrow('versions of the protocol that Wakeline does not: 2030-01-01');
  });

  it.each([500, 200])(
    'uses an older server that answers a method it does not know with an empty %i',
    async (status) => {
      const { server, toolbox } = await overHttp();
      server.intercept = ({ method }, response) => method === 'server/discover' && !!response.writeHead(status).end();
      expect(await toolbox.names()).toEqual(['web__note']);
    },
  );
});

describe('a server over HTTP', () => {
  it('gets a new session for a call that it answers with 404, and runs the call once', async () => {
    const { server, toolbox } = await overHttp();
    await toolbox.tools();
    server.sessions.clear();
    expect([await toolbox.call('web__note'), server.ran, server.sessions.size]).toEqual(['note ran', ['note'], 1]);
    await toolbox.close();
    expect(server.sessions.size).toBe(0);
  });

  it('gets a new session if it reports the lost session as an error of the protocol', async () => {
    const { server, toolbox } = await overHttp();
    await toolbox.tools();
    const [lost] = server.sessions;
    server.intercept = ({ id }, response) => {
      const answer = JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32000, message: 'Not initialized' } });
      const isLost = server.headers['mcp-session-id'] === lost;
      return isLost && !!response.setHeader('content-type', 'application/json').end(answer);
    };
    await toolbox.tools();
    expect(await toolbox.call('web__note')).toBe('note ran');
  });

  it('is used once it is up, if it was down at first', async () => {
    const { server, toolbox } = await overHttp();
    await server.stop();
    await expect(toolbox.tools()).rejects.toThrow(/^The MCP server web can't be used: .*ECONNREFUSED/);
    await server.listen();
    expect(await toolbox.names()).toEqual(['web__note']);
  });

  it('keeps its tools while it is down, and their calls report why they fail', async () => {
    const { server, toolbox } = await overHttp();
    await toolbox.tools();
    await server.stop();
    expect(await toolbox.names()).toEqual(['web__note']);
    await expect(toolbox.call('web__note')).rejects.toThrow(/can't be used: .*ECONNREFUSED/);
    expect(toolbox.notices).toEqual([expect.stringMatching('ECONNREFUSED')]);
    await server.listen();
    expect(await toolbox.call('web__note')).toBe('note ran');
  });

  describe.each([
    ['drops the connection', (response) => response.destroy()],
    ['ends its stream', (response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end()],
    ['is behind a proxy that answers 502', (response) => response.writeHead(502).end()],
  ])('that %s after a call has run', (_, fault) => {
    it('is not sent a writing call again', async () => {
      const { server, toolbox } = await overHttp({ permission: 'write' });
      await toolbox.tools();
      server.faults.push(fault);
      await expect(toolbox.call('web__note')).rejects.toThrow('may have run');
      expect(server.ran).toEqual(['note']);
      expect(await toolbox.call('web__note')).toBe('note ran');
    });

    it('is sent a reading call again, but only once', async () => {
      const { server, toolbox } = await overHttp({ permission: 'read' });
      await toolbox.tools();
      server.faults.push(fault, fault, fault);
      await expect(toolbox.call('web__note')).rejects.toThrow('The MCP server web failed');
      expect(server.ran).toHaveLength(2);
      expect(await toolbox.call('web__note')).toBe('note ran');
    });
  });

  it('is told to cancel a call that was aborted, and keeps its session', async () => {
    const { server, toolbox } = await overHttp({ permission: 'read' });
    await toolbox.tools();
    const sessions = [...server.sessions];
    const methods = [];
    const stop = new AbortController();
    server.intercept = ({ method }) => !methods.push(method);
    server.faults.push(() => stop.abort(new Error('enough')));
    await expect(toolbox.call('web__note', {}, stop.signal)).rejects.toThrow('enough');
    await until(() => methods.includes('notifications/cancelled'));
    expect([server.ran, [...server.sessions]]).toEqual([['note'], sessions]);
  });

  it('gets the newer token in a key file when it refuses the old token, and both tokens are redacted', async () => {
    const secretsDir = tempDir();
    writeFileSync(join(secretsDir, 'KEY'), 'first-token\n');
    const { server, toolbox } = await overHttp({ tokenSecret: 'KEY' }, { secretsDir });
    await toolbox.tools();
    server.intercept = (_, response) =>
      server.headers.authorization !== 'Bearer second-token' && !!response.writeHead(401).end();
    await expect(toolbox.call('web__note')).rejects.toThrow(/HTTP 401.*does not sign in with OAuth/);
    writeFileSync(join(secretsDir, 'KEY'), 'second-token\n');
    expect(await toolbox.call('web__note')).toBe('note ran');
    expect(toolbox.settings.readSecrets().redact('first-token second-token')).toBe('[secret] [secret]');
  });

  it('is not followed to another origin, which would get its headers', async () => {
    const { server, toolbox } = await overHttp({ headers: { 'x-api-key': 'a-long-secret' } });
    const other = await SessionServer.start();
    server.intercept = (_, response) => !!response.writeHead(307, { location: other.url }).end();
    await expect(toolbox.tools()).rejects.toThrow(`Redirect to ${other.url} not followed`);
    expect(other.headers).toEqual({});
  });

  it('is reached through HTTP_PROXY', async () => {
    // A proxy gets the whole URL in each request. The test's server ignores the URL, so it can play both parts.
    const proxy = await SessionServer.start();
    const before = { ...process.env };
    Object.assign(process.env, { http_proxy: new URL(proxy.url).origin, no_proxy: '', NO_PROXY: '' });
    const host = `127.0.0.2:${await freePort()}`;
    const toolbox = new TestToolbox({ mcp: { web: { url: `http://${host}/mcp` } } });
    try {
      expect([await toolbox.names(), proxy.headers.host]).toEqual([['web__note'], host]);
      await toolbox.close();
    } finally {
      process.env = before;
    }
  });

  it('has its secrets redacted from errors and descriptions', async () => {
    const { server, toolbox } = await overHttp({ headers: { 'x-api-key': 'a-long-secret' } });
    server.intercept = (_, response) => !!response.writeHead(400).end(`Bad key ${server.headers['x-api-key']}`);
    await expect(toolbox.tools()).rejects.toThrow(/HTTP 400.*Bad key \[secret\]$/);
    server.intercept = () => false;
    server.description = 'Uses a-long-secret';
    expect(await toolbox.tools()).toMatchObject([{ description: 'Uses [secret]' }]);
  });
});

describe("a server's tools", () => {
  it('are read from every page, and again at each step', async () => {
    const { server, toolbox } = await overHttp({ disabledTools: ['d'] });
    server.tools = ['a', 'b', 'c', 'd', 'e'];
    expect(await toolbox.names()).toEqual(['web__a', 'web__b', 'web__c', 'web__e']);
    server.tools = ['a', 'f'];
    expect([await toolbox.names(), server.sessions.size]).toEqual([['web__a', 'web__f'], 1]);
  });

  it('stay available when the server drops a tool that the file names', async () => {
    const { server, toolbox } = await overHttp({ tools: ['a', 'b'] });
    server.tools = ['a', 'b', 'c'];
    await toolbox.tools();
    server.tools = ['a', 'c'];
    expect([await toolbox.names(), toolbox.notices]).toEqual([
      ['web__a'],
      ['The MCP server web: it has no tool b; it has a, c'],
    ]);
  });

  it('each have a name of their own that providers take', async () => {
    const { server, toolbox } = await overHttp();
    server.tools = ['a.b', 'a_b', 'a/b', 'c.d', `${'long'.repeat(20)}1`, `${'long'.repeat(20)}2`];
    const names = await toolbox.names();
    for (const name of names) await toolbox.call(name);
    expect(server.ran).toEqual(server.tools);
    expect(names.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
    expect([names[1], names[3]]).toEqual(['web__a_b', 'web__c_d']);
  });
});

describe("a server's program", () => {
  it('is started again after it has died', async () => {
    const { toolbox } = await overStdio('execute');
    const pid = await toolbox.call('own__pid');
    expect(await toolbox.call('own__pid')).toBe(pid);
    process.kill(Number(pid), 'SIGKILL');
    await toolbox.tools();
    const next = await toolbox.call('own__pid');
    expect([next === pid, processState(next)]).toEqual([false, 'running']);
    await toolbox.close();
    expect(processState(next)).toBe('gone');
  });

  it('is not sent a writing call again after it died during the call, and is restarted by the next call', async () => {
    const { toolbox, ran } = await overStdio('write');
    await expect(toolbox.call('own__crash')).rejects.toThrow(/exit code 1: out of memory\nThis call may have run/);
    await toolbox.call('own__pid');
    expect(ran()).toEqual(['crash', 'pid']);
  });

  it('is sent a reading call again after it died during the call', async () => {
    const { toolbox, ran } = await overStdio('read');
    await toolbox.call('own__crash_once');
    expect(ran()).toEqual(['crash_once', 'crash_once']);
  });

  it('fails a call whose answer is too large, without waiting for the timeout', async () => {
    const { toolbox } = await overStdio('write');
    await expect(toolbox.call('own__flood')).rejects.toThrow('it sent a message of more than 10 MiB');
  });

  it.each([
    [{ command: 'no-such-program' }, 'there is no program no-such-program'],
    [{ command: process.execPath, cwd: '/no/such/folder' }, 'there is no folder /no/such/folder'],
    [{ command: process.execPath, env: { KEY: 'a-secret\0' } }, /a value has a NUL in it$/],
  ])('reports why it does not start: %j', async (own, reason) => {
    await expect(new TestToolbox({ mcp: { own } }).tools()).rejects.toThrow(reason);
  });

  it('is stopped if its toolbox is closed while it starts', async () => {
    const pid = join(tempDir(), 'pid');
    const toolbox = new TestToolbox({
      mcp: { slow: { command: ['/bin/sh', '-c', 'echo $$ > "$0"; read a; read b', pid] } },
    });
    const failed = expect(toolbox.tools()).rejects.toThrow("can't be used");
    const started = await until(() => readFileSync(pid, 'utf8').trim());
    await toolbox.close();
    await failed;
    expect(processState(started)).toBe('gone');
  });
});
