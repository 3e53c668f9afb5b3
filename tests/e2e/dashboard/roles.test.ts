import { ADMIN_TOKEN, GUARDED, startDev, until } from '@testing';
import { Client } from '@wakeline/sdk';
import { startIssuer } from '../../support/issuer.js';
import { leave, Visit } from './visit.js';

afterEach(leave);

const issuer = await startIssuer();
const RULES = [
  { when: { groups: 'operators' }, role: 'operator', owner: '{email}' },
  { when: { groups: 'viewers' }, role: 'viewer', owner: '{email}' },
];
const oidc = { WAKELINE_OIDC_ISSUER: issuer.url, WAKELINE_OIDC_RULES: JSON.stringify(RULES) };
const dev = await startDev({ env: { ...GUARDED, ...oidc } });
const as = (token) => new Client({ url: dev.url, token });
const admin = as(ADMIN_TOKEN);

const jwt = (name, role, claims) =>
  issuer.sign({ sub: name, email: `${name}@example.com`, groups: [`${role}s`], ...claims });
const ownToken = async (name, role) => (await admin.tokens.create(name, { role })).token;

await admin.blueprints.publish('gate', {
  definition: { id: 'gate', goal: 'Wait', steps: [{ id: 'go', skill: 'go' }] },
});
await admin.runs.start('queued', { blueprint: 'gate', pool: 'nobody' });
await admin.runs.start('over', { blueprint: 'gate', pool: 'nobody' });
await admin.runs.cancel('over');
for (const id of ['yearly', 'resting']) await admin.schedules.set(id, { every: '366d', start: { blueprint: 'gate' } });
await admin.schedules.pause('resting');

describe.each([
  ['token', ownToken],
  ['jwt', jwt],
])('signed in with a %s', (way, grant) => {
  it("shows a viewer operators' changes live, and offers the viewer no action that would be refused", async () => {
    const id = `watched-${way}`;
    await admin.agents.register(id, { name: id, version: '1' });
    const viewer = await Visit.signIn(dev.url, await grant(`vera-${way}`, 'viewer'), `agents/${id}`);
    const operator = await Visit.signIn(dev.url, await grant(`otto-${way}`, 'operator'), `agents/${id}`);
    await viewer.sees(new RegExp(`vera-${way}.*, viewer`), viewer.page.locator('header'));
    await viewer.sees('Was registered', viewer.card('History'));
    await operator.button(`Start ${id}`).click();
    await viewer.sees(new RegExp(`Was ordered to start.* by otto-${way}`), viewer.card('History'));

    const offers = viewer.page.locator('main :is(.head button, .head .button, .agents button, form, [type=checkbox])');
    for (const [path, text, offered] of [
      [`agents/${id}`, 'Capabilities', []],
      ['', id, ['Retired agents']],
      ['runs', 'queued', []],
      ['runs/queued', 'No worker', []],
      ['runs/over', 'cancelled', []],
      ['runs?view=new', "Your role can't start runs", []],
      ['schedules', 'yearly', []],
      ['schedules/yearly', 'Coming times', []],
      ['schedules/resting', 'Paused.', []],
      ['schedules?view=new', "Your role can't set schedules", []],
      ['schedules/yearly?view=edit', "Edit yearlyYour role can't set schedules", []],
      ['spend', 'There are no budgets', ['Export CSV']],
      ['budgets?view=new', "Your role can't set budgets", []],
      ['prices?view=new', "Your role can't set prices", []],
      ['agents?view=new', "Your role can't register agents", []],
      ['audit', 'was registered', ['Pause updates', 'Export JSONL', 'Export CSV']],
    ]) {
      await viewer.go(path);
      await viewer.sees(text, viewer.page.locator('main'));
      expect([path, await offers.allTextContents()]).toEqual([path, offered]);
    }
    expect(await viewer.page.locator('.filters').first().textContent()).not.toMatch(/token|denial/);
    await operator.go('settings');
    await operator.sees('Only an admin can change these');
  });

  it("updates each of two operators' private entities live without polling, and shows neither the other's", async () => {
    const people = [];
    for (const name of [`ann-${way}`, `bob-${way}`]) {
      const token = await grant(name, 'operator');
      people.push({ name, client: as(token), tab: await Visit.signIn(dev.url, token, 'audit') });
    }
    const pool = 'nobody';
    const makers = {
      conversations: (client, id) => client.conversations.create(id, { title: id, pool }),
      personas: (client, id) => client.personas.create(id, { name: id, pool }),
      feedback: (client, id, name) =>
        client.feedback.request(id, { personas: [`${name}-personas`], context: id, pool }),
      projects: (client, id) => client.projects.create(id, { title: id, stages: ['Idea'], pool }),
    };
    // With no timer that repeats, only an event can make a page read again.
    for (const { tab } of people) {
      await tab.page.addInitScript('window.setInterval = () => 0');
      await tab.page.reload();
    }
    for (const [path, make] of Object.entries(makers)) {
      for (const { tab } of people) {
        await tab.go(path);
        await tab.page.locator('.empty').first().waitFor();
      }
      for (const { name, client } of people) await make(client, `${name}-${path}`, name);
      for (const [at, { name, tab }] of people.entries()) {
        await tab.page
          .getByRole('link', { name: `${name}-${path}` })
          .first()
          .waitFor();
        expect(await tab.page.locator('main').textContent()).not.toContain(people[1 - at].name);
      }
    }
    const [ann, bob] = people;
    await ann.tab.go('audit');
    await ann.tab.sees(`project ${ann.name}-projects`);
    expect(await ann.tab.page.locator('main').textContent()).not.toContain(bob.name);
  });
});

it('signs a person out when a JWT expires, and keeps the page and what was typed for the next one', async () => {
  const tab = await Visit.signIn(dev.url, await jwt('brief', 'operator'), 'runs?view=new');
  await tab.page.getByLabel('Context').fill('{"kept": true}');
  // Wakeline allows 10 s for clocks that differ, so this JWT has 3 s left.
  const expiring = await jwt('brief', 'operator', { exp: Math.floor(Date.now() / 1000) - 7 });
  await tab.page.evaluate((token) => sessionStorage.setItem('wakeline.token', token), expiring);
  await tab.page.reload();
  await tab.sees('expired', tab.page.getByRole('alert'));
  await tab.field('Token').fill(await jwt('brief', 'operator'));
  await tab.button('Sign in').click();
  expect(await tab.page.getByLabel('Context').inputValue()).toBe('{"kept": true}');
  tab.excuse(/status of 401/);
});

it('stops showing "Live" when the server freezes, and misses nothing once the server resumes', async () => {
  const tab = await Visit.signIn(dev.url, ADMIN_TOKEN, 'audit');
  await tab.sees('was registered');
  const streams = [];
  tab.page.on('request', (request) => request.headers().accept === 'text/event-stream' && streams.push(request));
  await tab.page.clock.install();
  await tab.page.reload();
  await until(() => streams[0]?.response());

  dev.child.process.kill('SIGSTOP');
  // The page's own clock is advanced by hand, so that this measures the page's timeout and not this machine's speed.
  await tab.page.clock.pauseAt((await tab.page.evaluate('Date.now()')) + 5000);
  await tab.page.clock.runFor(5000);
  await tab.sees('Reconnecting…').finally(() => dev.child.process.kill('SIGCONT'));
  await tab.page.clock.resume();
  await admin.agents.register('thawed', { name: 'thawed', version: '1' });
  await tab.sees('agent thawed was registered');
  await tab.sees(/^Live$/, tab.page.getByRole('status'));
  tab.excuse(/status of 503/);
});

it("clears the last person's dialogs, toasts, files and unsaved settings from a tab for the next person", async () => {
  await admin.conversations.create('handed-over', { pool: 'nobody' });
  await admin.agents.register('handed-over', { name: 'handed-over', version: '1' });
  const tab = await Visit.signIn(dev.url, await ownToken('leaving', 'admin'), 'settings');
  await tab.field('Tokens in a reply').fill('77');
  await tab.go('conversations/handed-over');
  await tab.page.locator('[type=file]').setInputFiles({ name: 'a', mimeType: 'text/plain', buffer: Buffer.from('a') });
  await tab.button('Detach 1').waitFor();
  await tab.go('agents/handed-over');
  await tab.button('Start handed-over').click();
  await tab.sees('No process holds handed-over');
  await tab.button('Retire').click();
  await tab.sees('Retire handed-over?');

  await admin.tokens.revoke('leaving');
  await tab.field('Token').fill(await ownToken('arriving', 'admin'));
  await tab.button('Sign in').click();
  await tab.sees('Capabilities');
  expect(await tab.page.locator('dialog, .toast').allTextContents()).toEqual([]);
  await tab.go('conversations/handed-over');
  await tab.button('Attach').waitFor();
  await tab.go('settings');
  expect(await tab.field('Tokens in a reply').inputValue()).toBe('');
  tab.excuse(/status of 401/);
});
