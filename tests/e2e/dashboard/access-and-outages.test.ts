import { hash } from 'node:crypto';
import { freePort, newDatabase, openLog, profile, startDev, tempDir, until, write } from '@testing';
import { Client } from '@wakeline/sdk';
import pg from 'pg';
import { leave, Visit } from './visit.js';

const ADMIN = 'a-long-enough-token-for-the-first-admin';
const database = await newDatabase();
const env = { WAKELINE_DATABASE_URL: database, WAKELINE_ADMIN_TOKEN_SHA256: hash('sha256', ADMIN) };
const options = { data: tempDir(), port: await freePort(), env };
let dev = await startDev(options);
const admin = new Client({ url: dev.url, token: ADMIN });
await admin.agents.register('first', { name: 'first', version: '1' });

afterEach(leave);

it('signs in by token, offers a viewer no forbidden action, and signs the viewer out when the token is revoked', async () => {
  const { token } = await admin.tokens.create('reader', { role: 'viewer' });
  const tab = await Visit.begin(dev.url, 'agents/first');
  await tab.field('Token').fill('wrong');
  await tab.button('Sign in').click();
  await tab.sees(/token/, tab.page.getByRole('alert'));
  await tab.isSound();
  await tab.field('Token').fill(token);
  await tab.button('Sign in').click();
  await tab.sees('Was registered as first');
  tab.excuse(/status of 401.*\/v1\/caller/);
  expect(await tab.page.locator('main button').count()).toBe(0);
  for (const [path, text] of [
    ['', 'Nothing needs attention'],
    ['audit', 'was registered'],
    ['settings', 'can use echo'],
  ]) {
    await tab.go(path);
    await tab.sees(text);
  }
  expect([tab.faults, await tab.button('Save').count(), await tab.field('Model').isDisabled()]).toEqual([[], 0, true]);
  await admin.tokens.revoke('reader');
  await tab.sees('revoked', tab.page.getByRole('alert'));
  tab.excuse(/status of 401/);
});

it("keeps an operator's own conversations live", async () => {
  const { token } = await admin.tokens.create('ann', { role: 'operator' });
  const tab = await Visit.signIn(dev.url, token, 'conversations');
  await tab.sees('No conversation is here');
  await admin.conversations.create('not-hers', { title: 'Not hers' });
  const ann = new Client({ url: dev.url, token });
  await ann.conversations.create('hers', { title: 'Hers' });
  await tab.page.getByRole('link', { name: 'Hers' }).click();
  await ann.conversations.send('hers', { text: 'Hello' });
  await tab.sees(/ann.*Hello.*Model.*Hello/, tab.card('Conversation'));
  expect(await tab.card('All conversations').getByRole('link').count()).toBe(1);
});

it('says that the connection is lost, keeps what was typed, and misses nothing that happened meanwhile', async () => {
  const tab = await Visit.signIn(dev.url, ADMIN, '');
  await tab.sees('1 unknown');
  await tab.field('Name, label or capability').fill('first');
  await tab.go(`?q=first&at=${new Date().toISOString()}`);
  await tab.sees('No agent had failed');
  await dev.child.kill('SIGKILL');
  await tab.sees('Reconnecting…');
  await tab.button('Back to now').click();
  await tab.page.locator('main[inert]').waitFor();
  await tab.sees("Can't reach");
  expect(await tab.page.locator('main').textContent()).not.toMatch(/stalled|Nothing needs attention/);
  const elsewhere = await startDev({ ...options, port: 0 });
  await new Client({ url: elsewhere.url, token: ADMIN }).agents.transition('first', {
    to: 'failed',
    reason: 'While you were away',
  });
  await elsewhere.child.kill('SIGKILL');
  dev = await startDev(options);
  await tab.sees('first failedWhile you were away');
  await tab.sees(/^Live$/, tab.page.getByRole('status'));
  expect(await tab.field('Name, label or capability').inputValue()).toBe('first');
  tab.excuse(/net::ERR_|status of 503/);
});

it("shows a rebuild's progress, and puts a stalled view first", async () => {
  const tab = await Visit.signIn(dev.url, ADMIN, 'settings');
  // The swap of tables waits for this lock, so the rebuild stays visible.
  const holder = new pg.Client(database);
  await holder.connect();
  await holder.query("select pg_advisory_lock(hashtext('wakeline_runs'))");
  await tab.button('Rebuild runs').click();
  await tab.page.getByRole('progressbar', { name: 'Rebuild of runs' }).waitFor();
  await holder.end();
  await tab.button('Rebuild runs').waitFor();

  await write(await openLog(dev.natsUrl), 'newer', ['registered', profile('newer')], ['teleported', {}]);
  await until(async () => (await admin.views.get('agents')).stall);
  await tab.go('');
  await tab.sees(
    /^The view agents has stalled.*teleported/,
    tab
      .card(/Needs attention/)
      .getByRole('listitem')
      .first(),
  );
  await tab.sees('first', tab.card('Agents'));
  tab.excuse(/status of 503/);
});
