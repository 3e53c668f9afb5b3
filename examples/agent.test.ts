import { Child, freePort, startDev, until, wakeline } from '@testing';

let dev;
beforeAll(async () => (dev = await startDev()));

const python = (id) => new Child('python3', ['examples/agent.py', id], { env: { WAKELINE_URL: dev.url } });
const order = async (verb, id) => (await wakeline(['agent', verb, id, '--url', dev.url]).result()).code;

it('runs, obeys all four orders, and leaves cleanly', async () => {
  const agent = python('counter');
  await agent.prints(/^2$/m);
  for (const verb of ['pause', 'resume', 'stop', 'start']) expect(await order(verb, 'counter')).toBe(0);
  expect(await agent.kill('SIGTERM')).toBe(0);
  expect((await dev.api.reaches('counter', 'stopped')).state).toBe('stopped');
  await until(async () => (await dev.api.agent('counter')).lease === null);
  expect((await dev.api.path('counter')).join(' ')).toBe(
    'starting running paused running stopping stopped starting running stopping stopped',
  );
});

it('honours a stop across its restart', async () => {
  const first = python('resting');
  await first.prints(/^1$/m);
  await order('stop', 'resting');
  await first.kill('SIGTERM');
  python('resting');
  await until(
    async () => (await dev.api.history('resting')).filter(({ type }) => type.includes('attached')).length === 2,
  );
  expect(await order('start', 'resting')).toBe(0);
});

it('is refused as a second holder, and stops when it loses its lease', async () => {
  const first = python('held');
  await first.prints(/^1$/m);
  expect(await python('held').result()).toMatchObject({ code: 1, stderr: expect.stringContaining('held is held by') });
  await dev.api.must('held', 'transition', { to: 'failed' });
  expect(await first.result()).toMatchObject({ code: 1, stderr: expect.stringContaining('does not hold held') });
});

it('sends its token', async () => {
  const { token } = await dev.api.grant('known', { role: 'agent' });
  const env = { WAKELINE_URL: dev.url, WAKELINE_TOKEN: token };
  await new Child('python3', ['examples/agent.py', 'known'], { env }).prints(/^1$/m);
  await dev.api.reaches('known', 'running');
  expect(new Set((await dev.api.history('known')).map(({ authid }) => authid))).toEqual(new Set(['known']));
});

it("supervises Python's web server", async () => {
  const port = await freePort();
  const server = ['python3', '-m', 'http.server', port, '--bind', '127.0.0.1'];
  wakeline(['exec', '--url', dev.url, '--id', 'web', '--', ...server]);
  await until(async () => (await fetch(`http://127.0.0.1:${port}`)).ok);
  await dev.api.reaches('web', 'running');
  expect(await order('stop', 'web')).toBe(0);
  await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow('fetch failed');
});
