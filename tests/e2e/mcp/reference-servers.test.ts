import { realpathSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Child, freePort, tempDir } from '@testing';
import { TestToolbox } from '@testing/mcp/toolbox';

const EVERYTHING = resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const FILESYSTEM = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
const LOOPBACK = resolve('tests/support/mcp/loopback.mjs');

async function listening(transport, port) {
  const environment = ['-i', `HOME=${tempDir()}`, `PORT=${port}`];
  const child = new Child('env', [...environment, process.execPath, '--import', LOOPBACK, EVERYTHING, transport]);
  await child.prints(/on port/);
  return child;
}

describe.each([
  ['stdio', 'stdio'],
  ['Streamable HTTP', 'streamableHttp', '/mcp'],
  ['HTTP+SSE', 'sse', '/sse'],
])('server-everything over %s', (_, transport, path = '') => {
  let box, child, port, url;
  const call = (tool, input, signal) => box.call(`all__${tool}`, input, signal);

  beforeAll(async () => {
    port = await freePort();
    url = `http://127.0.0.1:${port}${path}`;
    if (path) child = await listening(transport, port);
    const program = { command: process.execPath, args: [EVERYTHING], env: { HOME: tempDir(), TEAM: '${TEAM:-blue}' } };
    box = new TestToolbox({ mcpServers: { all: path ? { url } : program } });
    await box.tools();
  });

  it('offers its tools with their schemas, but not one that needs tasks', async () => {
    const tools = await box.tools();
    expect(tools.find(({ name }) => name === 'all__get-sum')).toMatchObject({ parameters: { required: ['a', 'b'] } });
    expect(tools.map(({ name }) => name)).not.toContain('all__simulate-research-query');
    expect(box.notices).toEqual([expect.stringMatching('simulate-research-query is left out')]);
  });

  it('returns text', async () => {
    expect(await call('echo', { message: 'Grüße 🌍\nagain' })).toBe('Echo: Grüße 🌍\nagain');
  });

  it('returns a description in place of an image', async () => {
    expect(await call('get-tiny-image')).toMatch(
      /^Here's the image.*\n\[image, image\/png, \d+ bytes, left out\]\nThe/,
    );
  });

  it('returns links to resources', async () => {
    expect(await call('get-resource-links', { count: 2 })).toMatch(
      /\n\[link to demo:\/\/resource\/\S+\/2: \w+ Resource 2/,
    );
  });

  it.each([
    ['Text', 'This is a plaintext resource'],
    ['Blob', 'This is a base64 blob'],
  ])('returns an embedded resource of the type %s', async (resourceType, text) => {
    expect(await call('get-resource-reference', { resourceType, resourceId: 1 })).toContain(text);
  });

  it('returns a description in place of a binary resource', async () => {
    const input = { name: 'a.gz', data: 'data:text/plain,hello', outputType: 'resource' };
    expect(await call('gzip-file-as-resource', input)).toMatch(
      /^\[demo:\S+a\.gz, application\/gzip, \d+ bytes, left out/,
    );
  });

  it('returns structured content once', async () => {
    const weather = JSON.parse(await call('get-structured-content', { location: 'Chicago' }));
    expect(Object.keys(weather)).toEqual(['temperature', 'conditions', 'humidity']);
  });

  it('returns an error', async () => {
    await expect(call('get-sum', { a: 'one' })).rejects.toThrow(/Invalid arguments for tool get-sum/);
  });

  it('reports progress and logs before it answers', async () => {
    await call('toggle-simulated-logging');
    expect(await call('trigger-long-running-operation', { duration: 0.3, steps: 3 })).toMatch(/completed/);
    await call('toggle-simulated-logging');
  });

  it('keeps working after a call was aborted', async () => {
    const slow = call('trigger-long-running-operation', { duration: 600, steps: 1 }, AbortSignal.timeout(100));
    await expect(slow).rejects.toThrow(/timeout/);
    expect(await call('echo', { message: 'a' })).toBe('Echo: a');
  });

  if (!path) {
    it('gets only the variables that are meant for it', async () => {
      const { PWD: _, ...env } = JSON.parse(await call('get-env'));
      expect(env).toEqual({ HOME: expect.any(String), TEAM: 'blue' });
    });
    return;
  }

  it('connects when its transport type is named', async () => {
    const typed = new TestToolbox({ servers: { all: { type: transport, url } } });
    expect(await typed.names()).toContain('all__echo');
    await typed.close();
  });

  it('reconnects after a restart', async () => {
    await child.kill('SIGKILL');
    child = await listening(transport, port);
    expect(await call('echo', { message: 'back' })).toBe('Echo: back');
  });

  it('fails a call during which the server is killed, without waiting for the timeout', async () => {
    const failed = expect(call('trigger-long-running-operation', { duration: 600, steps: 1 })).rejects.toThrow(
      'may have run',
    );
    // Once a later call has its answer, the server has received the first call.
    await call('echo', { message: 'a' });
    await child.kill('SIGKILL');
    await failed;
  });
});

it('writes, edits, reads and searches with server-filesystem', async () => {
  const dir = realpathSync(tempDir());
  const files = { command: process.execPath, args: [FILESYSTEM, '${workspaceFolder}'], env: { HOME: tempDir() } };
  const box = new TestToolbox({ projectDir: dir, servers: { files } });
  await box.tools();
  const path = join(dir, 'note.txt');
  await box.call('files__write_file', { path, content: 'Grüße' });
  await box.call('files__edit_file', { path, edits: [{ oldText: 'Grüße', newText: 'Hello' }] });
  expect(await box.call('files__read_text_file', { path })).toBe('Hello');
  expect(await box.call('files__search_files', { path: dir, pattern: '*.txt' })).toBe(path);
  writeFileSync(join(dir, 'a.wav'), Buffer.alloc(300));
  const media = await box.call('files__read_media_file', { path: join(dir, 'a.wav') });
  expect(media).toBe('[audio, audio/wav, 300 bytes, left out]');
  await expect(box.call('files__read_text_file', { path: join(tempDir(), 'a') })).rejects.toThrow('Access denied');
});
