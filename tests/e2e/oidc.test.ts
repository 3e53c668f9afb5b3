import { once } from 'node:events';
import { createServer } from 'node:http';
import {
  ADMIN_TOKEN,
  askNats,
  bearer,
  defer,
  GUARDED,
  newDatabase,
  plainClient,
  startDev,
  until,
  wakeline,
} from '@testing';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';

const RULES = [
  { when: { groups: 'platform' }, role: 'operator', owner: '{email}' },
  { when: { sub: 'system:serviceaccount:fleet:*' }, role: 'agent', agent: '{kubernetes.io.pod.name}' },
];
const PERSON = { sub: '42', email: 'ops@example.com', groups: ['staff', 'platform'] };

let issuer, dev, published, away;
const keys = {};

async function publish(kid) {
  keys[kid] = await generateKeyPair('ES256');
  published.push({ ...(await exportJWK(keys[kid].publicKey)), kid });
}

function sign(claims, kid = 'first', key = keys[kid].privateKey) {
  const exp = Math.floor(Date.now() / 1000) + 600;
  return new SignJWT({ iss: issuer, aud: ['wakeline'], exp, ...claims })
    .setProtectedHeader({ alg: 'ES256', kid })
    .sign(key);
}

beforeAll(async () => {
  const server = createServer(({ url }, response) => {
    const body = {
      '/.well-known/openid-configuration': { issuer, jwks_uri: `${issuer}/keys` },
      '/keys': { keys: published },
    }[url];
    response.writeHead(away ? 502 : 200).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  [issuer, published, away] = [`http://127.0.0.1:${server.address().port}`, [], true];
  await publish('first');
  const oidc = { WAKELINE_OIDC_ISSUER: issuer, WAKELINE_OIDC_RULES: JSON.stringify(RULES) };
  dev = await startDev({ env: { ...GUARDED, ...oidc, WAKELINE_DATABASE_URL: await newDatabase() } });
});

it("answers 503, and not 401, until it has fetched the issuer's keys", async () => {
  expect((await dev.api.as(await sign(PERSON)).get('/v1/agents')).body).toMatchObject({
    status: 503,
    reason: 'issuer_away',
  });
  away = false;
});

it("maps a person's claims to a role and an owner, on both transports", async () => {
  const token = await sign(PERSON);
  const { event } = await dev.api.as(token).must('a', 'register', { name: 'a', version: '1' });
  expect(event).toMatchObject({ authtype: 'user', authid: 'ops@example.com' });
  const nats = await plainClient(dev.natsUrl);
  expect((await askNats(nats, 'cmd.agent.a.start', {}, bearer(token))).body.event.authid).toBe('ops@example.com');
  expect((await askNats(nats, 'query.token.list', {}, bearer(token))).status).toBe(403);
});

it('lets a pod act as the agent of its host name, and as no other', async () => {
  const sub = 'system:serviceaccount:fleet:scout';
  const token = await sign({ sub, 'kubernetes.io': { namespace: 'fleet', pod: { name: 'scout.v2-x7' } } });
  const exec = (HOSTNAME) =>
    wakeline(['exec', '--url', dev.url, '--', 'true'], { HOSTNAME, WAKELINE_TOKEN: token }).result();
  expect((await exec('scout.v2-x7')).code).toBe(0);
  const { items } = await dev.api.as(token).read('/v1/events?limit=1');
  expect(items[0].event).toMatchObject({
    authtype: 'service_account',
    authid: sub,
    source: expect.stringMatching(/scout-v2-x7/),
  });
  expect(await exec('a')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/acts only as the agent scout-v2-x7/),
  });
  // A token that is bound to no pod names no agent.
  expect((await dev.api.as(await sign({ sub })).get('/v1/agents')).status).toBe(403);
});

it('forbids and audits a genuine JWT that no rule matches', async () => {
  const { body } = await dev.api.as(await sign({ sub: 'guest', groups: ['platform-fans'] })).get('/v1/agents');
  expect(body).toMatchObject({ status: 403, detail: expect.stringMatching(/matches none of the rules/) });
  await until(async () => (await dev.api.as(ADMIN_TOKEN).read('/v1/denials/guest')).lastAction === 'agent.list');
});

it.each([
  ['for another audience', () => sign({ ...PERSON, aud: 'other' }), /"aud".*must be wakeline/],
  ['of another issuer', () => sign({ ...PERSON, iss: 'https://example.com' }), /"iss"/],
  ['that has expired', () => sign({ ...PERSON, exp: 1 }), /has expired/],
  ['that never expires', () => sign({ ...PERSON, exp: undefined }), /"exp"/],
  ['that is not yet valid', () => sign({ ...PERSON, nbf: 2 ** 32 }), /"nbf"/],
  [
    'signed by another key',
    async () => sign(PERSON, 'first', (await generateKeyPair('ES256')).privateKey),
    /signature/,
  ],
  [
    'with no signature',
    () => new UnsecuredJWT({ ...PERSON, iss: issuer, aud: 'wakeline', exp: 2 ** 32 }).encode(),
    /refused/,
  ],
  [
    'signed with a shared secret',
    () => new SignJWT({ ...PERSON, iss: issuer }).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.alloc(32)),
    /refused/,
  ],
  ['that is none', () => 'a.b.c', /refused/],
])('refuses a JWT %s', async (_, make, detail) => {
  const { status, body } = await dev.api.as(await make()).get('/v1/agents');
  expect([status, body.detail]).toEqual([401, expect.stringMatching(detail)]);
});

it("picks up the issuer's new key, and keeps using the known keys while the issuer is down", async () => {
  await publish('second');
  const rotated = dev.api.as(await sign(PERSON, 'second'));
  await until(async () => (await rotated.get('/v1/agents')).status === 200);
  away = true;
  await publish('third');
  const unknown = dev.api.as(await sign(PERSON, 'third'));
  const warnings = () => dev.child.stderr.match(/keys can't be fetched/g).length;
  const before = warnings();
  await until(async () => (await unknown.get('/v1/agents')).status === 401 && warnings() > before);
  expect((await dev.api.as(await sign({ ...PERSON, jti: 'new' }, 'second')).get('/v1/agents')).status).toBe(200);
});

it('ends a stream when its JWT expires', async () => {
  away = false;
  const stream = await dev.api
    .as(await sign({ ...PERSON, exp: Math.floor(Date.now() / 1000) - 5 }))
    .stream('/v1/events');
  expect(stream.status).toBe(200);
  await until(() => stream.ended);
});
