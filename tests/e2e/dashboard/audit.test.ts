import { startDev, until } from '@testing';
import { Client } from '@wakeline/sdk';
import { leave, Visit } from './visit.js';

afterEach(leave);

const { url, api } = await startDev();
const client = new Client({ url });
const { agents } = client;
const rows = (tab) => tab.page.locator('tbody tr');
const hasRows = (tab, count) => until(async () => (await rows(tab).count()) === count);
const exported = async (tab) => (await tab.download('Export JSONL')).trim().split('\n');
const state = (tab) => tab.page.locator('.head .badge');
const asLocal = (tab, ms) =>
  tab.page.evaluate((ms) => new Date(ms).toLocaleString('sv').replace(' ', 'T').replace(/:00$/, ''), ms);

await api.create('mover', 'starting');
const running = await agents.transition('mover', { to: 'running' });
// Fields for a time count in seconds, so the next event is in a later second.
const nextSecondMs = Math.floor(Date.parse(running.event.time) / 1000) * 1000 + 1000;
await until(() => Date.now() > nextSecondMs);
const failed = await agents.transition('mover', { to: 'failed', reason: 'A later failure' });

describe('viewing a past moment', () => {
  const { time } = running.event;
  const withOffset = new Date(Date.parse(time) + 7_200_000).toISOString().replace('Z', '+02:00');

  it.each([
    ['a time before the hash', `/?at=${time}#/agents/mover`],
    ['an offset with a plus sign', `/#/agents/mover?at=${withOffset}`],
    ['a position', `/#/agents/mover?at=${running.position}`],
  ])('takes the moment from %s, and keeps it in links', async (_, address) => {
    const tab = await Visit.begin(url, 'nowhere');
    await tab.page.goto(url + address);
    await tab.sees('The past, read-only');
    await tab.sees('running', state(tab));
    await tab.page.getByRole('link', { name: 'All its events' }).click();
    await hasRows(tab, 3);
  });

  it('shows the present, with a notice, for a position that the log has not reached', async () => {
    const tab = await Visit.begin(url, 'agents/mover?at=999999');
    await tab.sees('is no past time or position');
    await tab.sees('failed', state(tab));
  });

  it('stays in the past while a time is being typed', async () => {
    const tab = await Visit.begin(url, `agents/mover?at=${time}`);
    await tab.sees('running', state(tab));
    for (const partlyTyped of ['0002-01-01T10:00', '2999-01-01T10:00']) {
      await tab.field('Moment').fill(partlyTyped);
      await tab.page.locator('[aria-label=Moment][aria-invalid=true]').waitFor();
      await tab.sees('The past, read-only');
    }
    await tab.field('Moment').fill('2020-01-01T10:00');
    await until(() => /at=20(19|20)/.test(tab.page.url()));
    tab.excuse(/status of 404/);
  });

  it('shows no later event, even one that the address names', async () => {
    const tab = await Visit.begin(url, `audit?event=${failed.position}&upTo=${failed.position}`);
    await tab.sees('A later failure', tab.card(`Event ${failed.position}`));
    await tab.go(`audit?event=${failed.position}&upTo=${failed.position}&at=${time}`);
    await tab.sees('There was nothing here at that moment', tab.card(`Event ${failed.position}`));
    await hasRows(tab, 3);
  });
});

it('filters by a span of time', async () => {
  const tab = await Visit.begin(url, 'audit?id=mover');
  await hasRows(tab, 4);
  await tab.field('From').fill(await asLocal(tab, nextSecondMs));
  await hasRows(tab, 1);
  expect(await exported(tab)).toHaveLength(1);
  await tab.field('From').fill('');
  await tab.field('Until').fill(await asLocal(tab, nextSecondMs));
  await hasRows(tab, 3);
  await tab.isSound();
});

it('finds stop orders, old and new, and shows in words who gave them', async () => {
  for (const id of ['one', 'two', 'three']) await api.create(id, 'starting', 'running');
  await agents.stop('one');
  await agents.pause('two', { reason: '"order":"stop"', timeoutMs: 1 });
  const tab = await Visit.begin(url, 'audit');
  await tab.sees(/two had an order to pause .* lapsedWakeline$/, rows(tab));
  expect(await tab.page.locator('tbody').textContent()).not.toMatch(/unauthenticated|sweeper/);
  await tab.field('Order').selectOption('stop');
  await hasRows(tab, 1);

  const stream = await api.stream('/v1/events?order=stop&after=0');
  await agents.stop('three');
  await tab.sees(/three was ordered to stop.*one was ordered to stop$/, tab.page.locator('tbody'));
  await until(() => stream.text.includes('/agents/three'));
  expect(stream.items.map(({ event }) => event.source)).toEqual(['/agents/one', '/agents/three']);
});

it('exports all matching events however far the list was paged, and shows any bound on the export', async () => {
  const ids = Array.from({ length: 250 }, (_, at) => `many-${at}`);
  const register = (id) => agents.register(id, { name: id, version: '1' }, { correlationId: 'many' });
  await Promise.all(ids.map(register));
  const tab = await Visit.begin(url, 'audit?correlation=many');
  await hasRows(tab, 100);
  await tab.button('Show more').click();
  await hasRows(tab, 200);
  expect(await exported(tab)).toHaveLength(250);
  await tab.sees('Exported 250 events');

  await tab.field('Entity id').fill('latest');
  await tab.sees('No event matches');
  await register('latest');
  await hasRows(tab, 1);
  await tab.button('Hold still').click();
  await tab.sees('Later events are left out, also from exports');
  await agents.retire('latest', {}, { correlationId: 'many' });
  expect(await exported(tab)).toHaveLength(1);
  await tab.page.getByRole('link', { name: 'Follow again' }).click();
  await hasRows(tab, 2);
});
