import { request } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { askNats, LocalNats, newDatabase, plainClient, serveAll, until } from '@testing';
import { Pool } from 'undici';

let api, nats, lifecycle;
beforeAll(async () => {
  const { url } = await LocalNats.start();
  const services = await serveAll({ WAKELINE_NATS_URL: url, WAKELINE_DATABASE_URL: await newDatabase() });
  [api, nats, lifecycle] = [services.gateway.api, await plainClient(url), services.lifecycle];
  await api.create('busy');
});

afterEach(() => {
  const { process, stderr } = lifecycle.child;
  process.kill('SIGCONT');
  expect({ ended: process.exitCode ?? process.signalCode, stderr }).toMatchObject({ ended: null });
});

it('refuses excess requests with 503, but never a heartbeat or a probe, and then serves again', async () => {
  const { lease } = await api.must('busy', 'attach', { ttlMs: 600_000 });
  lifecycle.child.process.kill('SIGSTOP');
  const pool = new Pool(api.url, { connections: 50, pipelining: 100 });
  const options = { method: 'GET', path: '/v1/agents/busy/health', blocking: false };
  const flood = Array.from({ length: 4200 }, () => pool.request(options).then(({ body }) => body.dump()));
  await until(() => api.metric('wakeline_overload_refusals_total{service="gateway"}'));

  const { status, headers, body } = await api.command('busy', 'retire');
  expect([status, body.reason, headers['retry-after']]).toEqual([503, 'overloaded', '1']);
  expect((await api.get('/health/ready')).status).toBe(200);
  const beat = api.command('busy', 'heartbeat', { lease });
  await api.get('/health/live');
  lifecycle.child.process.kill('SIGCONT');
  expect((await beat).status).toBe(200);
  await Promise.all(flood);
  await pool.close();
  // Behind such a queue it may have missed its pings, and be connecting again.
  await until(() => api.must('busy', 'heartbeat', { lease }));
  expect((await api.must('busy', 'detach', { lease })).entity.retired).toBe(false);
});

it('refuses excess requests over NATS too, and stores only what it acknowledged', async () => {
  const register = (_, index) => askNats(nats, `cmd.agent.burst-${index}.register`, { name: 'burst', version: '1' });
  // A burst that arrives while it is busy.
  lifecycle.child.process.kill('SIGSTOP');
  const asked = Promise.all(Array.from({ length: 12_000 }, register));
  await nats.flush();
  lifecycle.child.process.kill('SIGCONT');
  const answers = await asked;
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200, 503]));
  expect(answers.filter(({ body }) => body.reason === 'overloaded').length).toBeGreaterThan(0);
  const turnedAway = answers.findIndex(({ body }) => body.reason === 'overloaded');
  await api.create('after');
  expect((await api.get(`/v1/agents/burst-${turnedAway}?minPosition=${api.position}`)).status).toBe(404);
});

it('limits the bytes of large bodies that it holds in memory, and keeps accepting small ones', async () => {
  const answers = [];
  const uploads = Array.from({ length: 10 }, () => {
    const upload = request(`${api.url}/v1/agents/busy/retire`, { method: 'POST' }, (answer) =>
      answers.push(answer.resume()),
    );
    upload.on('error', () => undefined).write(Buffer.alloc(15 * 2 ** 20, ' '));
    return upload;
  });
  await until(() => answers.length > 0);
  expect([answers[0].statusCode, answers[0].headers['retry-after']]).toEqual([503, '1']);
  await api.create('small');
  for (const upload of uploads) upload.destroy();
  const large = `{"name": "large", "version": "1"${' '.repeat(15 * 2 ** 20)}}`;
  await until(async () => (await api.send('POST', '/v1/agents/large/register', large)).status === 200);
});

it.each(['GET /v1/events', 'POST /v1/agents/busy/retire', 'POST /nowhere', 'PUT /v1/agents'])(
  'survives a body that exceeds that limit on %s',
  async (line) => {
    const socket = connect(Number(new URL(api.url).port), '127.0.0.1').resume();
    async function* endless() {
      yield `${line} HTTP/1.1\r\nhost: localhost\r\naccept: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n`;
      for (let sent = 0; sent < 160; sent++) yield `100000\r\n${' '.repeat(2 ** 20)}\r\n`;
    }
    // A server that doesn't read a body blocks the sender, for as long as the sender is willing to wait.
    await pipeline(endless(), socket, { signal: AbortSignal.timeout(3000) }).catch(() => undefined);
    socket.destroy();
    expect((await api.get('/health/ready')).status).toBe(200);
  },
);

it('drops a command that a frozen lifecycle finds long after it was sent', async () => {
  await api.create('late');
  lifecycle.child.process.kill('SIGSTOP');
  const answer = api.command('late', 'retire');
  // The length of the freeze is the fault.
  await sleep(7000);
  lifecycle.child.process.kill('SIGCONT');
  expect([503, 504]).toContain((await answer).status);
  expect((await api.must('late', 'transition', { to: 'starting' })).revision).toBe(2);
});
