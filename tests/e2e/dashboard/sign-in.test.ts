import { ADMIN_TOKEN, GUARDED, startDev, until } from '@testing';
import { CLIENT_ID, startOidcProvider } from '@testing/oidc-provider';
import { freePort } from '@testing/ports';
import { WakelineError } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { leave, Visit } from './visit.js';

const port = await freePort();
const { url: issuer, provider, options } = await startOidcProvider(`http://127.0.0.1:${port}/`);
const absent = `http://127.0.0.1:${await freePort()}`;
const RULES = JSON.stringify([{ when: { groups: 'ops' }, role: 'operator', owner: '{email}' }]);
const env = {
  ...GUARDED,
  WAKELINE_OIDC_ISSUER: `http://127.0.0.1:${await freePort()}`,
  WAKELINE_OIDC_RULES: RULES,
  WAKELINE_OIDC_STAFF_ISSUER: issuer,
  WAKELINE_OIDC_STAFF_RULES: RULES,
  WAKELINE_OIDC_STAFF_CLIENT_ID: CLIENT_ID,
  WAKELINE_OIDC_VENDORS_ISSUER: absent,
  WAKELINE_OIDC_VENDORS_RULES: RULES,
  WAKELINE_OIDC_VENDORS_CLIENT_ID: CLIENT_ID,
  WAKELINE_OIDC_VENDORS_TOKEN_ORIGIN: 'https://tokens.example/oauth2/token',
};
const dev = await startDev({ port, env });
const admin = new Client({ url: dev.url, token: ADMIN_TOKEN });
const STAFF = `Sign in with ${new URL(issuer).host} (staff)`;

const tabs = [];

afterEach(() => {
  Object.assign(options, { idTokenSeconds: 600, givesRefreshTokens: true });
  for (const tab of tabs.splice(0)) {
    tab.excuse(new RegExp(`^${issuer}/`));
    tab.excuse(/status of 401.*\/v1\//);
  }
  return leave();
});

async function open(path = '') {
  const tab = await Visit.begin(dev.url, path);
  tabs.push(tab);
  return tab;
}

async function logIn(tab, account) {
  await tab.button(STAFF).click();
  await tab.field('Account').fill(account);
  await tab.button('Log in').click();
}

async function signedIn(path) {
  const tab = await open(path);
  await logIn(tab, 'ada.ops');
  await tab.button('Sign out').waitFor();
  return tab;
}

const alertOf = (tab) => tab.page.getByRole('alert');
const storedBy = (tab) => tab.page.evaluate('({ ...sessionStorage })');
const refreshTokenOf = async (tab) => JSON.parse((await storedBy(tab))['wakeline.renewal']).refreshToken;

it('lets the page reach only the issuers that people sign in with', async () => {
  const { headers } = await fetch(dev.url, { headers: { accept: 'text/html' } });
  expect(headers.get('content-security-policy')).toContain(
    `; connect-src 'self' ${issuer} ${absent} https://tokens.example;`,
  );
});

it('signs in with PKCE, returns to the page that was asked for, and puts no token in an address or a log', async () => {
  const tab = await open('audit?kind=agent');
  const addresses = [];
  tab.page.on('request', (request) => addresses.push(request.url()));
  await tab.button(STAFF).waitFor();
  await tab.isSound();
  await logIn(tab, 'ada.ops');
  await tab.button('Sign out').waitFor();
  await tab.sees('staff/ada.ops@example.com, operator');
  await tab.page.getByRole('heading', { name: 'Audit' }).waitFor();
  expect(tab.page.url()).toBe(`${dev.url}/#/audit?kind=agent`);

  const asked = new URL(addresses.find((address) => address.startsWith(`${issuer}/auth?`))).searchParams;
  expect(asked.get('code_challenge_method')).toBe('S256');
  const visible = [...addresses, dev.child.stdout, dev.child.stderr].join('\n');
  expect(visible).not.toContain((await storedBy(tab))['wakeline.token']);
  expect(visible).not.toContain(await refreshTokenOf(tab));
});

it('signs out for good: the refresh token is revoked, and the next person has to log in', async () => {
  const tab = await signedIn();
  const refreshToken = await refreshTokenOf(tab);
  expect(await provider.RefreshToken.find(refreshToken)).toBeDefined();
  await tab.button('Sign out').click();
  await until(async () => !(await provider.RefreshToken.find(refreshToken)));
  expect(await storedBy(tab)).toEqual({});
  await logIn(tab, 'bob.ops');
  await tab.button('Sign out').waitFor();
  await tab.sees('staff/bob.ops@example.com');
});

// One test has both cases, since Wakeline accepts a token for 10 s after it has expired.
it('renews an ID token where it has a refresh token, and otherwise says that the sign-in has expired', async () => {
  options.idTokenSeconds = 1;
  const renewed = await signedIn('audit');
  const firstToken = (await storedBy(renewed))['wakeline.token'];
  options.givesRefreshTokens = false;
  const lapsed = await signedIn('runs');
  options.idTokenSeconds = 600;

  await lapsed.sees('expired', alertOf(lapsed));
  expect((await dev.api.as(firstToken).get('/v1/caller')).status).toBe(401);
  await admin.agents.register('later', { name: 'later', version: '1' });
  await renewed.sees('agent later was registered');

  // The issuer still knows the person, so one click is enough.
  await lapsed.button(STAFF).click();
  await lapsed.button('Sign out').waitFor();
  expect(lapsed.page.url()).toBe(`${dev.url}/#/runs`);
});

it('stays signed out if a renewal is answered after the sign-out', async () => {
  const tab = await signedIn('audit');
  const held = [];
  await tab.page.route(`${issuer}/token`, async (route) => held.push({ route, response: await route.fetch() }));
  await tab.page.clock.setFixedTime(Date.now() + 500_000);
  await tab.go('runs');
  const { route, response } = await until(() => held[0]);
  await tab.button('Sign out').click();
  const waiting = tab.page.waitForRequest(/\/v1\/runs/);
  await route.fulfill({ response });
  expect((await waiting).headers().authorization).toBeUndefined();
  expect(await storedBy(tab)).toEqual({});
});

it('explains a failed sign-in when an issuer is down, refuses, or matches no rule, and still accepts a token', async () => {
  const tab = await open();
  await tab.button(`Sign in with ${new URL(absent).host} (vendors)`).click();
  await tab.sees("can't be reached", alertOf(tab));
  tab.excuse(new RegExp(absent));

  await tab.button(STAFF).click();
  await tab.button('Deny').click();
  await alertOf(tab).getByText('refused the sign-in: The person said no (access_denied)').waitFor();

  await logIn(tab, 'eve.sales');
  await alertOf(tab).getByText('"staff/eve.sales" has no role here').waitFor();
  tab.excuse(/status of 403/);
  await tab.button(STAFF).click();
  await tab.field('Account').waitFor();

  await tab.go('');
  await tab.field('Token').fill(ADMIN_TOKEN);
  await tab.field('Token').press('Enter');
  await tab.sees('bootstrap, admin');
});

it.each([
  ['state', /unexpected "state"/],
  ['nonce', /unexpected ID Token "nonce"/],
  ['verifier', /refused the sign-in.*invalid_grant/],
])("refuses an issuer's response that does not match the %s that the tab has stored", async (field, message) => {
  const tab = await open();
  await tab.page.addInitScript((field) => {
    const attempt = JSON.parse(sessionStorage.getItem('wakeline.sign-in'));
    if (attempt) sessionStorage.setItem('wakeline.sign-in', JSON.stringify({ ...attempt, [field]: 'x'.repeat(43) }));
  }, field);
  await logIn(tab, 'ada.ops');
  await alertOf(tab).getByText(message).waitFor();
  expect(await storedBy(tab)).toEqual({});
  tab.excuse(/status of 400/);
});

it('offers to sign in when others behind the same proxy have used up the limit on bad tokens', async () => {
  const tab = await open();
  await tab.button(STAFF).waitFor();
  const json = new WakelineError('rate_limited', 'This address is past its limit', { reason: 'address_limit' });
  await tab.page.route('**/v1/caller', (route) =>
    route.fulfill({ status: 429, contentType: 'application/problem+json', json }),
  );
  await tab.page.reload();
  await tab.button(STAFF).waitFor();
  tab.excuse(/status of 429/);
});

it('ignores a code that this tab did not ask for', async () => {
  const tab = await open();
  await tab.page.goto(`${dev.url}/?code=stray&state=stray`);
  await tab.sees('did not begin in this tab', alertOf(tab));
  expect(tab.page.url()).toBe(`${dev.url}/#/`);
});
