import { cpSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Api,
  FAMILY,
  freePort,
  LocalNats,
  newDatabase,
  processState,
  serve,
  serveAll,
  tempDir,
  until,
  wakeline,
} from '@testing';
import { Client } from '@wakeline/sdk';

const TTL_MS = 4000;
let nats, env, services, api, pids;

beforeAll(async () => {
  nats = await LocalNats.start();
  env = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await newDatabase() };
  services = await serveAll(env);
  ({ api } = services.gateway);
  const holders = Object.entries({ 'by-http': api.url, 'by-nats': nats.url }).map(([id, url]) =>
    wakeline(['exec', '--url', url, '--id', id, '--ttl-ms', TTL_MS, '--', ...FAMILY]),
  );
  pids = await Promise.all(holders.map((holder) => holder.prints(/pids (\d+)/)));
  await Promise.all([api.reaches('by-http', 'running'), api.reaches('by-nats', 'running')]);
});

const readiness = () =>
  Promise.all(Object.values(services).map(async ({ api }) => (await api.get('/health/ready')).status));
const allReady = () => until(async () => (await readiness()).every((status) => status === 200));
const restart = async (name) => (services[name] = await serve(name, env, Number(new URL(services[name].url).port)));

/**
 * A lease that nobody renews is the clock: once it has expired, the sweeper has had every chance to expire a wrong one.
 */
async function expectNobodyExpired() {
  await allReady();
  const id = crypto.randomUUID();
  await until(() => api.create(id).then(() => true));
  await api.must(id, 'attach', { ttlMs: TTL_MS + 1000 });
  await api.reaches(id, 'failed');
  for (const holder of ['by-http', 'by-nats']) expect(await api.path(holder)).toEqual(['starting', 'running']);
  expect(pids.map(processState)).toEqual(['running', 'running']);
}

it('recovers by itself after NATS was down for a minute, and fails no healthy agent', async () => {
  const client = new Client({ url: api.url, retryMs: 120_000 });
  const following = client.follow({ id: 'patient', after: 0 });
  const followed = following.next();
  await nats.down('SIGKILL');
  const sentMeanwhile = client.agents.register('patient', { name: 'patient', version: '1' });
  await until(async () => (await readiness()).every((status) => status === 503));
  expect(await api.command('by-http', 'pause')).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  for (const { api } of Object.values(services)) expect((await api.get('/health/live')).status).toBe(200);
  await sleep(60_000);
  await nats.up();
  expect((await followed).value.event).toEqual((await sentMeanwhile).event);
  await following.return(undefined);
  await expectNobodyExpired();
});

it.each(['gateway', 'lifecycle'])('fails no healthy agent for an outage of the %s', async (name) => {
  await services[name].child.kill('SIGKILL');
  await sleep(TTL_MS + 1000);
  await restart(name);
  await expectNobodyExpired();
});

it('says at once which service is down, and serves the rest', async () => {
  await services.persistence.child.kill('SIGTERM');
  expect((await api.get('/v1/events')).body).toMatchObject({
    status: 503,
    detail: expect.stringContaining('persistence'),
  });
  await api.create('meanwhile', 'starting');
  expect((await api.agent('meanwhile')).state).toBe('starting');
  await restart('persistence');
  expect(await api.path('meanwhile')).toEqual(['starting']);
});

it('is alive while it waits for NATS at its start, and drops no probe as it becomes ready', async () => {
  const [late, port] = [await LocalNats.start(), await freePort()];
  await late.down();
  const child = wakeline(['serve', 'gateway', '--port', port], {
    WAKELINE_NATS_URL: late.url,
    WAKELINE_ACCESS: 'open',
  });
  const starting = new Api(`http://127.0.0.1:${port}`);
  await until(async () => (await starting.get('/health/live')).status === 200);
  const probe = connect(port, '127.0.0.1');
  const answer = text(probe).catch((error) => error.code);
  probe.write('GET /health/live HTTP/1.1\r\nHost: localhost\r\n');
  expect(await starting.get('/health/ready')).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  await late.up();
  await child.prints(/listening/);
  probe.write('Connection: close\r\n\r\n');
  expect(await answer).toMatch(/^HTTP\/1.1 200/);
  await child.kill('SIGKILL');
  await late.down();
});

it('on SIGTERM fails readiness first, answers the request in flight, ends the stream, and exits', async () => {
  const gateway = await serve('gateway', { ...env, WAKELINE_DRAIN_MS: '1500' });
  await api.create('in-flight');
  const stream = await gateway.api.stream('/v1/events');
  services.lifecycle.child.process.kill('SIGSTOP');
  const answer = gateway.api.command('in-flight', 'transition', { to: 'starting' });
  const exit = gateway.child.kill('SIGTERM');
  await until(async () => (await gateway.api.get('/health/ready')).status === 503);
  await until(() => stream.ended);
  services.lifecycle.child.process.kill('SIGCONT');
  expect([(await answer).status, await exit]).toEqual([200, 0]);
});

it('answers every command that lifecycle has in progress at SIGTERM', async () => {
  const answers = Array.from({ length: 200 }, (_, index) =>
    api.command(`burst-${index}`, 'register', { name: 'b', version: '1' }),
  );
  await answers[0];
  expect(await services.lifecycle.child.kill('SIGTERM')).toBe(0);
  const statuses = (await Promise.all(answers)).map(({ status }) => status);
  await restart('lifecycle');
  const stored = (await api.read('/v1/agents?limit=1000')).items.filter(({ name }) => name === 'b');
  expect(statuses.filter((status) => status !== 503)).toEqual(stored.map(() => 200));
});

it('notices in views, snapshots, caches and cursors that the log was replaced by an older copy', async () => {
  const [store, copy] = [join(nats.dir, 'log'), join(tempDir(), 'log')];
  const bounce = async (change) => {
    await nats.down();
    await until(async () => (await readiness()).every((status) => status === 503));
    change();
    await nats.up();
    await allReady();
  };
  await api.create('rewound', 'starting');
  await bounce(() => cpSync(store, copy, { recursive: true }));
  await api.create('lost');
  for (let step = 0; step < 40; step++)
    await api.must('rewound', 'transition', { to: step % 2 ? 'starting' : 'failed' });
  await api.must('rewound', 'transition', { to: 'failed' });
  const { next } = await api.read('/v1/events?newestFirst=true&limit=1');
  await api.agent('lost');
  const seal = join(tempDir(), 'seal.json');
  expect((await wakeline(['verify', '--seal', seal], env).result()).code).toBe(0);

  // Only the log goes back. The snapshots stay as they were.
  const stream = (root) => join(root, 'jetstream/$G/streams/WAKELINE');
  await bounce(() => {
    rmSync(stream(store), { recursive: true });
    cpSync(stream(copy), stream(store), { recursive: true });
  });
  const replaced = { status: 409, body: { reason: 'log_replaced' } };
  expect(await api.get(`/v1/agents?minPosition=${api.position}`)).toMatchObject(replaced);
  expect(await api.get(`/v1/events?cursor=${next}`)).toMatchObject(replaced);
  expect([(await api.get('/v1/agents/lost')).status, (await api.command('lost', 'start')).status]).toEqual([404, 404]);
  const { code, stdout } = await wakeline(['verify', '--against', seal], env).result();
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/agent (lost|rewound) was cut.*\n.*agent (lost|rewound) was cut/),
  ]);
  api.position = 0;
  expect((await api.must('rewound', 'transition', { to: 'running' })).revision).toBe(3);
  expect(await api.path('rewound')).toEqual(['starting', 'running']);
});
