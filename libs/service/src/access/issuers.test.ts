import { once } from 'node:events';
import { createServer } from 'node:http';
import { Name } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { defer } from '@testing';
import { startIssuer } from '@testing/issuer';
import { readIssuers } from './issuer-config.js';
import { Issuers } from './issuers.js';

const [first, staff, guests] = await Promise.all([startIssuer(), startIssuer(), startIssuer()]);
const everyone = (role) => JSON.stringify([{ when: { sub: '*' }, role }]);

function identifier(env = {}) {
  const configs = readIssuers({
    WAKELINE_OIDC_ISSUER: first.url,
    WAKELINE_OIDC_RULES: everyone('operator'),
    WAKELINE_OIDC_STAFF_ISSUER: staff.url,
    WAKELINE_OIDC_STAFF_RULES: everyone('admin'),
    WAKELINE_OIDC_GUESTS_ISSUER: guests.url,
    WAKELINE_OIDC_GUESTS_AUDIENCE: 'lobby',
    WAKELINE_OIDC_GUESTS_RULES: JSON.stringify([{ when: { invited: true }, role: 'viewer' }]),
    ...env,
  });
  const issuers = new Issuers(configs, { warn: () => undefined });
  return (jwt) => issuers.identify(jwt, sha256(jwt));
}

const identify = identifier();

it('makes one subject a different owner at each issuer, with the role that its own rules give', async () => {
  const callers = [
    await identify(await first.sign({ sub: 'ada' })),
    await identify(await staff.sign({ sub: 'ada' })),
    await identify(await guests.sign({ sub: 'ada', aud: 'lobby', invited: true })),
    await identify(await guests.sign({ sub: 'ada', aud: 'lobby' })),
  ];
  expect(callers).toMatchObject([
    { authid: 'ada', role: 'operator' },
    { authid: 'staff/ada', role: 'admin' },
    { authid: 'guests/ada', role: 'viewer' },
    { authid: 'guests/ada', role: null },
  ]);
});

it('keeps the prefix on an owner that has to be shortened', async () => {
  const { authid } = await identify(await staff.sign({ sub: 'a'.repeat(255) }));
  expect(Name.parse(authid)).toMatch(/^staff\/a/);
});

it.each([
  ["that one issuer signed in another's name", () => first.sign({ sub: 'ada', iss: staff.url }), /signature/],
  ["with another issuer's audience", () => guests.sign({ sub: 'ada', invited: true }), /must be lobby/],
  ["that spells another issuer's owner", () => first.sign({ sub: 'staff/ada' }), /belongs to the issuer staff/],
  ['that does so and has expired', () => first.sign({ sub: 'staff/ada', exp: 1 }), /belongs to the issuer staff/],
  ['that names no issuer', () => first.sign({ sub: 'ada', iss: undefined }), /not an issuer that this Wakeline/],
])('refuses a JWT %s', async (_, sign, message) => {
  await expect(identify(await sign())).rejects.toMatchObject({
    code: 'unauthenticated',
    message: expect.stringMatching(message),
    caller: undefined,
  });
});

it("serves other issuers' callers while one hangs, and lets no queue form for that one", async () => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  const identify = identifier({ WAKELINE_OIDC_STAFF_JWKS_URL: `http://127.0.0.1:${server.address().port}` });
  const jwt = await staff.sign({ sub: 'ada' });
  const attempt = () => identify(jwt).catch(({ reason }) => reason);

  const firstAttempt = attempt();
  const [, firstResponse] = await once(server, 'request');
  expect(await identify(await first.sign({ sub: 'ada' }))).toMatchObject({ role: 'operator' });
  firstResponse.writeHead(502).end();
  expect(await firstAttempt).toBe('issuer_away');

  const secondAttempt = attempt();
  const [, secondResponse] = await once(server, 'request');
  expect(await attempt()).toBe('issuer_away');
  secondResponse.end(await (await fetch(`${staff.url}/keys`)).text());
  expect(await secondAttempt).toMatchObject({ role: 'admin' });
  expect(await attempt()).toMatchObject({ role: 'admin' });
});
