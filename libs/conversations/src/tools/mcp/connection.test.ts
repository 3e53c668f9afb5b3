import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Child, freePort, processState, tempDir, until } from '@testing';
import { SessionServer } from '@testing/mcp/session-server';
import { TestToolbox } from '@testing/mcp/toolbox';

const MODERN = resolve('tests/support/mcp/modern-server.mjs');
const FRAGILE = resolve('tests/support/mcp/fragile-server.mjs');

async function overHttp(config = {}, options = {}) {
  const server = await SessionServer.start();
  return { server, box: new TestToolbox({ mcp: { web: { url: server.url, ...config } } }, options) };
}

async function overStdio(permission) {
  const journal = join(tempDir(), 'journal');
  const box = new TestToolbox({ mcp: { own: { command: [process.execPath, FRAGILE, journal], permission } } });
  await box.tools();
  return { box, ran: () => readFileSync(journal, 'utf8').trim().split('\n') };
}

describe('versions', () => {
  it('speaks 2026-07-28 over stdio', async () => {
    const box = new TestToolbox({ mcp: { new: { command: [process.execPath, MODERN, 'stdio'] } } });
    expect([await box.names(), await box.call('new__greet')]).toEqual([['new__greet'], 'Hello']);
  });

  it('follows a server that is upgraded to 2026-07-28 between two calls', async () => {
    const { server, box } = await overHttp();
    server.tools = ['greet'];
    await box.tools();
    await server.stop();
    await new Child(process.execPath, [MODERN, 'http', new URL(server.url).port]).prints(/listening/);
    expect(await box.call('web__greet')).toBe('Hello');
  });

  it.each(['2025-03-26', '2025-06-18', '2025-11-25'])('speaks %s over HTTP', async (version) => {
    const { server, box } = await overHttp();
    server.version = version;
    await box.tools();
    expect([await box.call('web__note'), server.headers['mcp-protocol-version']]).toEqual(['note ran', version]);
  });

  it('names a version that it does not speak', async () => {
    const { server, box } = await overHttp();
    server.version = '2023-01-01';
    await expect(box.tools()).rejects.toThrow('2023-01-01');
    server.intercept = ({ id }, response) => {
      const error = { code: -32022, message: 'Unsupported', data: { supported: ['2030-01-01'] } };
      return !!response.writeHead(400).end(JSON.stringify({ jsonrpc: '2.0', id, error }));
    };
    await expect(box.tools()).rejects.toThrow('versions of the protocol that Wakeline does not: 2030-01-01');
  });

  it.each([500, 200])(
    'uses an older server that answers a method it does not know with an empty %i',
    async (status) => {
      const { server, box } = await overHttp();
      server.intercept = ({ method }, response) => method === 'server/discover' && !!response.writeHead(status).end();
      expect(await box.names()).toEqual(['web__note']);
    },
  );
});

describe('a server over HTTP', () => {
  it('gets a new session for a call that it answers with 404, and runs the call once', async () => {
    const { server, box } = await overHttp();
    await box.tools();
    server.sessions.clear();
    expect([await box.call('web__note'), server.ran, server.sessions.size]).toEqual(['note ran', ['note'], 1]);
    await box.close();
    expect(server.sessions.size).toBe(0);
  });

  it('gets a new session if it reports the lost one as an error of the protocol', async () => {
    const { server, box } = await overHttp();
    await box.tools();
    const [lost] = server.sessions;
    server.intercept = ({ id }, response) => {
      const answer = JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32000, message: 'Not initialized' } });
      const isLost = server.headers['mcp-session-id'] === lost;
      return isLost && !!response.setHeader('content-type', 'application/json').end(answer);
    };
    await box.tools();
    expect(await box.call('web__note')).toBe('note ran');
  });

  it('is used once it is up, if it was down at first', async () => {
    const { server, box } = await overHttp();
    await server.stop();
    await expect(box.tools()).rejects.toThrow(/^The MCP server web can't be used: .*ECONNREFUSED/);
    await server.listen();
    expect(await box.names()).toEqual(['web__note']);
  });

  it('keeps its tools while it is down, and their calls say why they fail', async () => {
    const { server, box } = await overHttp();
    await box.tools();
    await server.stop();
    expect(await box.names()).toEqual(['web__note']);
    await expect(box.call('web__note')).rejects.toThrow(/can't be used: .*ECONNREFUSED/);
    expect(box.notices).toEqual([expect.stringMatching('ECONNREFUSED')]);
    await server.listen();
    expect(await box.call('web__note')).toBe('note ran');
  });

  describe.each([
    ['drops the connection', (response) => response.destroy()],
    ['ends its stream', (response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end()],
    ['is behind a proxy that answers 502', (response) => response.writeHead(502).end()],
  ])('that %s after a call has run', (_, fault) => {
    it('does not get a call that writes again', async () => {
      const { server, box } = await overHttp({ permission: 'write' });
      await box.tools();
      server.faults.push(fault);
      await expect(box.call('web__note')).rejects.toThrow('may have run');
      expect(server.ran).toEqual(['note']);
      expect(await box.call('web__note')).toBe('note ran');
    });

    it('gets a call that reads again, but only once', async () => {
      const { server, box } = await overHttp({ permission: 'read' });
      await box.tools();
      server.faults.push(fault, fault, fault);
      await expect(box.call('web__note')).rejects.toThrow('The MCP server web failed');
      expect(server.ran).toHaveLength(2);
      expect(await box.call('web__note')).toBe('note ran');
    });
  });

  it('is told of a call that was given up, and keeps its session', async () => {
    const { server, box } = await overHttp({ permission: 'read' });
    await box.tools();
    const sessions = [...server.sessions];
    const methods = [];
    const stop = new AbortController();
    server.intercept = ({ method }) => !methods.push(method);
    server.faults.push(() => stop.abort(new Error('enough')));
    await expect(box.call('web__note', {}, stop.signal)).rejects.toThrow('enough');
    await until(() => methods.includes('notifications/cancelled'));
    expect([server.ran, [...server.sessions]]).toEqual([['note'], sessions]);
  });

  it('gets the newer token in a key file when it refuses the old one, and both stay hidden', async () => {
    const secretsDir = tempDir();
    writeFileSync(join(secretsDir, 'KEY'), 'first-token\n');
    const { server, box } = await overHttp({ tokenSecret: 'KEY' }, { secretsDir });
    await box.tools();
    server.intercept = (_, response) =>
      server.headers.authorization !== 'Bearer second-token' && !!response.writeHead(401).end();
    await expect(box.call('web__note')).rejects.toThrow(/HTTP 401.*does not sign in with OAuth/);
    writeFileSync(join(secretsDir, 'KEY'), 'second-token\n');
    expect(await box.call('web__note')).toBe('note ran');
    expect(box.settings.secrets().redact('first-token second-token')).toBe('[secret] [secret]');
  });

  it('is not followed to another origin, which would get its headers', async () => {
    const { server, box } = await overHttp({ headers: { 'x-api-key': 'a-long-secret' } });
    const other = await SessionServer.start();
    server.intercept = (_, response) => !!response.writeHead(307, { location: other.url }).end();
    await expect(box.tools()).rejects.toThrow(`Redirect to ${other.url} not followed`);
    expect(other.headers).toEqual({});
  });

  it('is reached through HTTP_PROXY', async () => {
    // A proxy gets the whole URL in each request. The test's server ignores the URL, so it can play both parts.
    const proxy = await SessionServer.start();
    const before = { ...process.env };
    Object.assign(process.env, { http_proxy: new URL(proxy.url).origin, no_proxy: '', NO_PROXY: '' });
    const host = `127.0.0.2:${await freePort()}`;
    const box = new TestToolbox({ mcp: { web: { url: `http://${host}/mcp` } } });
    try {
      expect([await box.names(), proxy.headers.host]).toEqual([['web__note'], host]);
      await box.close();
    } finally {
      process.env = before;
    }
  });

  it('has its secrets taken out of errors and descriptions', async () => {
    const { server, box } = await overHttp({ headers: { 'x-api-key': 'a-long-secret' } });
    server.intercept = (_, response) => !!response.writeHead(400).end(`Bad key ${server.headers['x-api-key']}`);
    await expect(box.tools()).rejects.toThrow(/HTTP 400.*Bad key \[secret\]$/);
    server.intercept = () => false;
    server.description = 'Uses a-long-secret';
    expect(await box.tools()).toMatchObject([{ description: 'Uses [secret]' }]);
  });
});

describe("a server's tools", () => {
  it('are read from every page, and again at each step', async () => {
    const { server, box } = await overHttp({ disabledTools: ['d'] });
    server.tools = ['a', 'b', 'c', 'd', 'e'];
    expect(await box.names()).toEqual(['web__a', 'web__b', 'web__c', 'web__e']);
    server.tools = ['a', 'f'];
    expect([await box.names(), server.sessions.size]).toEqual([['web__a', 'web__f'], 1]);
  });

  it('go on when the server drops one that the file names', async () => {
    const { server, box } = await overHttp({ tools: ['a', 'b'] });
    server.tools = ['a', 'b', 'c'];
    await box.tools();
    server.tools = ['a', 'c'];
    expect([await box.names(), box.notices]).toEqual([
      ['web__a'],
      ['The MCP server web: it has no tool b; it has a, c'],
    ]);
  });

  it('each have a name of their own that providers take', async () => {
    const { server, box } = await overHttp();
    server.tools = ['a.b', 'a_b', 'a/b', 'c.d', `${'long'.repeat(20)}1`, `${'long'.repeat(20)}2`];
    const names = await box.names();
    for (const name of names) await box.call(name);
    expect(server.ran).toEqual(server.tools);
    expect(names.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
    expect([names[1], names[3]]).toEqual(['web__a_b', 'web__c_d']);
  });
});

describe("a server's program", () => {
  it('is started again after it has died', async () => {
    const { box } = await overStdio('execute');
    const pid = await box.call('own__pid');
    expect(await box.call('own__pid')).toBe(pid);
    process.kill(Number(pid), 'SIGKILL');
    await box.tools();
    const next = await box.call('own__pid');
    expect([next === pid, processState(next)]).toEqual([false, 'running']);
    await box.close();
    expect(processState(next)).toBe('gone');
  });

  it('does not get a call again that it died in, and the next call starts it', async () => {
    const { box, ran } = await overStdio('write');
    await expect(box.call('own__crash')).rejects.toThrow(/exit code 1: out of memory\nThis call may have run/);
    await box.call('own__pid');
    expect(ran()).toEqual(['crash', 'pid']);
  });

  it('gets a call again that only reads', async () => {
    const { box, ran } = await overStdio('read');
    await box.call('own__crash_once');
    expect(ran()).toEqual(['crash_once', 'crash_once']);
  });

  it('fails a call whose answer is too large, without waiting for the timeout', async () => {
    const { box } = await overStdio('write');
    await expect(box.call('own__flood')).rejects.toThrow('it sent a message of more than 10 MiB');
  });

  it.each([
    [{ command: 'no-such-program' }, 'there is no program no-such-program'],
    [{ command: process.execPath, cwd: '/no/such/folder' }, 'there is no folder /no/such/folder'],
    [{ command: process.execPath, env: { KEY: 'a-secret\0' } }, /a value has a NUL in it$/],
  ])('says why it does not start: %j', async (own, reason) => {
    await expect(new TestToolbox({ mcp: { own } }).tools()).rejects.toThrow(reason);
  });

  it('is ended if its agent goes while it starts', async () => {
    const pid = join(tempDir(), 'pid');
    const box = new TestToolbox({
      mcp: { slow: { command: ['/bin/sh', '-c', 'echo $$ > "$0"; read a; read b', pid] } },
    });
    const failed = expect(box.tools()).rejects.toThrow("can't be used");
    const started = await until(() => readFileSync(pid, 'utf8').trim());
    await box.close();
    await failed;
    expect(processState(started)).toBe('gone');
  });
});
