import { until } from '@testing';
import { client, dev } from '../worker/hosting.js';
import { leave, MARKUP, Visit } from './visit.js';

const { schedules, runs } = client;

afterEach(leave);
afterEach(async () => {
  for (const { id } of (await schedules.list()).items) await schedules.delete(id);
});

for (const id of ['report', 'other']) {
  await client.blueprints.publish(id, { definition: { id, goal: 'Go', steps: [{ id: 'go', skill: 'go' }] } });
}
/** No worker serves this pool, so a run does not end until it is cancelled. */
const start = { blueprint: 'report', pool: 'nobody' };
const setYearly = (id, settings = {}) => schedules.set(id, { every: '366d', start, ...settings });
const visit = (path) => Visit.begin(dev.url, path);
const link = (tab, name) => tab.page.getByRole('link', { name, exact: true });
const state = (tab) => tab.page.locator('.head .badge');
const toasts = (tab) => tab.page.getByRole('log');
const runRows = (tab) => tab.card('Runs').locator('tbody tr');
const context = (tab) => tab.page.getByLabel('Context');

async function save(tab) {
  await tab.button('Save').click();
  await tab.card('Settings').waitFor();
}

it('lists schedules live, in a tab beside the runs, with their timing in words', async () => {
  const tab = await visit('runs');
  await link(tab, 'Schedules').click();
  await tab.sees('There are no schedules yet');
  const wordsByCron = {
    '0 2 * * *': 'Every day at 02:00',
    '30 9 * * 1-5': 'Monday to Friday at 09:30',
    '5 18 * * 7': 'Every Sunday at 18:05',
    '@monthly': 'On day 1 of the month at 00:00',
    '7 * * * *': 'Every hour at :07',
    '*/15 * * * *': 'Every 15 minutes',
    '*/45 * * * *': 'At “*/45 * * * *”',
    '0 0 1 * 1': 'At “0 0 1 * 1”',
    '0 0 2 * * *': 'At “0 0 2 * * *”',
  };
  for (const [index, [cron, words]] of Object.entries(wordsByCron).entries()) {
    await schedules.set(`cron-${index}`, { cron, timezone: 'Europe/Berlin', start });
    await tab.sees(`cron-${index}${words}, Europe/Berlinactive`);
  }
  const { entity } = await setYearly('listed');
  await tab.page.locator(`time[datetime="${entity.nextAt}"]`).waitFor();
  await tab.sees(/^listedEvery 366dactive.*None yet$/, tab.page.locator('tr'));
  await schedules.trigger('listed');
  await schedules.pause('listed');
  await tab.sees(/^listedEvery 366dpausedstarted/, tab.page.locator('tr'));
  await tab.isSound();
});

it("shows the coming times in the schedule's time zone, and the viewer's own where they differ", async () => {
  const tab = await visit('schedules');
  const session = await tab.page.context().newCDPSession(tab.page);
  await session.send('Emulation.setTimezoneOverride', { timezoneId: 'Asia/Kolkata' });
  await tab.page.reload();
  await schedules.set('zoned', { cron: '0 9 1 6 *', timezone: 'Asia/Tokyo', start });
  await link(tab, 'zoned').click();
  const times = tab.card('Coming times');
  await tab.sees(/In Asia\/Tokyo.*Jun 1, \d+, 9:00:00 AM.*Jun 1, \d+, 5:30:00 AM your time/, times);
  expect(await times.getByRole('listitem').count()).toBe(5);
  await tab.isSound();

  await schedules.set('zoned', { cron: '0 9 1 6 *', timezone: 'Asia/Kolkata', start });
  await tab.sees(/In Asia\/Kolkata(\w+, Jun 1, \d+, 9:00:00 AM){5}$/, times);
});

it('pauses with a reason, resumes, shows the past read-only, and deletes after a confirmation', async () => {
  await setYearly('managed', { start: { ...start, goal: MARKUP, context: { note: MARKUP } } });
  const { run } = await schedules.trigger('managed');
  const tab = await visit('schedules/managed');
  await tab.button('Pause').click();
  await tab.confirm(MARKUP);
  await tab.sees(`Paused: ${MARKUP}`);
  await tab.sees('once resumed', tab.card('Coming times'));
  await tab.sees(`Goal${MARKUP}`, tab.card('Settings'));
  await tab.isSound();
  const { position } = (await schedules.events('managed')).items.at(-1);
  await tab.button('Resume').dblclick();
  await tab.sees('active', state(tab));
  expect(await tab.page.getByRole('dialog').count()).toBe(0);

  await tab.go(`schedules/managed?at=${position}`);
  await tab.sees('paused', state(tab));
  expect(await tab.page.locator('.head :is(button, .button)').count()).toBe(0);
  await tab.button('Back to now').click();
  await tab.button('Delete').click();
  await tab.button('Go back').click();
  expect(await schedules.get('managed')).toMatchObject({ state: 'active' });
  await tab.button('Delete').click();
  await tab.confirm();
  await tab.sees('There are no schedules yet');

  await tab.go('schedules/managed');
  await tab.sees('Was deleted', tab.card('History'));
  await tab.sees(run, tab.card('Runs'));
  expect(await tab.page.locator('.head :is(button, .button)').count()).toBe(0);
  tab.excuse(/status of 404.*schedules\/managed/);
});

it('runs now, says why a firing is refused, and links the run, the schedule and the audit page', async () => {
  await setYearly('manual');
  const tab = await visit('schedules/manual');
  await tab.button('Run now').dblclick();
  await tab.sees('manual fired, for the run manual-', toasts(tab));
  const run = await until(async () => (await runs.list({ schedule: 'manual' })).items[0]);
  await tab.button('Run now').click();
  await tab.sees(`The run ${run.id} has not ended, and manual skips a firing`, toasts(tab));
  tab.excuse(/status of 409/);

  await link(tab, run.id).click();
  await tab.card('About').locator(`time[datetime="${run.scheduledAt}"]`).waitFor();
  await link(tab, 'manual').click();
  await link(tab, 'All its events').click();
  await tab.sees('schedule manual was triggered');
  await link(tab, 'manual').first().click();
  await tab.card('Coming times').waitFor();
});

it('shows a queued firing, and links its run only once that run exists', async () => {
  await setYearly('queueing', { overlap: 'queue' });
  const first = await schedules.trigger('queueing');
  const tab = await visit('schedules/queueing');
  await tab.button('Run now').click();
  await tab.sees('The firing is queued', toasts(tab));
  await tab.sees('Queued1 firing, with no run yet', tab.card('Firings'));
  await tab.sees(first.run, tab.card('Runs'));
  expect(await runRows(tab).count()).toBe(1);
  await runs.cancel(first.run);
  await tab.sees(/^FiringsStarted2/, tab.card('Firings'));
  await until(async () => (await runRows(tab).count()) === 2);
});

it("pages a schedule's runs", async () => {
  await setYearly('busy', { overlap: 'allow' });
  for (let count = 0; count < 3; count++) await schedules.trigger('busy');
  const tab = await visit('schedules/busy?shown=2');
  await tab.sees('2 shown', tab.card('Runs'));
  expect(await runRows(tab).count()).toBe(2);
  await tab.button('Show more', tab.card('Runs')).click();
  await until(async () => (await runRows(tab).count()) === 3);
});

it('shows skipped firings, and links to all of them', async () => {
  await schedules.set('eager', { every: '1s', start });
  const tab = await visit('schedules/eager');
  await tab.sees(/Skipped[1-9].*Skipped .*because its last run had not ended/, tab.card('Firings'));
  await schedules.pause('eager');
  await tab.card('Firings').locator('dl > div', { hasText: 'Skipped' }).getByRole('link').click();
  await tab.sees(/^(?!.*started the run).*schedule eager skipped/, tab.page.getByRole('group', { name: 'Events' }));
});

it('lists a schedule that missed its last firing as needing attention, until a firing starts a run', async () => {
  const tab = await visit();
  // The schedule has one time a year, which passes while the server is frozen.
  const dueAt = new Date(Date.now() + 3000);
  const clock = `${dueAt.getUTCSeconds()} ${dueAt.getUTCMinutes()} ${dueAt.getUTCHours()}`;
  const cron = `${clock} ${dueAt.getUTCDate()} ${dueAt.getUTCMonth() + 1} *`;
  await schedules.set('late', { cron, catchUp: 0, start });
  dev.child.process.kill('SIGSTOP');
  // A firing counts as on time for 3 s.
  await until(() => Date.now() > dueAt.getTime() + 3000).finally(() => dev.child.process.kill('SIGCONT'));

  await tab.sees('Schedule late missed a firing', tab.card('Needs attention'));
  await link(tab, 'Schedule late').click();
  await tab.sees('was missed. It was too late to catch up');
  await tab.sees(/Missed1.*Missed its firing/, tab.card('Firings'));
  await tab.isSound();
  await tab.go('');
  await link(tab, 'Schedule late').waitFor();
  await schedules.trigger('late');
  await link(tab, 'Schedule late').waitFor({ state: 'detached' });
  tab.excuse(/status of 503/);
});

it('says why a firing failed, however long ago that was', async () => {
  await setYearly('broken');
  const tab = await visit('schedules');
  // No command can make a firing fail, so the failure is put into the server's answers.
  const lastFiring = { time: '2020-01-01T00:00:00.000Z', outcome: 'failed', error: MARKUP };
  await tab.page.route(/\/v1\/schedules(\/broken)?(\?|$)/, async (route) => {
    const body = await (await route.fetch()).json();
    for (const schedule of body.items ?? [body]) schedule.lastFiring = lastFiring;
    await route.fulfill({ json: body });
  });
  await tab.go('');
  await tab.sees(`Schedule broken could not start a run${MARKUP}`, tab.card('Needs attention'));
  await link(tab, 'Schedule broken').click();
  await tab.sees(`could not start its run: ${MARKUP}`);
  await tab.isSound();
});

it('creates a schedule from a draft, says what is wrong with it, and replaces no other schedule', async () => {
  await setYearly('taken');
  const tab = await visit('schedules');
  await link(tab, 'New schedule').click();
  await tab.field('Schedule id').fill('taken');
  await tab.page.getByRole('combobox', { name: 'Blueprint', exact: true }).selectOption('other');
  await tab.page.getByLabel('Cron').fill('at two');
  await tab.field('Time zone').fill('Europe/Oslo');
  await context(tab).fill('{"python": 3.10}');
  await tab.page.reload();
  await tab.button('Create').click();
  await tab.sees('must have the five fields', toasts(tab));
  await tab.page.getByLabel('Cron').fill('0 2 1 1 *');
  await tab.button('Create').click();
  await tab.sees('There already is a schedule taken', toasts(tab));
  expect(await schedules.get('taken')).toMatchObject({ revision: 1 });
  await tab.isSound();

  await tab.field('Schedule id').fill('fresh');
  await tab.page.getByLabel('Catch up').fill('60');
  await tab.button('Create').click();
  await tab.sees('The time to catch up needs a unit', toasts(tab));
  await tab.page.getByLabel('Catch up').fill('60m');
  await tab.button('Create').click();
  await tab.sees('{"python":3.10}', tab.card('Settings'));
  const created = await schedules.get('fresh');
  expect(created).toMatchObject({ cron: '0 2 1 1 *', timezone: 'Europe/Oslo', overlap: 'skip', catchUpMs: 3_600_000 });
  expect(created.start).toEqual({
    blueprint: 'other',
    context: { python: 3.1 },
    asTyped: { context: { python: '3.10' } },
  });
  tab.excuse(/status of 4(00|09|22).*schedules\/taken/);
});

it("keeps the settings that the form doesn't show, and the context's spellings, through an edit", async () => {
  const hidden = { goal: 'Mine', agent: 'clerk', rcId: 'r1', persistent: true, budget: { steps: 7 } };
  const spelled = { context: { python: 3.1, dry: true }, asTyped: { context: { python: '3.10', dry: 'True' } } };
  const fullStart = { blueprint: 'report', version: 1, ...hidden, ...spelled };
  await schedules.set('edited', { cron: '0 2 1 1 *', timezone: 'Asia/Tokyo', catchUp: 1500, start: fullStart });
  const tab = await visit('schedules/edited');
  await link(tab, 'Edit').click();
  expect(await context(tab).inputValue()).toBe('{"python":3.10,"dry":true}');
  await save(tab);
  expect(await schedules.get('edited')).toMatchObject({ revision: 1 });

  await link(tab, 'Edit').click();
  await tab.page.getByLabel('Timing').selectOption('interval');
  await tab.field('Interval').fill('36h');
  await save(tab);
  await tab.sees('Every 36h');
  const edited = await schedules.get('edited');
  expect(edited).toMatchObject({ cron: null, catchUpMs: 1500 });
  expect(edited.start).toEqual(fullStart);

  await link(tab, 'Edit').click();
  await context(tab).fill('{"python": 3.1}');
  await tab.field('Version').fill('');
  await save(tab);
  await tab.sees('{"python":3.1}', tab.card('Settings'));
  expect((await schedules.get('edited')).start).toEqual({ blueprint: 'report', ...hidden, context: { python: 3.1 } });
});

it('keeps what someone else changes during an edit, and asks if both changed one field', async () => {
  await setYearly('shared');
  const tab = await visit('schedules/shared?view=edit');
  await tab.field('Interval').fill('100d');
  await setYearly('shared', { every: '200d', overlap: 'queue', start: { ...start, goal: 'Theirs' } });
  await tab.sees('The interval was changed elsewhere');
  await tab.button('Keep mine').click();
  await save(tab);
  await tab.sees('Every 100d');
  expect(await schedules.get('shared')).toMatchObject({ overlap: 'queue', start: { goal: 'Theirs' } });
});

it('saves nothing over a change that arrives while the save is on its way', async () => {
  await setYearly('raced');
  const tab = await visit('schedules/raced?view=edit');
  await tab.field('Interval').fill('100d');
  await tab.page.route(/\/v1\/schedules\/raced/, async (route) => {
    if (route.request().method() !== 'GET') await setYearly('raced', { overlap: 'queue' });
    await route.continue();
  });
  await tab.button('Save').click();
  await tab.sees('Somebody else has set or deleted raced', toasts(tab));
  expect(await schedules.get('raced')).toMatchObject({ overlap: 'queue', revision: 2 });
  tab.excuse(/status of 409/);
});

it('changes a schedule to a workflow and back, and keeps its throttle', async () => {
  const kept = { pool: 'nobody', throttle: { key: 'crm', rate: 5, per: '1m' } };
  await setYearly('switched', { start: { ...start, ...kept, version: 1, context: { a: 1 }, persistent: true } });
  const tab = await visit('schedules/switched?view=edit');
  await tab.page.getByLabel('What to run').selectOption('workflow');
  await tab.field("Workflow's name").fill('triage');
  await tab.page.getByLabel('Input').fill('[1, 2]');
  await tab.isSound();
  await save(tab);
  await tab.sees(/WorkflowtriageInput\[1,2\].*Throttlecrm: 5 per 1m/, tab.card('Settings'));
  expect((await schedules.get('switched')).start).toEqual({ ...kept, workflow: 'triage', input: [1, 2] });

  await link(tab, 'Edit').click();
  expect(await tab.page.getByLabel('Input').inputValue()).toBe('[1,2]');
  await tab.page.getByLabel('What to run').selectOption('blueprint');
  await tab.page.getByRole('combobox', { name: 'Blueprint', exact: true }).selectOption('other');
  await save(tab);
  await tab.sees('other, current version', tab.card('Settings'));
  expect((await schedules.get('switched')).start).toEqual({ ...kept, blueprint: 'other' });
});
