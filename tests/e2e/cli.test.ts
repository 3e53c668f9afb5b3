import { FAMILY, startDev, until, wakeline } from '@testing';

let dev;
beforeAll(async () => (dev = await startDev()));

const start = (...args) => wakeline(args, { WAKELINE_URL: dev.url });
const run = (...args) => start(...args).result();
const json = async (...args) => JSON.parse((await run(...args, '--json')).stdout);

it('has a verb for each command and query, with tables and JSON', async () => {
  await run('agent', 'register', 'scout', '--name', '007', '--version', '1', '--labels', '{"a":"1"}', '--label', 'b=2');
  const { lease } = await json('agent', 'attach', 'scout', '--ttl-ms', 60_000);
  const move = () =>
    json('agent', 'transition', 'scout', '--to', 'starting', '--lease', lease, '--idempotency-key', 'k');
  expect(await move()).toEqual(await move());
  expect(await json('agent', 'get', 'scout')).toMatchObject({
    name: '007',
    labels: { a: '1', b: '2' },
    lease: { ttlMs: 60_000 },
  });
  expect((await run('agent', 'list')).stdout).toBe(
    'ID     NAME  VERSION  STATE     UPTIME  LABELS    REASON\nscout  007   1        starting  -       a=1, b=2  -\n',
  );
  expect((await run('agent', 'events', 'scout')).stdout).toMatch(
    /agents\/scout +transitioned +unauthenticated +unknown → starting\n$/,
  );
  const unhealthy = await run('--json', 'agent', 'health', 'scout');
  expect([unhealthy.code, JSON.parse(unhealthy.stderr).reason]).toEqual([1, 'not_running']);
});

it('lists past the end of a page, in straight columns', async () => {
  const ids = Array.from({ length: 1001 }, (_, index) => `many-${index}`);
  for (let first = 0; first < ids.length; first += 100) {
    await Promise.all(
      ids
        .slice(first, first + 100)
        .map((id) => dev.api.must(id, 'register', { name: 'n', version: '1', labels: { many: '' } })),
    );
  }
  await dev.api.read('/v1/agents');
  const lines = (await run('agent', 'list', '--label', 'many')).stdout.trim().split('\n').slice(1);
  expect([lines.length, new Set(lines.map((line) => line.indexOf('unknown'))).size]).toEqual([1001, 1]);
  expect((await run('agent', 'list', '--limit', 2)).stderr).toMatch(/for more, add --cursor \S+/);
});

it("keeps control characters in users' text from acting on the terminal", async () => {
  await run('agent', 'register', 'tricky', '--name', '\u001b[2J\u202ename', '--version', '1');
  await run('agent', 'transition', 'tricky', '--to', 'failed', '--reason', 'two\nlines\u0007');
  for (const args of [
    ['agent', 'get', 'tricky'],
    ['agent', 'list', '--state', 'failed'],
    ['tail', '--no-follow', '-n', 2],
  ]) {
    const { stdout } = await run(...args);
    expect([stdout.includes('\\u001b[2J\\u202ename'), stdout.includes('two lines\\u0007')]).toEqual([true, true]);
  }
});

it('waits for the outcome of an order, and fails with its reason', async () => {
  await dev.api.create('nobody-home');
  const { code, stderr } = await run('agent', 'start', 'nobody-home', '--timeout-ms', 300);
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining('did not start: no process holds it, so the order lapsed. It is still unknown'),
  ]);
  expect((await json('agent', 'start', 'nobody-home', '--no-wait')).entity.state).toBe('starting');
});

it('gives an order to all agents with a label, and prints the outcome for each', async () => {
  for (const id of ['a', 'b', 'other'])
    start('exec', '--id', id, '--label', `crew=${id === 'other' ? 'no' : 'yes'}`, '--', ...FAMILY);
  await Promise.all(['a', 'b', 'other'].map((id) => dev.api.reaches(id, 'running')));
  expect((await json('agent', 'pause', 'a')).entity.state).toBe('paused');
  await dev.api.must('c', 'register', { name: 'c', version: '1', labels: { crew: 'yes' } });
  for (const to of ['starting', 'running']) await dev.api.must('c', 'transition', { to });
  await dev.api.agent('c');
  const { code, stdout } = await run('agent', 'pause', '--label', 'crew=yes', '--timeout-ms', 4000, '--json');
  expect([code, JSON.parse(stdout).items.map(({ id, outcome }) => `${id} ${outcome}`)]).toEqual([
    1,
    ['a skipped', 'b done', 'c failed'],
  ]);
  expect(JSON.parse(stdout).items[2].detail).toContain('no process holds it');
  expect((await dev.api.agent('c')).state).toBe('running');
  expect((await dev.api.agent('other')).state).toBe('running');
  expect((await run('agent', 'stop', '--label', 'crew=none')).code).toBe(1);
});

it('tails the latest events, and then follows', async () => {
  await dev.api.create('tailed', 'starting', 'running');
  await dev.api.history('tailed');
  const tail = start('tail', '--id', 'tailed', '-n', 2, '--json');
  await tail.prints(/"to":"running"/);
  await dev.api.must('tailed', 'transition', { to: 'paused' });
  await until(() => tail.stdout.includes('paused'));
  expect(await tail.kill('SIGINT')).toBe(0);
  expect(
    tail.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).event.data.to),
  ).toEqual(['starting', 'running', 'paused']);
});

it('names the address that it tried when Wakeline is unreachable', async () => {
  await dev.child.kill('SIGTERM');
  const { code, stderr } = await run('agent', 'list', '--retry-ms', 300);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`Can't reach Wakeline at ${dev.url}`)]);
});
