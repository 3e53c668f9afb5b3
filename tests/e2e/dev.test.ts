import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import {
  freePort,
  newDatabase,
  node,
  plainClient,
  processState,
  refusedDev,
  startDev,
  tempDir,
  until,
  wakeline,
  WEB_SERVER,
} from '@testing';
import '@testing/tidy';

it('supervises real programs, and gives the same answers after it is killed and loses its views', async () => {
  const [port, natsPort] = [await freePort(), await freePort()];
  const options = { data: join(tempDir(), 'a "folder" with $paces'), port, natsPort, env: {} };
  const first = await startDev(options);
  const { api, url } = first;
  expect(JSON.parse(readFileSync(join(options.data, 'nats.conf'), 'utf8'))).toEqual({
    listen: `127.0.0.1:${natsPort}`,
    http: expect.stringMatching(/^127.0.0.1:\d+$/),
    jetstream: { store_dir: 'log', sync_interval: 'always' },
  });

  const [web, busy] = ['web', 'busy'].map((id) => wakeline(['exec', '--url', url, '--id', id, '--', ...WEB_SERVER]));
  const crash = wakeline(['exec', '--url', url, '--id', 'crash', '--', ...node('throw new Error("boom")')]);
  const site = async (child) => (await fetch(`http://127.0.0.1:${await child.prints(/port (\d+)/)}`)).text();
  const [webPid, busyPid] = [await site(web), await site(busy)];
  expect(await crash.exited).toBe(1);
  await Promise.all([api.reaches('web', 'running'), api.reaches('busy', 'running')]);

  const nats = await plainClient(first.natsUrl);
  await nats.request('wakeline.v1.cmd.agent.web.pause', '', { timeout: 20_000 });
  await api.reaches('web', 'paused');
  await until(() => processState(webPid) === 'paused');
  const key = { 'idempotency-key': 'before-the-crash' };
  const acknowledged = await api.must('last', 'register', { name: 'last', version: '1' }, key);

  const answers = async () => ({
    agents: (await api.read('/v1/agents')).items.map((agent) => ({ ...agent, uptimeMs: agent.uptimeMs > 0 })),
    events: await api.read('/v1/events'),
  });
  const before = await answers();
  expect(before.agents.map(({ id, state }) => `${id} ${state}`)).toEqual([
    'busy running',
    'crash failed',
    'last unknown',
    'web paused',
  ]);
  expect(before.agents[1].reason).toContain('boom');

  await first.child.kill('SIGKILL');
  await busy.prints(/failed to reach Wakeline/);
  expect(await site(busy)).toBe(busyPid);
  rmSync(join(options.data, 'views'), { recursive: true });
  const second = await startDev(options);
  expect(await answers()).toEqual(before);
  expect(await api.must('last', 'register', { name: 'last', version: '1' }, key)).toEqual(acknowledged);

  // Again, with the views as the kill left them.
  await second.child.kill('SIGKILL');
  await startDev(options);
  expect(await answers()).toEqual(before);
  await api.must('web', 'resume');
  await api.reaches('web', 'running');
  expect(await site(web)).toBe(webPid);
});

describe('beside a `dev` that is already running', () => {
  let dev;
  beforeAll(async () => (dev = await startDev({ args: ['--demo'] })));
  const refusal = async (...args) => {
    const { code, stderr } = await refusedDev(...args);
    expect(code).toBe(1);
    return stderr;
  };

  it('refuses the same data folder, under any name', async () => {
    const link = join(tempDir(), 'link');
    symlinkSync(dev.data, link);
    expect(await refusal('--data', link)).toContain(
      `in use by another wakeline dev (process ${dev.child.process.pid})`,
    );
  });

  it.each([
    ['--port', 'url'],
    ['--nats-port', 'natsUrl'],
  ])('names the port of %s when it is already in use', async (flag, key) => {
    const { port } = new URL(dev[key]);
    expect(await refusal(flag, port)).toContain(
      `Port ${port} is already in use; free it, or choose another with ${flag}`,
    );
  });

  it("reports the demo's failing step in one plain line", async () => {
    await until(async () => (await dev.api.read('/v1/runs?state=waiting')).items.length === 1);
    expect(dev.child.stderr.match(/^.*failing on purpose.*$/gm)).toEqual([expect.stringMatching(/to show a retry$/)]);
  });

  it('has demo agents that take orders, and stops them when it stops', async () => {
    await until(async () => (await dev.api.read('/v1/agents?label=demo&state=running')).items.length === 3);
    expect((await wakeline(['agent', 'pause', '--label', 'demo=true', '--url', dev.url]).result()).code).toBe(0);
    expect(await dev.child.kill('SIGTERM')).toBe(0);
    await expect(plainClient(dev.natsUrl)).rejects.toThrow();
    const { api } = await startDev({ data: dev.data });
    expect((await api.read('/v1/agents?label=demo')).items).toMatchObject(
      Array(3).fill({ state: 'stopped', lease: null, standingOrder: 'pause' }),
    );
  });
});

it('says why it starts no NATS of its own', async () => {
  const port = await freePort();
  const env = { WAKELINE_NATS_URL: `nats://127.0.0.1:${port}`, WAKELINE_DATABASE_URL: await newDatabase() };
  const child = wakeline(['dev', '--data', tempDir(), '--port', 0, '--nats-port', port], env);
  await child.prints(/waiting for NATS/);
  expect(child.stderr).toMatch('WAKELINE_NATS_URL is set, so dev uses that NATS');
});
