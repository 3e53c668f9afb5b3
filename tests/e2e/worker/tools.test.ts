import { once } from 'node:events';
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import {
  Child,
  CLI,
  idle,
  messagesIn,
  processState,
  ProviderServer,
  say,
  SERVED_PROVIDERS,
  tempDir,
  until,
  wakeline,
} from '@testing';
import fc from 'fast-check';
import { calling, check, client, commanded, dev, inState, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

const FILES = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
const write = (path, content = 'text') => ['write_file', { path, content }];
const results = async (id) =>
  (await messagesIn(client, id))
    .filter(({ role }) => role === 'tool')
    .map(({ text, failed }) => (failed ? `! ${text}` : text));

async function equipped(permissions, settings = {}, options = {}) {
  const hosted = await commanded(options);
  await client.settings.change(hosted.pool, settings);
  const id = await hosted.begin({ permissions });
  const dir = join(hosted.workspacesDir, id);
  mkdirSync(dir, { recursive: true });
  return { ...hosted, id, dir };
}

it('offers no tool to a conversation with no permissions, and denies one that its model calls anyway', async () => {
  const { id, model, dir } = await equipped([], { autoWrite: true });
  await say(client, id, calling(write('a'), ['made_up', {}]));
  expect([model.calls[0].tools, readdirSync(dir)]).toEqual([undefined, []]);
  expect(await results(id)).toEqual(['! This conversation lacks the permission write', '! There is no tool made_up']);
});

it('writes, lists and reads files in order, and counts every step in the turn', async () => {
  const { id, model } = await equipped(['read', 'write'], { autoWrite: true });
  const calls = calling(
    write('a/b.txt', 'Grüße'),
    ['list_files', {}],
    ['read_file', { path: 'a/b.txt' }],
    ['read_file', {}],
  );
  const reply = await say(client, id, calls);
  expect(reply.text).toBe('re: Wrote 7 bytes to a/b.txt|a/|Grüße|path is required');
  expect(model.calls[0].tools.map(({ name }) => name)).toEqual(['list_files', 'read_file', 'write_file']);
  expect(await client.conversations.get(id)).toMatchObject({
    tokens: 200,
    lastTurn: { outcome: 'completed', attempt: 1, inputTokens: 120, outputTokens: 80 },
  });
});

it('lets no path escape the workspace, by "..", from the root or through a link', async () => {
  const { id, dir, workspacesDir } = await equipped(['read', 'write'], { autoWrite: true });
  const outside = tempDir();
  writeFileSync(join(outside, 'secret'), 'private');
  symlinkSync(outside, join(dir, 'folder'));
  symlinkSync(join(outside, 'secret'), join(dir, 'file'));
  symlinkSync(join(outside, 'new'), join(dir, 'dangling'));
  const paths = [
    '../x',
    `../${id}x/y`,
    'a/../../x',
    join(outside, 'secret'),
    'folder/secret',
    'folder/a/b',
    'file',
    'dangling',
  ];
  for (const tool of ['read_file', 'write_file', 'list_files'])
    await say(client, id, calling(...paths.map((path) => [tool, { path, content: 'broken' }])));
  expect(await results(id)).toEqual(Array(24).fill(expect.stringMatching(/^! .*it is outside the workspace$/)));

  linkSync(join(outside, 'secret'), join(dir, 'hard'));
  expect((await say(client, id, calling(['read_file', { path: 'hard' }], write('hard')))).text).toMatch('hard link');
  const part = fc.constantFrom('..', '.', '', 'a', 'folder', 'file', 'dangling', id, '\0', '..\\');
  const path = fc.array(part, { minLength: 1, maxLength: 5 }).map((parts) => parts.join('/'));
  await check(
    fc.asyncProperty(fc.array(path, { minLength: 8, maxLength: 8 }), async (tried) => {
      const calls = tried.flatMap((path) => [write(path), ['read_file', { path: `${path}/secret` }]]);
      expect((await say(client, id, calling(...calls))).text).not.toMatch('private');
    }),
  );
  expect([readdirSync(outside), readFileSync(join(outside, 'secret'), 'utf8'), readdirSync(workspacesDir)]).toEqual([
    ['secret'],
    'private',
    [id],
  ]);
});

it('waits for approval without occupying a worker, and tells the model of a rejection', async () => {
  const { id, dir, worker } = await equipped(['read', 'write']);
  await client.conversations.send(id, { text: calling(write('yes'), write('no'), ['list_files', {}]) });
  const { calls } = await inState(id, 'asking');
  expect(calls).toMatchObject([
    { state: 'asked', preview: '{"path":"yes","content":"text"}' },
    { state: 'asked' },
    { state: 'allowed' },
  ]);
  await until(() => worker.status().turns === 0);
  expect(
    await wakeline(['conversation', 'approve', id, '--call', calls[0].call, '--url', dev.url]).result(),
  ).toMatchObject({ code: 0 });
  expect([(await client.conversations.get(id)).state, readdirSync(dir)]).toEqual(['asking', []]);
  await client.conversations.reject(id, { note: 'One is enough' });
  await idle(client, id);
  expect(await results(id)).toEqual(['Wrote 4 bytes to yes', '! A person rejected this call: One is enough', 'yes']);
  await expect(client.conversations.approve(id)).rejects.toMatchObject({ reason: 'not_asked' });
});

it('lets a person approve a tool call in `chat`', async () => {
  const { id, dir } = await equipped(['write']);
  const script = 'printf "%s\\n" "$1" /approve "$2" | "$3" "$4" chat "$5" --commands';
  const args = [calling(write('first')), calling(write('second')), process.execPath, CLI, id];
  const { code, stdout, stderr } = await new Child('sh', ['-c', script, 'sh', ...args], {
    env: { WAKELINE_URL: dev.url },
  }).result();
  expect([code, stdout, readdirSync(dir)]).toEqual([1, 're: Wrote 4 bytes to first\n', ['first']]);
  expect(stderr).toMatch(
    /write_file needs approval: .*"first".*"second".*it waits for `wakeline conversation approve/s,
  );
});

it('sends the provider no tool call without a result after an abort', async () => {
  const { id, model, dir } = await equipped(['write']);
  await client.conversations.send(id, { text: calling(write('a')) });
  await inState(id, 'asking');
  await say(client, id, 'never mind', { whenBusy: 'interrupt' });
  const [, asked, given] = model.calls.at(-1).prompt;
  expect([asked.content, given.content, readdirSync(dir)]).toMatchObject([
    [{ toolCallId: 'same' }],
    [{ toolCallId: 'same', output: { value: expect.stringMatching('Unless it lacked approval') } }],
    [],
  ]);
});

/** A conversation whose program has begun, and goes on until there is a file `go`. A write is to follow it. */
async function midCall() {
  const options = { tools: { programs: ['sh'] }, env: { PATH: process.env.PATH } };
  const hosted = await equipped(['execute', 'write'], { autoExecute: true, autoWrite: true }, options);
  const program = { program: 'sh', args: ['-c', 'touch began; until [ -e go ]; do sleep 0.1; done'] };
  await client.conversations.send(hosted.id, { text: calling(['run_program', program], write('after')) });
  await until(() => existsSync(join(hosted.dir, 'began')));
  return hosted;
}

it('does not run a call whose permission was taken away after the claim', async () => {
  const { id, dir } = await midCall();
  await client.conversations.equip(id, { permissions: ['execute'] });
  writeFileSync(join(dir, 'go'), '');
  await idle(client, id);
  expect([(await results(id))[1], readdirSync(dir)]).toEqual([
    '! This conversation lacks the permission write',
    ['began', 'go'],
  ]);
});

it('tells the model, in a retry, of the interrupted tool call and of no later one', async () => {
  const { id, model } = await midCall();
  await client.conversations.abort(id);
  model.script = () => 'Noted';
  await client.conversations.retry(id);
  await idle(client, id);
  const [, asked, given] = model.calls.at(-1).prompt;
  expect([asked.content, given.content]).toMatchObject([
    [{ toolName: 'run_program' }],
    [{ output: { type: 'error-text', value: expect.stringMatching('may have run') } }],
  ]);
});

it('keeps an approved tool call waiting when the budget is spent', async () => {
  const { id, pool, dir } = await equipped(['write']);
  await client.conversations.send(id, { text: calling(write('a')) });
  await inState(id, 'asking');
  await client.settings.change(pool, { conversationTokens: 1 });
  await expect(client.conversations.approve(id)).rejects.toMatchObject({ reason: 'budget_spent' });
  await client.settings.change(pool, { conversationTokens: 0 });
  await client.conversations.approve(id);
  await idle(client, id);
  expect(readdirSync(dir)).toEqual(['a']);
});

it('runs only the programs that the worker names, with no shell and none of its keys', async () => {
  const run = (program, ...args) => ['run_program', { program, args }];
  const off = await equipped(['execute'], { autoExecute: true });
  await say(client, off.id, calling(run('true')));
  expect(await results(off.id)).toEqual(['! There is no tool run_program']);

  const env = { PATH: process.env.PATH, ANTHROPIC_API_KEY: 'sk-very-secret' };
  const tools = { programs: ['echo', 'env', 'sleep'], timeoutMs: 1500 };
  const { id } = await equipped(['execute'], { autoExecute: true }, { tools, env });
  await say(
    client,
    id,
    calling(run('echo', '$(id); a'), run('sh'), run('env'), run('echo', 'sk-very-secret'), run('sleep', '60')),
  );
  expect(await results(id)).toEqual([
    '$(id); a\n',
    '! "sh" may not be run; the programs are echo, env, sleep',
    `PATH=${env.PATH}\n`,
    '[secret]\n',
    expect.stringMatching('^! It did not end within 1.5 s'),
  ]);
});

it('ends a program with its worker, and does not run it a second time', async () => {
  const options = { tools: { programs: ['sh'] }, env: { PATH: process.env.PATH } };
  const { id, dir, pool, worker, workspacesDir } = await equipped(
    ['execute', 'write'],
    { autoExecute: true, autoWrite: true },
    options,
  );
  const program = ['run_program', { program: 'sh', args: ['-c', 'echo $$ >> pids; sleep 60'] }];
  await client.conversations.send(id, { text: calling(program, write('after')) });
  const pid = await until(() => existsSync(join(dir, 'pids')) && readFileSync(join(dir, 'pids'), 'utf8'));
  await worker.stop();
  expect(processState(pid.trim())).toBe('gone');
  await commanded({ ...options, pool, workspacesDir });
  await idle(client, id);
  expect(await results(id)).toEqual([
    expect.stringMatching('^! .*may have run.*not run again'),
    'Wrote 4 bytes to after',
  ]);
  expect(readFileSync(join(dir, 'pids'), 'utf8')).toBe(pid);
});

it('uses the reference filesystem MCP server, and ends it and the workspace with the conversation', async () => {
  const pids = join(tempDir(), 'pids');
  // Behind a wrapper that leaves a process of its own.
  const command = [
    '/bin/sh',
    '-c',
    'sleep 600 & echo $$ $! > "$0"; exec "$@"',
    pids,
    process.execPath,
    FILES,
    '{workspace}',
  ];
  const mcp = { files: { command, tools: { read_text_file: 'read', write_file: 'write' } } };
  const { id, dir } = await equipped(['read', 'write'], {}, { tools: { mcp }, env: { PATH: process.env.PATH } });
  const path = join(dir, 'note.txt');
  const calls = [
    ['files__write_file', { path, content: 'By MCP' }],
    ['files__read_text_file', { path }],
    ['files__read_text_file', { path: pids }],
  ];
  await client.conversations.send(id, { text: calling(...calls, ['files__move_file', {}]) });
  expect((await inState(id, 'asking')).calls.map(({ state }) => state)).toEqual([
    'asked',
    'allowed',
    'allowed',
    'denied',
  ]);
  await client.conversations.approve(id);
  await idle(client, id);
  expect((await results(id)).slice(1, 3)).toEqual(['By MCP', expect.stringMatching('^! Access denied')]);
  const [{ tools }] = (await client.agents.capabilities(`conversation-${id}`)).items;
  expect(tools.find(({ name }) => name === 'files__write_file')).toMatchObject({
    permissions: ['write'],
    parameters: { required: ['path', 'content'] },
  });

  const states = () => readFileSync(pids, 'utf8').trim().split(' ').map(processState).join();
  expect(states()).toBe('running,running');
  await client.conversations.delete(id);
  await until(() => states() === 'gone,gone' && !existsSync(dir));
});

it('uses an MCP server over HTTP, with a token that stays out of the log', async () => {
  const answers = {
    initialize: ({ protocolVersion }) => ({
      ...{ protocolVersion, capabilities: { tools: {} } },
      serverInfo: { name: 'whoami', version: '1' },
    }),
    'tools/list': () => ({ tools: [{ name: 'whoami', inputSchema: { type: 'object' } }] }),
    'tools/call': (_, { authorization }) => ({ content: [{ type: 'text', text: `You sent ${authorization}` }] }),
  };
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== 'Bearer a-long-secret') return response.writeHead(401).end();
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const result = answers[method]?.(params, request.headers);
    const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const mcp = { web: { url: `http://127.0.0.1:${server.address().port}`, tokenSecret: 'KEY', permission: 'read' } };
  const { id } = await equipped(['read'], {}, { tools: { mcp }, env: { KEY: 'a-long-secret' } });
  await say(client, id, calling(['web__whoami', {}]));
  expect(await results(id)).toEqual([expect.stringMatching('^You sent Bearer ')]);
  expect(JSON.stringify(await client.conversations.events(id))).not.toMatch('a-long-secret');
  server.close();
});

it.each(SERVED_PROVIDERS)(
  "takes a tool call from %s, and returns the result in that provider's format",
  async (provider) => {
    const server = await ProviderServer.start(provider);
    const { id, pool, dir } = await equipped(['write'], { autoWrite: true }, { env: server.env, model: undefined });
    await client.settings.change(pool, { provider, model: 'm-1' });
    const input = { path: 'a.txt', content: 'Hi' };
    server.answer = (_, reply) => {
      if (server.requests.length === 1) reply.call('write_file', input);
      else reply.text('Done');
      reply.finish();
    };
    expect([(await say(client, id, 'Write')).text, readFileSync(join(dir, 'a.txt'), 'utf8')]).toEqual(['Done', 'Hi']);
    const { parts } = JSON.parse((await messagesIn(client, id))[1].providerData);
    const [call, output] = [parts[0].id, 'Wrote 2 bytes to a.txt'];
    const { input: items, messages = items, contents = messages } = server.requests[1].body;
    expect(contents.slice(-2)).toMatchObject(
      {
        gemini: [
          { parts: [{ functionCall: { name: 'write_file', args: input }, thoughtSignature: expect.any(String) }] },
          { parts: [{ functionResponse: { name: 'write_file', response: { content: output } } }] },
        ],
        bedrock: [
          { content: [{ toolUse: { toolUseId: call, input } }] },
          { content: [{ toolResult: { toolUseId: call, content: [{ text: output }] } }] },
        ],
        anthropic: [
          { content: [{ type: 'tool_use', id: call, input }] },
          { content: [{ type: 'tool_result', tool_use_id: call, content: output }] },
        ],
        openai: [
          { type: 'function_call', call_id: call, arguments: JSON.stringify(input) },
          { type: 'function_call_output', call_id: call, output },
        ],
        'openai-compatible': [
          { tool_calls: [{ id: call, function: { arguments: JSON.stringify(input) } }] },
          { role: 'tool', tool_call_id: call, content: output },
        ],
      }[provider],
    );
    expect(JSON.stringify(server.requests[0].body)).toMatch('Make or replace a text file');
  },
);

it('forgets the oldest results of a turn that outgrows the context, and never the last', async () => {
  const { id, model } = await equipped(['read', 'write'], { autoWrite: true, contextTokens: 1500 });
  await say(client, id, calling(['write_file', { path: 'long', content: 'x'.repeat(4000) }]));
  model.script = (_, { said }) =>
    said.filter((line) => line.includes('[read_file]')).length < 3 ? [['read_file', { path: 'long' }]] : 'Read';
  await say(client, id, 'Read it three times');
  const { said } = model.calls.at(-1);
  expect([said[0], ...said.filter((line) => line.startsWith('tool')).map((line) => line.slice(0, 15))]).toEqual([
    'user: Read it three times',
    ...['tool: [Left out', 'tool: [Left out', 'tool: xxxxxxxxx'],
  ]);
});

it('says why an MCP server does not start', async () => {
  const mcp = { broken: { command: ['/bin/sh', '-c', 'echo no database >&2; exit 3'] } };
  const { id } = await equipped(['execute'], {}, { tools: { mcp } });
  expect(await say(client, id, 'hello')).toMatchObject({
    reason: 'INITIALIZATION_FAILED',
    text: "The MCP server broken can't be used: exit code 3: no database",
  });
});

it('starts no MCP server in the folder that a model writes to, and names a tool that it lacks', async () => {
  const where = join(tempDir(), 'where');
  const command = ['/bin/sh', '-c', 'pwd -P > "$0"; exec "$@"', where, process.execPath, FILES, '{workspace}'];
  const { id } = await equipped(['read'], {}, { tools: { mcp: { files: { command, tools: { raed: 'read' } } } } });
  expect((await say(client, id, 'hello')).text).toMatch(/files can't be used: it has no tool raed; it has .*read_file/);
  expect(readFileSync(where, 'utf8').trim()).toBe(process.cwd());
});

it('treats MCP tools as capabilities in lists, find_agents and messages, even once the agent is gone', async () => {
  const files = {
    command: [process.execPath, FILES, '{workspace}'],
    tools: { read_text_file: 'read', move_file: 'write' },
  };
  const { id, begin, worker } = await equipped(['read'], {}, { tools: { mcp: { files } }, idleMs: 0 });
  const capability = 'files__read_text_file';
  const listed = async (name) => (await client.conversations.list({ capability: name })).items.map((one) => one.id);
  await say(client, id, 'hello');
  await say(client, id, 'again');
  await until(() => worker.status().agents.length === 0);
  expect(await listed(capability)).toContain(id);
  expect(await listed('files__move_file')).not.toContain(id);
  const { items } = await client.conversations.events(id, { type: 'wakeline.conversation.discovered.v1' });
  expect(items).toHaveLength(1);

  const seeker = await begin({ permissions: ['message'] });
  await say(client, seeker, calling(['find_agents', { capability }]));
  expect(JSON.parse((await results(seeker))[0])).toContainEqual({
    id,
    can: expect.arrayContaining([capability]),
    about: [],
  });
  expect(await client.conversations.tell(seeker, { to: id, text: 'Hello', capability })).toHaveProperty('turn');

  await client.conversations.equip(id, { permissions: [] });
  expect(await listed(capability)).not.toContain(id);
  await expect(client.conversations.tell(seeker, { to: id, text: 'Hello', capability })).rejects.toMatchObject({
    reason: 'CAPABILITY_NOT_FOUND',
  });
});

it('ends a turn whose model calls tools without end', async () => {
  const { id, model } = await equipped(['read']);
  model.script = () => [['list_files', {}]];
  expect((await say(client, id, 'go')).text).toMatch('asked for tools 50 times');
  expect(model.calls).toHaveLength(51);
});

it("warns near an owner's hourly limit of tokens, and then refuses, even if conversations are deleted", async () => {
  const { token } = await client.tokens.create('hourly', { role: 'operator' });
  const own = new client.constructor({ url: dev.url, token });
  const { pool } = await commanded();
  await client.settings.change(pool, { rateLimit: 200, rateLimitWarningThreshold: 50 });
  // The test must not straddle two hours.
  await until(() => Date.now() % 3_600_000 < 3_590_000);
  const warnings = [];
  for (const id of ['hour-1', 'hour-2']) {
    await own.conversations.create(id, { pool });
    warnings.push((await own.conversations.send(id, { text: 'hi' })).warning);
    await idle(own, id);
  }
  expect(warnings).toEqual([undefined, "hourly has used 100 of this hour's 200 tokens"]);
  await own.conversations.delete('hour-1');
  await expect(own.conversations.send('hour-2', { text: 'more' })).rejects.toMatchObject({
    status: 429,
    reason: 'hour_spent',
  });
});

it('changes nothing of a chat with tools in an export and an import, for a reader or for its model', async () => {
  const { id, model, pool } = await equipped(['read', 'write'], { autoWrite: true });
  await say(client, id, calling(write('a.txt'), ['read_file', {}]));
  await say(client, id, calling(['read_file', { path: 'a.txt' }]));
  const exported = async (which, format) => {
    const { position } = (await client.events({ id: which, newestFirst: true })).items[0];
    return (await dev.api.get(`/v1/conversations/${which}/export?format=${format}&minPosition=${position}`)).body;
  };
  const [record, copy] = [await exported(id, 'json'), `copy-of-${id}`];
  await client.import(Buffer.from(JSON.stringify({ ...record, id: copy })), { pool });
  expect(await exported(copy, 'json')).toEqual({ ...record, id: copy });
  const markdown = await exported(id, 'markdown');
  expect(await exported(copy, 'markdown')).toBe(markdown.replace(id, copy));
  expect(markdown).toMatch(/Calls write_file:\n\n```\n.*a\.txt[^]*## Result of read_file \(failed\)/);

  for (const which of [id, copy]) await say(client, which, 'And now?');
  expect(model.calls.at(-1).prompt).toEqual(model.calls.at(-2).prompt);
});
