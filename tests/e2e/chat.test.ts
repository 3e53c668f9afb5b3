import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, CLI, startDev, tempDir, until, wakeline } from '@testing';
import { Client } from '@wakeline/sdk';

let dev, client, dir;
beforeAll(async () => {
  dev = await startDev();
  client = new Client({ url: dev.url });
  dir = tempDir();
});

const PNG = 'iVBORw0KGgoAAAANSUhEUg==';
const start = (...args) => wakeline(args, { WAKELINE_URL: dev.url });
const run = (...args) => start(...args).result();
const messagesOf = async (id) => (await client.conversations.messages(id)).items;

function file(content, name = crypto.randomUUID()) {
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

function chat(input, ...args) {
  const env = { WAKELINE_URL: dev.url };
  return new Child('sh', ['-c', 'exec "$@" < "$0"', file(input), process.execPath, CLI, 'chat', ...args], { env });
}

/** The pool `manual` has no worker, so a test can be one. */
async function claim(id) {
  const terms = { worker: 'test', pool: 'manual', agent: 'test', ttlMs: 60_000 };
  const { lease } = (await until(() => client.conversations.claim(id, terms))).grant;
  return {
    write: (text) => client.conversations.write(id, { lease, offset: 0, text }),
    finish: (report) => client.conversations.finish(id, { lease, outcome: 'completed', ...report }),
    release: () => client.conversations.release(id, { lease }),
  };
}

it('answers each piped line, prints how to resume, and has the earlier messages when resumed', async () => {
  const first = await chat(
    'one\r\n\n/title Counting\ntwo\n',
    '--commands',
    '--mode',
    'build',
    '--system',
    'Be brief',
  ).result();
  expect([first.code, first.stdout]).toEqual([0, expect.stringMatching(/echo.*\none\n.*echo.*\ntwo\n$/s)]);
  const [, id] = /to resume, run: wakeline chat (\S+)/.exec(first.stderr);
  expect(await client.conversations.get(id)).toMatchObject({ title: 'Counting', mode: 'build', messageCount: 4 });
  expect((await messagesOf(id))[2]).toMatchObject({ text: 'two', system: 'Be brief' });

  const again = await chat('//quit\n/quit\nnever\n', '--commands', id).result();
  expect([again.stdout, again.stderr]).toEqual([
    expect.stringMatching(/\n\/quit\n$/),
    expect.stringContaining('you> two'),
  ]);
});

it('creates no conversation before the first message', async () => {
  expect(await chat('/title Nothing\n', '--commands', '--id', 'unmade').result()).toEqual({
    code: 0,
    stdout: '',
    stderr: '',
  });
  await expect(client.conversations.events('unmade')).rejects.toMatchObject({ code: 'not_found' });
});

it("prints the stored reply, and keeps control characters in a model's text from acting on the terminal", async () => {
  const child = chat('hi\n', 'retaken', '--pool', 'manual');
  const lost = await claim('retaken');
  await lost.write('void');
  await lost.release();
  await (await claim('retaken')).finish({ text: 'a\tb\r\n\u001b[2J😀', trimmed: 3 });
  expect(await child.result()).toEqual({
    code: 0,
    stdout: 'a\tb\n\\u001b[2J😀\n',
    stderr: expect.stringContaining('did not see 3 earlier messages'),
  });
});

it('shows a failure, retries on request, and exits non-zero', async () => {
  const child = chat('hi\n/retry\n', '--commands', 'failing', '--pool', 'manual');
  const error = { reason: 'UNAUTHORIZED', message: 'The key was refused' };
  await (await claim('failing')).finish({ outcome: 'failed', error });
  await (await claim('failing')).finish({ text: 'at last' });
  expect(await child.result()).toEqual({
    code: 1,
    stdout: 'at last\n',
    stderr: expect.stringContaining(error.message),
  });
});

it('streams items as JSON, and aborts the turn at Ctrl-C', async () => {
  const child = chat('hi\nnever\n', 'stopped', '--pool', 'manual', '--json');
  await (await claim('stopped')).write('so far');
  await child.prints(/"chunk"/);
  expect(await child.kill('SIGINT')).toBe(130);
  expect(child.stdout.trim().split('\n').map(JSON.parse)).toMatchObject([
    { type: 'start' },
    { type: 'chunk', text: 'so far' },
    { type: 'message', message: { text: 'so far' } },
    { type: 'end', outcome: 'aborted' },
  ]);
});

it('reports that it is waiting for a worker, and sends attachments with the next message', async () => {
  const [notes, image] = [file('é', 'my notes.txt'), file(Buffer.from(PNG, 'base64'))];
  const child = chat(`/file ${notes}\n/image ${image}\nlook\n`, '--commands', 'waiting', '--pool', 'manual');
  await child.prints(/waiting for a worker of the pool manual/);
  expect(await messagesOf('waiting')).toMatchObject([
    { text: 'look', files: [{ path: notes, content: 'é' }], images: [`data:image/png;base64,${PNG}`] },
  ]);
});

it('has conversation commands that read local files, follow a reply, print whole texts, and notice a deletion', async () => {
  await run('conversation', 'create', 'verbs', '--pool', 'manual', '--tag', 'a', '--tag', 'b');
  const [text, image] = [`${'long '.repeat(30)}\n\u0007`, file(Buffer.from(PNG, 'base64'))];
  const attached = ['--image', image, '--file', file('A', 'a.txt'), '--settings', 'temperature=0.2'];
  const sent = await run('conversation', 'send', 'verbs', '--text', text, ...attached, '--json');
  expect(JSON.parse(sent.stdout)).toMatchObject({
    entity: { tags: ['a', 'b'] },
    event: { data: { settings: { temperature: 0.2 }, files: [{ content: 'A' }] } },
  });

  const stream = start('conversation', 'stream', 'verbs', '--after', JSON.parse(sent.stdout).position);
  const lost = await claim('verbs');
  await lost.write('first try');
  await stream.prints(/first try/);
  await lost.release();
  await (await claim('verbs')).finish({ text: 'second' });
  await stream.prints(/second\n/);
  expect([await stream.kill('SIGINT'), stream.stdout]).toEqual([0, 'model> first try\nmodel> second\n']);

  await messagesOf('verbs');
  expect((await run('conversation', 'messages', 'verbs')).stdout).toBe(
    `INDEX  ROLE   TEXT\n0      user   ${'long '.repeat(30)}\n              \\u0007 [1 image] [${dir}/a.txt]\n1      model  second\n`,
  );
  expect((await run('conversation', 'delete', 'verbs')).stderr).toContain('conversation verbs is deleted');
  expect((await dev.api.get('/v1/conversations?tag=a')).body.items).toEqual([]);
});

it('exits non-zero for settings that are not valid, and for a diff with no id', async () => {
  const [settings, diff] = await Promise.all([
    run('settings', 'validate', 'manual', '--json'),
    run('conversation', 'diff', '--from', 1),
  ]);
  expect([settings.code, JSON.parse(settings.stdout).valid]).toEqual([1, false]);
  expect([diff.code, diff.stderr]).toEqual([1, expect.stringContaining("missing required argument 'id'")]);
});

it('takes a piped line that looks like a command as text, unless told otherwise', async () => {
  const { code, stdout } = await chat('/file package.json\n').result();
  expect([code, stdout]).toEqual([0, expect.stringMatching(/You said:\s+\/file package.json\s*$/)]);
});
