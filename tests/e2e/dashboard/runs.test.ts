import { until } from '@testing';
import { client, dev, host, stopWorkers } from '../worker/hosting.js';
import { leave, TRACEBACK, Visit } from './visit.js';

afterEach(leave);
afterEach(stopWorkers);

const { runs } = client;
const publish = (id, steps, goal = 'Go') => client.blueprints.publish(id, { definition: { id, goal, steps } });
const ended = (id) => until(async () => (await runs.get(id)).outcome);
const shownRun = (tab) => runs.get(tab.page.url().split('/').at(-1));
const state = (tab) => tab.page.locator('.head .badge');

it('approves one step with a double click, and rejects only after a confirmation, with a note', async () => {
  const { pool } = await host({ skills: { go: () => 1 } });
  await publish(
    'gates',
    ['first', 'second', 'third'].map((id) => ({ id, skill: 'go', approval: `May the ${id} go?` })),
  );
  await runs.start('gated', { blueprint: 'gates', pool });
  const tab = await Visit.begin(dev.url, 'runs/gated');
  const { mouse } = tab.page;
  await tab.button('Approve').click();
  await tab.sees('May the second go?');
  await tab.button('Approve').hover();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
  await tab.button('Reject').click();
  await tab.sees('Reject the step second?');
  await tab.isSound();
  await tab.button('Go back').click();

  await tab.button('Approve with a note').click();
  await tab.confirm('Looks fine');
  await tab.sees('May the third go?');
  await tab.button('Reject').click();
  await tab.confirm('Not on a Friday');
  await tab.sees('at third: A person rejected it: Not on a Friday');
  await tab.sees('failed', state(tab));
  await tab.sees('Looks fine', tab.card('History'));
  expect(await tab.page.locator('main').textContent()).not.toContain('unauthenticated');
});

it('keeps a typed note, and says why, when a rejection comes too late', async () => {
  const { pool } = await host({ skills: { go: () => 1 } });
  await runs.start('late', { blueprint: 'gates', pool });
  const tab = await Visit.begin(dev.url, 'runs/late');
  await tab.button('Reject').click();
  const dialog = tab.page.getByRole('dialog');
  await dialog.getByRole('textbox').fill('A long explanation');
  await runs.approve('late');
  await tab.sees('May the second go?');
  await tab.button('Reject', dialog).click();
  await tab.sees('late waits at second, not at first', dialog);
  expect(await dialog.getByRole('textbox').inputValue()).toBe('A long explanation');
  tab.excuse(/status of 409/);
});

it('runs again with a blueprint that was fixed', async () => {
  const { pool } = await host({ skills: { broken: () => Promise.reject(new Error('No')), mended: () => 'Yes' } });
  await publish('mendable', [{ id: 'work', skill: 'broken' }], 'The old goal');
  await runs.start('before', { blueprint: 'mendable', pool, context: { city: 'Oslo' } });
  await ended('before');
  const tab = await Visit.begin(dev.url, 'runs/before');
  await tab.button('Run again').waitFor();
  await publish('mendable', [{ id: 'work', skill: 'mended' }], 'The new goal');
  await tab.button('Run again with version 2').click();
  await tab.sees('succeeded', state(tab));
  await tab.sees('{"city":"Oslo"}', tab.card('About'));
  expect(await shownRun(tab)).toMatchObject({ goal: 'The new goal', blueprint: { version: 2 } });
});

it('keeps the throttle of a run that succeeded when it runs again', async () => {
  const { pool } = await host({ skills: { go: () => 1 } });
  const throttle = { key: 'crm', concurrency: 1 };
  await publish('throttled', [{ id: 'go', skill: 'go' }]);
  await runs.start('limited', { blueprint: 'throttled', pool, throttle });
  const tab = await Visit.begin(dev.url, 'runs/limited');
  await tab.button('Run again').click();
  await tab.sees('throttled-', tab.page.getByRole('heading', { level: 1 }));
  await tab.sees('Throttlecrm: 1 at once', tab.card('About'));
});

it('starts a run, says that its pool has no worker, and runs it again in the right one', async () => {
  const { pool } = await host({ skills: { go: () => 1 } });
  await publish('plain', [{ id: 'go', skill: 'go' }]);
  const tab = await Visit.begin(dev.url, 'runs');
  await tab.page.getByRole('link', { name: 'Start a run' }).click();
  await tab.page.getByRole('combobox', { name: 'Blueprint' }).selectOption('plain');
  await tab.field('Pool of workers').fill('defualt');
  await tab.page.getByLabel('Context').fill('{"python": 3.10');
  await tab.button('Start').click();
  await tab.sees('The context must be JSON');
  await tab.page.getByLabel('Context').fill('{"python": 3.10}');
  await tab.isSound();
  await tab.button('Start').click();
  await tab.sees('No worker is running in the pool defualt. If that name is mistyped');

  await tab.button('Cancel the run').click();
  await tab.confirm('A mistyped pool');
  await tab.sees('A mistyped pool', tab.card('History'));
  await tab.page.getByRole('link', { name: 'Run again with changes' }).click();
  await tab.field('Pool of workers').fill(pool);
  await tab.button('Start').click();
  await tab.sees('succeeded', state(tab));
  await tab.sees('{"python":3.10}', tab.card('About'));
});

it('can show each of 50 attempts, whole tracebacks, a long output and the whole history', async () => {
  const skills = { long: () => `${'word '.repeat(100_000)}the end`, flaky: () => Promise.reject(new Error(TRACEBACK)) };
  const { pool } = await host({ skills });
  await publish('stubborn', [
    { id: 'long', skill: 'long' },
    { id: 'flaky', skill: 'flaky', retries: 49, backoffMs: 0 },
  ]);
  await runs.start('stubborn', { blueprint: 'stubborn', pool });
  await ended('stubborn');
  const tab = await Visit.begin(dev.url, 'runs');
  await tab.sees("KeyError: 'city'", tab.page.locator('tbody tr', { hasText: 'stubborn' }));
  await tab.page.getByRole('link', { name: 'stubborn' }).click();
  expect(await tab.page.locator('.callout pre').innerText()).toBe(TRACEBACK);

  const steps = tab.card('Steps');
  await tab.sees('Attempt 50: ', steps);
  for (const shown of [5, 10, 20, 40]) {
    await tab.sees(`${shown} of 50 shown`, steps);
    await tab.button('Show more', steps).click();
  }
  await tab.sees(/Attempt 1: Traceback.*KeyError/, steps);
  await steps.locator('summary').first().click();
  await steps.getByRole('button', { name: /^Show all \d+ KiB/ }).click();
  await tab.sees('word the end', steps);
  await tab.sees('20 shown', tab.card('History'));
  await tab.button('Show more', tab.card('History')).click();
  await tab.sees('40 shown', tab.card('History'));
});

it("shows each failed attempt's own output", async () => {
  let calls = 0;
  const { pool, model } = await host();
  model.script = () => `Chatter ${++calls}.`;
  const skills = { garbled: { prompt: 'Give me JSON', output: 'json' } };
  const steps = [{ id: 'parse', skill: 'garbled', retries: 2, backoffMs: 0 }];
  await client.blueprints.publish('garbled', { definition: { id: 'garbled', goal: 'Go', skills, steps } });
  await runs.start('garbled', { blueprint: 'garbled', pool });
  await ended('garbled');
  const tab = await Visit.begin(dev.url, 'runs/garbled');
  for (const nth of [1, 2, 3]) {
    const attempt = tab.page.locator('.failure-of-step', { hasText: `Attempt ${nth}: ` });
    await attempt.getByText(`Chatter ${nth}.`, { exact: true }).waitFor();
  }
});

it('counts the workers for a queued run without making them call their provider', async () => {
  await publish('idle', [{ id: 'go', skill: 'go' }]);
  await runs.start('idle', { blueprint: 'idle', pool: 'nobody' });
  const tab = await Visit.begin(dev.url, 'runs/idle');
  const check = await tab.page.waitForRequest(/nobody\/validate/);
  expect(new URL(check.url()).searchParams.get('provider')).toBe('echo');
});
