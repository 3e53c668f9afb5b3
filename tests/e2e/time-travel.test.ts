import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api, FAMILY, openLog, profile, startDev, tempDir, until, wakeline, write } from '@testing';
import '@testing/tidy';
import { AGENT_STATES } from '@wakeline/domain';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';

let dev, api;
beforeAll(async () => ({ api } = dev = await startDev()));

const run = (...args) => wakeline(args, { WAKELINE_URL: dev.url, TZ: 'Asia/Kolkata' }).result();
const json = async (...args) => JSON.parse((await run(...args, '--json')).stdout);
const timeless = (agent) => ({ ...agent, uptimeMs: undefined });

describe.each([
  ['Postgres', undefined],
  ['PGlite', {}],
])('on %s', (_, env) => {
  it('answers at any past position, for any commands, what a query answered at that moment', async () => {
    const { api, child } = await startDev({ env });
    const hour = 3_600_000;
    const command = fc.oneof(
      fc
        .record({ version: fc.constantFrom('1', '2'), tier: fc.constantFrom('a', 'b\0') })
        .map((input) => ['register', input]),
      { weight: 3, arbitrary: fc.constantFrom(...AGENT_STATES).map((to) => ['transition', { to }]) },
      {
        weight: 2,
        arbitrary: fc.constantFrom('start', 'stop', 'pause', 'resume').map((verb) => [verb, { timeoutMs: hour }]),
      },
      fc.constantFrom(['attach', { ttlMs: hour }], ['detach', {}], ['retire', {}]),
    );
    let runs = 0;
    const commands = fc.array(fc.tuple(fc.constantFrom('x', 'y', 'z'), command), { minLength: 25, maxLength: 40 });
    const property = fc.asyncProperty(commands, async (steps) => {
      const run = `r${++runs}`;
      const paths = ['', '&includeRetired=true', '&state=starting&state=failed', '&label=tier=a'].map(
        (more) => `/v1/agents?label=${run}${more}`,
      );
      paths.push(...['x', 'y', 'z'].map((name) => `/v1/agents/${run}${name}?`));
      const answers = (more) =>
        Promise.all(
          paths.map((path) =>
            api
              .get(`${path}&${more}`)
              .then(({ status, body }) => (status === 200 ? (body.items ?? [body]).map(timeless) : status)),
          ),
        );
      const [moments, leases] = [new Map(), {}];
      for (const [name, [verb, input]] of [['x', ['register', { version: '1', tier: 'a' }]], ...steps]) {
        const body =
          verb === 'register'
            ? { name, version: input.version, labels: { [run]: '', tier: input.tier } }
            : { ...input };
        if (verb === 'transition' || verb === 'detach') body.lease = leases[name];
        const reply = (await api.command(run + name, verb, body)).body;
        if (!reply.event) continue;
        leases[name] = reply.entity.lease?.id;
        moments.set(reply.position, await answers(`minPosition=${reply.position}`));
      }
      for (const [position, then] of moments) expect(await answers(`at=${position}`)).toEqual(then);
    });
    await fc.assert(property, { numRuns: 12 });
    await child.kill('SIGTERM');
  });
});

it('takes a time to mean just before the first later event, even where clocks ran backwards', async () => {
  const own = await startDev();
  const log = await openLog(own.natsUrl);
  const move = (from, to, time) => ['transitioned', { from, to, trigger: 'report' }, `2020-01-01T10:${time}:00.000Z`];
  await write(log, 'a', ['registered', profile('a'), '2020-01-01T10:00:00.000Z'], move('unknown', 'starting', '10'));
  own.api.position = await write(log, 'a', move('starting', 'running', '30'));
  await own.api.history('a');
  await write(log, 'a', move('running', 'paused', '20'), move('paused', 'running', '40'));
  const at = async (time) => (await new Api(own.url).get(`/v1/agents/a?at=2020-01-01T${time}`)).body;
  const states = await Promise.all(['09:59:59Z', '10:10:00Z', '10:25:00Z', '10:30:00Z', '12:45:00+02:00'].map(at));
  expect(states.map(({ state, code }) => state ?? code)).toEqual([
    'not_found',
    'starting',
    'starting',
    'paused',
    'running',
  ]);
  expect(states[4].uptimeMs).toBe(15 * 60_000);
  const { items } = await own.api.read('/v1/events?since=2020-01-01T10:20:00Z&until=2020-01-01T10:30:00Z');
  expect(items.map(({ position }) => position)).toEqual([3, 4]);

  const local = await wakeline(['agent', 'get', 'a', '--at', '2020-01-01 15:45', '--json', '--url', own.url], {
    TZ: 'Asia/Kolkata',
  }).result();
  expect(JSON.parse(local.stdout).state).toBe('starting');
});

it('pages a past list, and shows the difference between two points', async () => {
  for (const id of ['d1', 'd2', 'd3']) await api.create(id, 'starting');
  const from = api.position;
  await api.must('d2', 'transition', { to: 'failed', reason: 'broke' });
  await api.create('d4');
  const first = await api.read(`/v1/agents?at=${from}&limit=2`);
  const second = await api.read(`/v1/agents?at=${from}&limit=2&cursor=${first.next}`);
  expect([...first.items, ...second.items, second.next].map((agent) => agent?.state)).toEqual([
    'starting',
    'starting',
    'starting',
    undefined,
  ]);
  await api.agent('d4');
  const { items } = await json('agent', 'diff', '--from', from);
  expect(items.slice(0, 3)).toEqual([
    { id: 'd2', field: 'state', from: 'starting', to: 'failed' },
    { id: 'd2', field: 'reason', from: null, to: 'broke' },
    { id: 'd4', field: 'exists', from: false, to: true },
  ]);
  expect((await run('agent', 'diff', 'd2', '--from', from, '--to', 'now')).stdout).toMatch(
    /d2 +state +starting +failed/,
  );
  expect((await run('agent', 'list', '--at', '10 minutes ago')).stderr).toContain('no agents found');
  expect((await run('agent', 'list', '--at', '9000-01-01 0:00Z')).stderr).toContain(
    '--at 9000-01-01T00:00:00.000Z is still to come',
  );
  expect((await run('agent', 'list', '--at', '9000-01-01', '--json')).stderr).toBe('');
  expect((await run('agent', 'list', '--at', 'now')).stderr).toBe('');
});

describe('the audit trail', () => {
  const REASONS = ['=HYPERLINK("x")', '+1', '-2', '@cmd', '007', '1/2', 'plain, "quoted"\r\ntwo lines é', 'nul\0'];
  beforeAll(async () => {
    await api.create('audited');
    for (const [index, reason] of REASONS.entries()) {
      await api.must(
        'audited',
        'transition',
        { to: index % 2 ? 'starting' : 'failed', reason },
        { 'correlation-id': "ticket 'seven'" },
      );
    }
    await api.history('audited');
  });

  it('filters pages and live streams alike', async () => {
    const filter = `caller=unauthenticated&correlation=${encodeURIComponent("ticket 'seven'")}&after=0`;
    const stream = await api.stream(`/v1/events?${filter}`);
    const { items } = await api.read(`/v1/events?${filter}`);
    await until(() => stream.items.length === REASONS.length);
    expect(stream.items).toMatchObject(items);
    expect(items.map(({ event }) => event.data.reason)).toEqual(REASONS);
    expect((await api.read('/v1/events?caller=nobody')).items).toEqual([]);
    const tail = await run(
      'tail',
      '--correlation',
      "ticket 'seven'",
      '--since',
      '1 hour ago',
      '--until',
      'now',
      '--json',
    );
    expect(
      tail.stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual(items);
  });

  it("exports CSV in which users' text stays text", async () => {
    const out = join(tempDir(), 'trail.csv');
    await run('export', '--id', 'audited', '--after', 0, '--out', out);
    const rows = parse(readFileSync(out), { bom: true, columns: true }).slice(1);
    expect(rows.map(({ reason }) => reason)).toEqual([
      ...REASONS.slice(0, 6).map((text) => `'${text}`),
      REASONS[6],
      'nul\ufffd',
    ]);
    expect(rows.map(({ data }) => JSON.parse(data).reason)).toEqual(REASONS);
    expect((await api.get('/v1/agents/audited/events', { accept: 'text/csv' })).body).toBe(
      readFileSync(out, 'utf8').slice(1),
    );
  });

  it('exports JSON Lines across many pages, from the CLI and over HTTP', async () => {
    const log = await openLog(dev.natsUrl);
    await Promise.all(
      Array.from({ length: 2500 }, (_, index) => write(log, `bulk-${index}`, ['registered', profile('bulk')])),
    );
    api.position = await log.end();
    await api.read('/v1/events?limit=1');
    const { stdout } = await run('export');
    expect(
      new Set(
        stdout
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line).id),
      ).size,
    ).toBe(api.position);
    expect(
      (await fetch(`${dev.url}/v1/events`, { headers: { accept: 'application/x-ndjson' } }).then((answer) =>
        answer.text(),
      )) === stdout,
    ).toBe(true);
    expect((await api.get('/v1/agents/nobody/events', { accept: 'text/csv' })).status).toBe(404);
  });
});

describe('`why`', () => {
  const why = async (id, ...more) => (await run('why', 'agent', id, ...more)).stdout;
  const exec = (id, ...program) => wakeline(['exec', '--url', dev.url, '--id', id, '--ttl-ms', 3000, '--', ...program]);
  const ends = (id, state) =>
    api.reaches(id, state).then(() => until(async () => (await api.path(id)).at(-1) === state));

  it('distinguishes an order from a signal, an exit and an expired lease', async () => {
    const [, signalled, killed] = ['ordered', 'signalled', 'killed'].map((id) => exec(id, ...FAMILY));
    exec('exited', 'sh', '-c', 'echo no tokens >&2; exit 3');
    for (const id of ['ordered', 'signalled', 'killed']) await api.reaches(id, 'running');
    const before = (await api.must('ordered', 'stop', { reason: 'rolling back' })).position - 1;
    await Promise.all([signalled.kill('SIGTERM'), killed.kill('SIGKILL')]);
    await Promise.all([
      ends('ordered', 'stopped'),
      ends('signalled', 'stopped'),
      ends('killed', 'failed'),
      ends('exited', 'failed'),
    ]);
    expect(await why('ordered')).toMatch(
      /^ordered is stopped\n.*following: agent ordered was ordered to stop\n +reason: rolling back\n +by unauthenticated, at/s,
    );
    expect(await why('signalled')).toMatch(/because its process got a signal\n +reason: its supervisor got SIGTERM/);
    expect(await why('exited')).toMatch(/because its program exited\n +reason: exit code 3: no tokens/);
    expect(await why('killed')).toMatch(
      new RegExp(`because its lease expired.*by sweeper.*was attached to \\S+:${killed.process.pid}`, 's'),
    );
    expect(await why('ordered', '--at', before)).toMatch(/^ordered was running\n/);
    expect(await run('why', 'agent', 'nobody')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no agent nobody'),
    });
  });

  it('follows causes across entities', async () => {
    await api.create('upstream');
    await api.create('downstream', 'starting');
    const { event } = await api.must('upstream', 'transition', { to: 'failed' });
    await api.must('downstream', 'stop', {}, { 'causation-id': event.id });
    await api.must('downstream', 'transition', { to: 'stopped' });
    await api.history('downstream');
    const { chain } = await json('why', 'agent', 'downstream');
    expect(chain.map(({ event }) => `${event.source} ${event.data.to}`)).toEqual([
      '/agents/downstream stopped',
      '/agents/downstream stopping',
      '/agents/upstream failed',
    ]);
  });
});
