import { startDev, until } from '@testing';
import { Agent, Client } from '@wakeline/sdk';
import { leave, TRACEBACK, Visit } from './visit.js';

afterEach(leave);

const { url, api } = await startDev();
const client = new Client({ url });
const { agents } = client;
const logger = { info() {}, warn() {}, error() {} };
const rows = (tab) => tab.page.getByRole('list', { name: 'Agents' }).getByRole('listitem');
const register = (id, labels = {}) => agents.register(id, { name: id, version: '1', labels });
const ordersOf = async (id) => (await agents.events(id)).items.flatMap(({ event }) => event.data.order ?? []);

it('answers HEAD as it answers GET', async () => {
  const head = await fetch(url, { method: 'HEAD', headers: { accept: 'text/html' } });
  expect([head.status, head.headers.get('content-type'), await head.text()]).toEqual([
    200,
    'text/html; charset=utf-8',
    '',
  ]);
});

it('does not stop an agent with the second half of a double click on Start, or with a key that is held', async () => {
  const agent = new Agent({ id: 'twice', name: 'twice', version: '1', logger });
  const attachment = await agent.attach({ client });
  const tab = await Visit.begin(url, '?q=twice');
  await tab.button('Start twice').hover();
  const { mouse, keyboard } = tab.page;
  await mouse.down();
  await mouse.up();
  await tab.page.locator('[aria-label="Stop twice"]:hover').waitFor();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });

  await tab.button('Pause twice').focus();
  await keyboard.down('Enter');
  await tab.page.locator('[aria-label="Resume twice"][aria-busy=false]:focus').waitFor();
  await keyboard.down('Enter');
  await keyboard.up('Enter');
  await tab.button('Stop twice').click();
  await until(() => agent.state === 'stopped');
  expect(await ordersOf('twice')).toEqual(['start', 'pause', 'stop']);
  await attachment.detach();
});

it('matches a label whole, and shows the labels on each row', async () => {
  await register('finder', { team: 'search', site: 'new york' });
  await register('finder-eu', { team: 'search-eu', site: 'new' });
  const tab = await Visit.begin(url, '?q=finder');
  await tab.sees('team=search-eu', rows(tab));
  await tab.field('Name, label or capability').fill('team=search');
  await tab.card('1 of the agents').waitFor();
  await tab.sees(/^finderv1.*team=search/, rows(tab));
  await tab.page.getByRole('link', { name: 'site=new york' }).click();
  await until(async () => (await tab.field('Name, label or capability').inputValue()) === '"site=new york"');
  await tab.sees(/^finderv1/, rows(tab));
  await tab.isSound();
});

it('lists 300 agents, orders many with a reason, and names those that were skipped or refused', async () => {
  const ids = Array.from({ length: 300 }, (_, at) => `crowd-${String(at).padStart(3, '0')}`);
  await Promise.all(ids.map((id, at) => register(id, { group: 'crowd', shift: at < 40 ? 'night' : 'day' })));
  await agents.transition('crowd-007', { to: 'starting' });
  const tab = await Visit.begin(url, '?q=group=crowd');
  await tab.card('300 of the agents').waitFor();
  await tab.page.keyboard.press('End');
  await rows(tab).filter({ hasText: 'crowd-299' }).waitFor();

  await tab.field('Name, label or capability').fill('shift=night');
  await tab.card('40 of the agents').waitFor();
  await tab.field('Select all that match').check();
  await tab.button('Start 39').click();
  await tab.sees(/Start 39 agents\? crowd-000, .* and 9 more/, tab.page.getByRole('dialog'));
  await agents.retire('crowd-038');
  await tab.confirm('A drill');
  await tab.sees(/Refused for crowd-038: crowd-038 is retired.*Skipped crowd-007 \(starting\)/);
  expect((await agents.get('crowd-039')).order).toMatchObject({ verb: 'start', reason: 'A drill' });
  tab.excuse(/status of 409/);
});

it('leaves the state of an agent with no holder unchanged when its order lapses', async () => {
  await api.create('crashed');
  await agents.transition('crashed', { to: 'failed', reason: 'out of memory' });
  await api.create('healthy', 'starting', 'running');
  const tab = await Visit.begin(url);
  for (const [id, verb, state] of [
    ['crashed', 'start', 'failed'],
    ['healthy', 'pause', 'running'],
  ]) {
    await tab.go(`agents/${id}`);
    await tab.page.getByRole('combobox', { name: 'What to do' }).selectOption(verb);
    await tab.field('Seconds to carry it out').fill('1');
    await tab.button('Give the command').click();
    await tab.sees(`No process holds ${id}`);
    await tab.sees(/no process took.*lapsed/, tab.card('History'));
    await tab.sees(state, tab.page.locator('.head .badge'));
  }
  await tab.go('');
  await tab.sees('crashed failedout of memory', tab.card('Needs attention'));
  expect(await tab.card('Needs attention').textContent()).not.toContain('healthy');
});

it('shows a traceback with its lines, and never without its last one', async () => {
  await api.create('python');
  await agents.transition('python', { to: 'failed', reason: TRACEBACK });
  const tab = await Visit.begin(url, '?q=python');
  await tab.sees("KeyError: 'city'", rows(tab));
  const concern = tab.card('Needs attention').getByRole('listitem').filter({ hasText: 'python' });
  await concern.waitFor();
  expect(await concern.innerText()).toContain("KeyError: 'city'");
  await concern.locator('summary').click();
  expect(await concern.locator('pre').innerText()).toBe(TRACEBACK);
  await tab.go('agents/python');
  expect(await tab.page.locator('.callout pre').innerText()).toBe(TRACEBACK);
  await tab.isSound();
});

it("shows the cause from a JavaScript stack trace on the agent's row", async () => {
  await api.create('node');
  await agents.transition('node', { to: 'failed', reason: 'TypeError: no city\n    at run (main.js:1:1)' });
  const tab = await Visit.begin(url, '?q=node');
  await tab.sees('TypeError: no city', rows(tab));
  expect(await rows(tab).locator('small').innerText()).toBe('TypeError: no city');
});

it('registers, changes, marks, retires and brings back an agent, and keeps what was typed', async () => {
  const tab = await Visit.begin(url);
  const labels = tab.page.getByLabel('Labels, one');
  await tab.page.getByRole('link', { name: 'Register an agent' }).click();
  await tab.field('Agent id').fill('by-hand');
  await labels.fill('tier');
  await tab.button('Register').click();
  await tab.sees('A label must be key=value');
  await labels.fill('tier=back\n');
  await tab.page.reload();
  await tab.button('Register').click();
  await tab.sees('tier=back', tab.card('State'));
  tab.excuse(/status of 404/);

  await tab.page.getByRole('combobox', { name: 'What to do' }).selectOption('failed');
  await tab.field('Reason, for the history').fill('It hangs');
  await tab.button('Give the command').click();
  await tab.sees(/Went from unknown to failed.*It hangs/, tab.card('History'));
  await tab.button('Retire').click();
  await tab.confirm('No longer needed');
  await tab.sees(/Was retired.*No longer needed/, tab.card('History'));

  await tab.go('');
  await tab.page.getByRole('link', { name: 'Retired agents' }).click();
  await tab.page.getByRole('link', { name: 'by-hand' }).click();
  await tab.field('Version').fill('2');
  await tab.button('Register again').click();
  await tab.sees('by-hand 2', tab.card('State'));
  expect(await agents.get('by-hand')).toMatchObject({ retired: false, labels: { tier: 'back' } });
});

it('dismisses a toast by itself, even that of a failure', async () => {
  await register('toasted');
  const tab = await Visit.begin(url, 'agents/toasted');
  await tab.page.clock.install();
  await tab.page.reload();
  await tab.button('Start toasted').click();
  const toasts = tab.page.getByRole('log', { name: 'Outcomes' });
  await tab.sees('No process holds toasted', toasts);
  await until(async () => {
    await tab.page.clock.fastForward(30_000);
    return (await toasts.textContent()) === '';
  });
});

it('makes an agent ephemeral, and leaves the labels that were not edited as they are', async () => {
  const labels = { motto: 'first\nsecond=line ' };
  await register('passing', labels);
  const tab = await Visit.begin(url, 'agents/passing');
  await tab.page.getByText('Change its version').click();
  await tab.field('Retire it some time after it ends').check();
  await tab.field('Seconds until it is retired').fill('3600');
  await tab.button('Register again').click();
  await tab.sees('Registered passing');
  const saved = await agents.get('passing');
  expect([saved.ephemeral, saved.retireAfterMs, saved.labels]).toEqual([true, 3_600_000, labels]);
});
