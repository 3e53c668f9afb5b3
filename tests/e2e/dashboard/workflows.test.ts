import { until } from '@testing';
import { z } from 'zod';
import { workflow } from '../../../apps/worker/src/package.js';
import { client, dev, host, reaches, stopWorkers } from '../runs/hosting.js';
import { leave, MARKUP, Visit } from './visit.js';

afterEach(leave);
afterEach(stopWorkers);

const { runs } = client;
const visit = (path) => Visit.begin(dev.url, path);
const link = (tab, name) => tab.page.getByRole('link', { name, exact: true });
const state = (tab) => tab.page.locator('.head .badge');
const toasts = (tab) => tab.page.getByRole('log');
const form = (tab, step) => tab.page.getByRole('form', { name: `Answer ${step}`, exact: true });
const stepRow = (tab, name) => tab.page.locator('summary.step', { has: tab.page.getByText(name, { exact: true }) });
const stepNames = (tab) => tab.page.locator('summary.step strong').allTextContents();
const untilAborted = ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject));

async function start(id, body, { children = [], ...more } = {}) {
  const { pool } = host({ workflows: [workflow('main', body), ...children] });
  await runs.start(id, { workflow: 'main', pool, ...more });
}

it('shows parallel steps side by side, a child under its step, and what the run waits for', async () => {
  const finishers = [];
  const work = () => new Promise((resolve) => finishers.push(resolve));
  const child = workflow('pack', async (run) => [await run.step('wrap', () => 'box'), await run.signal('sealed')]);
  const body = async (run) => {
    await Promise.all([run.step('left', work), run.step(MARKUP, work)]);
    return Promise.race([run.child('parcel', child, { size: 2 }), run.sleep('deadline', '1d')]);
  };
  await start('family', body, { children: [child], throttle: { key: 'crm', concurrency: 2 } });
  await until(() => finishers.length === 2);
  const tab = await visit('runs/family');
  await tab.sees('No step has ended yet', tab.card('Steps'));
  for (const finish of finishers) finish(1);
  await tab.sees(/parcel waits for a child family-\w+Since .*deadline waits for a sleep to end.*It ends at/);
  await tab.sees('Throttlecrm: 2 at once', tab.card('About'));
  await tab.sees(/workflow pack.*Waits for the signal sealed/, tab.card('Children'));

  // Both boxes are measured at one moment, because the scale grows with the clock.
  const [first, second] = await tab.page.$$eval('.lane .good', (bars) =>
    bars.map((bar) => bar.getBoundingClientRect()),
  );
  expect(Math.max(first.left, second.left)).toBeLessThan(Math.min(first.right, second.right));
  await stepRow(tab, 'parcel').press('Enter');
  await tab.sees(/wrap succeeded.*sealed waiting/, tab.page.locator('.child-steps'));
  await tab.isSound();
  const { position } = (await runs.events('family')).items.at(-1);

  await tab.card('Children').getByRole('link').click();
  await tab.sees('Parentfamily, at parcelInput{"size":2}', tab.card('About'));
  await tab.field("Signal's name").fill('sealed');
  await tab.page.getByLabel('Value').fill('{');
  await tab.button('Send').click();
  await tab.sees('The value must be JSON', toasts(tab));
  await tab.page.getByLabel('Value').fill(JSON.stringify(MARKUP));
  await tab.button('Send').click();
  await tab.sees('succeeded', state(tab));
  await link(tab, 'family').click();
  await tab.sees(/parcel succeeded.*deadline cancelled/, tab.card('Steps'));
  await tab.sees(`[ "box", "${MARKUP}" ]`, tab.card('Output'));
  expect(await tab.card('Waiting for').count()).toBe(0);
  expect(await tab.download('execution_trace.yaml')).toContain('left');
  await tab.isSound();

  await tab.go(`runs/family?at=${position}`);
  await tab.sees('parcel waits for a child', tab.card('Waiting for'));
  expect(await tab.card('Send a signal').count()).toBe(0);
});

it("makes each open approval's form from its schema, and shows a refusal", async () => {
  const schemas = {
    order: z.object({
      size: z.enum(['small', MARKUP]),
      count: z.int().max(9).describe(MARKUP),
      price: z.number().default(1.5),
      gift: z.boolean(),
      note: z.string(),
      coupon: z.string().optional(),
      tags: z.array(z.string()).optional(),
    }),
    level: z.literal([1, 2]),
    list: z.array(z.int()),
    plain: undefined,
  };
  const ask = (run, name) => run.approval(name, { question: `${name}? ${MARKUP}`, schema: schemas[name] });
  await start('forms', (run) =>
    Promise.all([...Object.keys(schemas), 'doomed'].map((name) => ask(run, name).catch(({ message }) => message))),
  );
  await reaches('forms', 'waiting');
  const tab = await visit('runs/forms');
  const order = form(tab, 'order');
  await order.getByLabel('size').selectOption({ label: MARKUP });
  await order.getByLabel('count').fill('10');
  await order.getByLabel('gift').selectOption('No');
  await order.getByLabel(/^note/).fill('12');
  await order.getByLabel('tags, as JSON').fill('["a"]');
  await tab.button('Approve', order).click();
  await tab.sees(/count.*9/, toasts(tab));
  tab.excuse(/status of 4(00|22).*approve/);
  await tab.isSound();

  await tab.page.reload();
  await order.getByLabel('count').fill('9');
  await order.getByLabel('count').press('Enter');
  await order.waitFor({ state: 'detached' });
  await form(tab, 'list').getByLabel('Answer, as JSON').fill('[3]');
  await form(tab, 'level').getByRole('combobox').selectOption({ label: '2' });
  for (const step of ['list', 'level', 'plain']) {
    await tab.button('Approve', form(tab, step)).press('Enter');
    await form(tab, step).waitFor({ state: 'detached' });
  }
  await form(tab, 'doomed').getByLabel('Note').fill('Too dear');
  await tab.button('Reject').click();
  await tab.confirm();
  await tab.sees(/doomed failed.*A person rejected it: Too dear/, tab.card('Steps'));
  expect((await reaches('forms', 'ended')).output).toEqual([
    { size: MARKUP, count: 9, price: 1.5, gift: false, note: '12', tags: ['a'] },
    2,
    [3],
    null,
    'A person rejected it: Too dear',
  ]);
});

it('needs attention for an approval beside a running step, and not for runs that only sleep', async () => {
  for (const nth of [1, 2, 3, 4, 5]) {
    await start(`asleep-${nth}`, (run) => run.sleep('nap', '1d'));
    await reaches(`asleep-${nth}`, 'waiting');
  }
  await start('busy', (run) =>
    Promise.race([run.step('long', untilAborted), run.approval('ship', { question: 'Ship?', schema: z.boolean() })]),
  );
  const tab = await visit();
  await tab.sees('Run busy waits for a person at shipShip?', tab.card('Needs attention'));
  expect(await tab.card('Needs attention').textContent()).not.toMatch(/asleep|More runs/);
  await link(tab, 'Answer busy').click();
  await form(tab, 'ship').getByRole('combobox').selectOption('Yes');
  await tab.button('Approve').click();
  await tab.sees('true', tab.card('Output'));
  await tab.sees('long cancelled', tab.card('Steps'));
});

it('starts a workflow, says that no worker has it, and runs it again with another input', async () => {
  const { pool } = host({});
  const tab = await visit('runs?view=new');
  await link(tab, 'A workflow').click();
  await tab.field("Workflow's name").fill('late');
  await tab.field('Run id').fill('stranded');
  await tab.field('Pool of workers').fill(pool);
  await tab.page.getByLabel('Input').fill('20');
  await tab.isSound();
  await tab.button('Start').click();
  await tab.sees(`No worker of the pool ${pool} has the workflow late`);
  await tab.go('');
  await tab.sees('Run stranded has no worker that can run it', tab.card('Needs attention'));
  await tab.isSound();

  host({ pool, workflows: [workflow('late', async (_, input) => input + 1)] });
  await link(tab, 'Run stranded').waitFor({ state: 'detached' });
  await tab.go('runs?workflow=late');
  await tab.sees(/^stranded workflow late.*succeeded/, tab.page.locator('tbody'));
  await link(tab, 'stranded').click();
  await tab.sees('21', tab.card('Output'));
  await link(tab, 'Run again with changes').click();
  expect(await tab.page.getByLabel('Input').inputValue()).toBe('20');
  await tab.page.getByLabel('Input').fill('41');
  await tab.button('Start').click();
  await tab.sees('42', tab.card('Output'));
});

it('cancels by force a run that no worker is left to undo', async () => {
  await start('stuck', async (run) => [await run.step('book', () => 1, { compensate() {} }), await run.signal('go')]);
  await reaches('stuck', 'waiting');
  await stopWorkers();
  const tab = await visit('runs/stuck');
  await tab.button('Cancel the run').click();
  await tab.confirm();
  await tab.sees('It will end as cancelled');
  await tab.button('Cancel by force').click();
  await tab.confirm();
  await tab.sees('cancelled', state(tab));
});

it("shows a blueprint's loop with its items, a skipped step, and an approval before a sleep", async () => {
  const id = await host({ skills: { pass: (input) => input } }).start({
    steps: [
      { id: 'each', skill: 'pass', forEach: ['a', 'b'], input: '${{ item }}' },
      { id: 'never', skill: 'pass', if: false },
      { id: 'nap', sleep: '1d', approval: { question: 'Why?', schema: { type: 'string' } } },
    ],
  });
  const tab = await visit(`runs/${id}`);
  await tab.sees(/each succeeded.*never skipped.*nap asking/, tab.card('Steps'));
  await form(tab, 'nap').getByLabel('Answer').fill('Tired');
  await tab.button('Approve').click();
  await tab.sees('waits for a sleep to end', tab.card('Waiting for'));
  await tab.sees('nap waiting', tab.card('Steps'));
  expect(await stepNames(tab)).toEqual(['each', 'each#1', 'each#2', 'never', 'nap']);
});

it('shows a long run a page at a time, and finds its open step', async () => {
  // The run has more events than one query gives.
  await start('long', async (run) => {
    for (let nth = 1; nth < 1100; nth++) await run.step(`step-${nth}`, () => nth);
    await run.signal('finish');
  });
  // On a busy machine so many steps take minutes, so each wait is for a part of them.
  for (let count = 99; count < 1100; count += 100) await until(async () => (await runs.get('long')).stepsDone >= count);
  await reaches('long', 'waiting');
  const tab = await visit('runs/long');
  const steps = tab.card('Steps');
  await tab.sees('1 to 100 of 1,100', steps);
  await tab.button('Next', steps).click();
  await tab.sees(/101 to 200 of.*step-101 /, steps);
  await tab.button('Last', steps).click();
  await tab.sees('finish waiting', steps);
  expect(await stepNames(tab)).toHaveLength(100);
  await tab.isSound();
  await tab.page.getByLabel('Only steps that are open').check();
  expect(await stepNames(tab)).toEqual(['finish']);
}, 600_000);
