import { hash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  ADMIN_TOKEN,
  askNats,
  bearer,
  freePort,
  GUARDED,
  LocalNats,
  newDatabase,
  plainClient,
  serve,
  serveAll,
} from '@testing';
import { startDev, tempDir, until, wakeline } from '@testing';
import { Agent, Client } from '@wakeline/sdk';
import { headers } from 'nats';

const RATE = 50;
const logger = { info() {}, warn() {}, error() {} };

let admin, nats, server, services, env;
beforeAll(async () => {
  server = await LocalNats.start();
  env = { ...GUARDED, WAKELINE_NATS_URL: server.url, WAKELINE_DATABASE_URL: await newDatabase() };
  services = await serveAll(env);
  [admin, nats] = [services.gateway.api.as(ADMIN_TOKEN), await plainClient(server.url)];
});

const cli = (args, more = { WAKELINE_TOKEN: ADMIN_TOKEN }) =>
  wakeline(args, { WAKELINE_URL: admin.url, ...more }).result();
const revoke = (id) => admin.send('POST', `/v1/tokens/${id}/revoke`);

it('refuses to serve with no access settings, and says which to set', async () => {
  const { code, stderr } = await wakeline(['serve', 'gateway', '--port', 0]).result();
  expect([code, stderr]).toEqual([1, expect.stringMatching(/no access settings.*WAKELINE_ADMIN_TOKEN_SHA256/s)]);
});

it('is alive, and not ready, while it waits for NATS', async () => {
  const [port, nowhere] = [await freePort(), await freePort()];
  const child = wakeline(['serve', 'gateway', '--port', port], { ...env, WAKELINE_NATS_URL: `127.0.0.1:${nowhere}` });
  await child.prints(/waiting for NATS/);
  const statusOf = async (probe) => (await fetch(`http://127.0.0.1:${port}/health/${probe}`)).status;
  expect([await statusOf('live'), await statusOf('ready'), await child.kill('SIGTERM')]).toEqual([200, 503, 0]);
});

it('creates, lists and revokes from the CLI, and names the owner on events', async () => {
  const { stdout } = await cli([
    'token',
    'create',
    'ci-1',
    '--role',
    'operator',
    '--owner',
    'ci',
    '--expires-in',
    '2h',
  ]);
  expect(stdout).toMatch(/^wlt_ci-1\.\w{64}\n$/);
  const token = stdout.trim();
  const file = join(tempDir(), 'token');
  writeFileSync(file, '\r\n');
  expect((await cli(['agent', 'list'], { WAKELINE_TOKEN_FILE: file })).stderr).toContain(`an empty file: ${file}`);
  writeFileSync(file, `\ufeff${token}\r\n`);
  const register = ['agent', 'register', 'built', '--name', 'built', '--version', '1', '--json'];
  const { event } = JSON.parse((await cli(register, { WAKELINE_TOKEN_FILE: file })).stdout);
  expect(event).toMatchObject({ authtype: 'api_key', authid: 'ci', tokenid: 'ci-1' });

  const [listed] = JSON.parse((await cli(['token', 'list', '--json'])).stdout).items;
  expect(listed).toMatchObject({ id: 'ci-1', owner: 'ci', role: 'operator', status: 'active', createdBy: 'bootstrap' });
  expect(Date.parse(listed.expiresAt) - Date.parse(listed.createdAt)).toBe(7_200_000);
  expect((await cli(['token', 'revoke', 'ci-1'])).stdout).toMatch(/ci-1 .* revoked/);
  expect(await cli(['agent', 'list', '--token', token], {})).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/ci-1 was revoked/),
  });
  expect(await cli(['agent', 'list'], {})).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/set WAKELINE_TOKEN/),
  });
});

it('shows a token once, and keeps it out of the log and the service logs', async () => {
  const create = () => admin.send('POST', '/v1/tokens/once/create', '{"role": "viewer"}', { 'idempotency-key': 'k' });
  const [first, repeat] = [(await create()).body, (await create()).body];
  expect(repeat).toEqual({ ...first, token: null });
  expect((await admin.send('POST', '/v1/tokens/once/create', '{"role": "admin"}')).body.reason).toBe('token_exists');
  expect((await admin.as(first.token).command('built', 'stop')).status).toBe(403);

  const stored = readdirSync(server.dir, { recursive: true }).filter((name) => name.endsWith('.blk'));
  const texts = stored.map((name) => readFileSync(join(server.dir, name), 'latin1'));
  const all = [...texts, ...Object.values(services).map(({ child }) => child.stdout + child.stderr)].join();
  expect(all).toContain(hash('sha256', first.token));
  for (const secret of [first.token.split('.')[1], ADMIN_TOKEN]) expect(all).not.toContain(secret);
});

it('pages tokens, in the past too', async () => {
  const client = new Client({ url: admin.url, token: ADMIN_TOKEN });
  const { position } = await client.tokens.create('page-a', { role: 'viewer' });
  await client.tokens.create('page-b', { role: 'viewer' });
  const ids = [];
  for (let cursor; cursor !== null;) {
    const page = await client.tokens.list({ limit: 1, cursor });
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.next;
  }
  expect(ids).toEqual(['ci-1', 'once', 'page-a', 'page-b']);
  expect((await client.tokens.list({ at: position })).items.map(({ id }) => id)).toEqual(ids.slice(0, 3));
  expect((await cli(['token', 'diff', '--from', position])).stdout).toMatch(/page-b +exists +false +true/);
});

it('refuses a revoked token at once in every service, and ends its streams before another event', async () => {
  const viewer = await admin.grant('watcher', { role: 'viewer' });
  const paths = ['/v1/agents', '/v1/events', '/v1/agents/built/health'];
  for (const path of paths) expect((await viewer.get(path)).status).not.toBe(401);
  const streams = [await viewer.stream('/v1/events'), await viewer.stream('/v1/agents/built/events')];
  const follows = [admin.url, server.url].map(async (url) => {
    const client = new Client({ url, token: viewer.token });
    const seen = [];
    streams.push({ items: seen, ended: true });
    try {
      for await (const item of client.follow({ kind: 'agent', id: 'built', after: 0 }))
        if (item.event.revision > 1) seen.push(item);
    } catch (error) {
      return error.reason;
    } finally {
      await client.close();
    }
  });
  await admin.must('built', 'transition', { to: 'starting' });
  await until(() => streams.every(({ items }) => items.length === 1));

  await revoke('watcher');
  await admin.must('built', 'transition', { to: 'running' });
  for (const path of paths) expect((await viewer.get(path)).body.reason).toBe('token_revoked');
  await until(() => streams.every(({ ended }) => ended));
  expect(await Promise.all(follows)).toEqual(['token_revoked', 'token_revoked']);
  expect(streams.map(({ items }) => items.length)).toEqual([1, 1, 1, 1]);
});

it('ends a stream when its token expires', async () => {
  const brief = await admin.grant('brief', { role: 'viewer', expiresIn: '3s' });
  const stream = await brief.stream('/v1/events');
  expect(stream.status).toBe(200);
  await until(() => stream.ended);
  await until(async () => (await brief.get('/v1/agents')).body.reason === 'token_expired');
  expect((await admin.read('/v1/tokens/brief')).status).toBe('expired');
});

it("limits one agent's open streams", async () => {
  const hog = await admin.grant('hog', { role: 'agent' });
  const streams = await Promise.all(Array.from({ length: 65 }, () => hog.stream('/v1/events')));
  expect(streams.map(({ status }) => status).sort()).toEqual([...Array(64).fill(200), 429]);
  streams.find(({ status }) => status === 200).close();
  await until(async () => (await hog.stream('/v1/events')).status === 200);
  for (const stream of streams) stream.close();
});

it('audits the denials of a known caller at a bounded rate, and none of an unknown one', async () => {
  const nosy = await admin.grant('nosy', { role: 'viewer', owner: 'nosy@example.com' });
  const before = (await admin.read('/v1/denials')).items.length;
  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  const tries = [nosy, admin.as('wlt_nosy.wrong')].flatMap((caller) =>
    Array.from({ length: 200 }, () => caller.command('built', 'retire', {}, { traceparent })),
  );
  await Promise.all(tries);
  const recorded = async () => (await admin.read('/v1/events?kind=denial&caller=nosy@example.com')).items;
  await until(async () => (await recorded()).length >= 10);
  expect((await recorded())[0].event).toMatchObject({
    tokenid: 'nosy',
    traceparent,
    data: { action: 'agent.retire', target: 'built', reason: 'not_allowed', passedOver: 0 },
  });
  expect((await recorded()).length).toBeLessThan(20);
  // The next denial that is recorded counts those that were not.
  await until(
    async () => (
      await nosy.command('built', 'retire'),
      (await recorded()).some(({ event }) => event.data.passedOver > 0)
    ),
  );
  const { items } = await admin.read('/v1/denials');
  expect([items.length, items.find(({ caller }) => caller === 'nosy@example.com').count > 200]).toEqual([
    before + 1,
    true,
  ]);
  const line = services.lifecycle.child.stdout.split('\n').find((text) => text.includes('nosy@example.com'));
  expect(JSON.parse(line)).toMatchObject({ msg: 'denied a caller', trace_id: 'a'.repeat(32) });
});

it('counts no heartbeat from a caller who may not send it', async () => {
  const viewer = await admin.grant('lurker', { role: 'viewer' });
  await admin.create('silent', 'starting', 'running');
  const { lease } = await admin.must('silent', 'attach', { ttlMs: 1000 });
  await until(async () => {
    for (const caller of [viewer, admin.as(undefined)]) await caller.command('silent', 'heartbeat', { lease });
    return (await admin.agent('silent')).state === 'failed';
  });
  expect(await services.lifecycle.api.metric('wakeline_leases_expired_total')).toBe(1);
});

it('lets an agent run as itself, survive a change of token, and stop when it has none that works', async () => {
  const [first, second] = await Promise.all(
    ['own-1', 'own-2'].map((id) => admin.grant(id, { role: 'agent', agent: 'own' })),
  );
  let [token, stops] = [first.token, 0];
  const agent = new Agent({ id: 'own', name: 'own', version: '1', logger, onStop: () => stops++ });
  const attachment = await agent.attach({ url: admin.url, token: () => token, ttlMs: 4000 });
  await agent.start();
  await revoke('own-1');
  token = second.token;
  await admin.must('own', 'pause');
  await admin.reaches('own', 'paused');
  await revoke('own-2');
  expect([(await attachment.closed).reason, agent.state, stops]).toEqual(['token_revoked', 'failed', 1]);
  await admin.reaches('own', 'failed');
});

it('writes no answer into the log, whatever reply subject a request names', async () => {
  const sent = headers();
  sent.set('Authorization', `Bearer ${ADMIN_TOKEN}`);
  for (const subject of [
    'wakeline.v1.cmd.agent.built.stop',
    'wakeline.v1.query.agent.list',
    'wakeline.v1.query.no.such',
  ])
    nats.publish(subject, '{}', { reply: 'wakeline.log.agent.built', headers: sent });
  await until(async () => (await services.lifecycle.api.metric('wakeline_denials_total{code="reply_subject"}')) === 1);
  expect((await admin.must('built', 'transition', { to: 'paused' })).entity.state).toBe('paused');
  await admin.read('/v1/events?limit=1');
  expect((await admin.read('/v1/views/audit')).quarantinedCount).toBe(0);
});

it("limits each caller's rate, on both transports, and no other caller's", async () => {
  await services.registry.child.kill('SIGTERM');
  await serve('registry', { ...env, WAKELINE_RATE_LIMIT: String(RATE) });
  const [greedy, modest] = await Promise.all(['greedy', 'modest'].map((id) => admin.grant(id, { role: 'viewer' })));
  const flood = async (send) =>
    until(async () => (await Promise.all(Array.from({ length: 4 * RATE }, send))).find(({ status }) => status !== 200));
  const http = await flood(() => greedy.get('/v1/agents?limit=1'));
  expect([http.status, http.body.reason, http.headers['retry-after']]).toEqual([429, 'caller_limit', '1']);
  expect(await flood(() => askNats(nats, 'query.agent.list', {}, bearer(greedy.token)))).toEqual({
    status: 429,
    body: http.body,
  });
  expect((await modest.get('/v1/agents')).status).toBe(200);
  await until(async () => (await greedy.get('/v1/agents')).status === 200);
});

it('needs no token in dev, ignores a foreign one there, and honours its own', async () => {
  const { api } = await startDev();
  await api.as('anything').create('free');
  const viewer = await api.grant('try', { role: 'viewer' });
  expect([(await viewer.get('/v1/agents')).status, (await viewer.command('free', 'start')).status]).toEqual([200, 403]);
});
