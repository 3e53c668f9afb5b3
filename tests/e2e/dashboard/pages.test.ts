import { setTimeout as sleep } from 'node:timers/promises';
import { begin, until } from '@testing';
import { Agent } from '@wakeline/sdk';
import { calling, client, commanded, dev, host, stopWorkers } from '../worker/hosting.js';
import { leave, MARKUP, Visit } from './visit.js';

afterEach(leave);
afterEach(stopWorkers);

const logger = { info() {}, warn() {}, error() {} };
const visit = (path) => Visit.begin(dev.url, path);
const row = (tab, id) => tab.page.getByRole('list', { name: 'Agents' }).getByRole('listitem').filter({ hasText: id });
/** A moment that is after every event so far, and before any later one. */
const moment = () =>
  sleep(2)
    .then(() => new Date().toISOString())
    .finally(() => sleep(2));

it('serves the dashboard with a policy that allows nothing from other origins, and leaves the index unchanged for programs', async () => {
  const response = await fetch(dev.url, { headers: { accept: 'text/html' } });
  expect(response.headers.get('content-security-policy')).toMatch(
    /default-src 'none'; script-src 'self';.*img-src 'self' data:;/,
  );
  expect((await dev.api.get('/')).body).toMatchObject({ openapi: '/openapi.json' });
  expect((await dev.api.get('/assets/..%2F..%2Fcli.js')).status).toBe(404);
});

it('says on each empty page which command fills it', async () => {
  const tab = await visit();
  for (const [path, command] of Object.entries({
    ...{ '': 'exec', runs: 'run', boards: 'board create', conversations: 'chat', personas: 'persona create' },
    schedules: 'schedule set',
    ...{ spend: 'exec --proxy', calls: 'exec --proxy' },
    ...{ feedback: 'feedback request', projects: 'project create', audit: 'exec', settings: 'token create' },
  })) {
    await tab.go(path);
    await tab.sees(`wakeline ${command}`, tab.page.locator('code'));
  }
  await tab.go('nowhere');
  await tab.sees('No such page');
});

it('shows the fleet live with what needs attention first, gives orders, and rewinds to the past', async () => {
  const tab = await visit();
  await tab.sees('Nothing needs attention');
  const agents = ['web-1', 'web-2'].map(
    (id) => new Agent({ id, name: MARKUP, version: '1', labels: { tier: 'front' }, logger }),
  );
  const attachments = await Promise.all(agents.map((agent) => agent.attach({ client })));
  await Promise.all(agents.map((agent) => agent.start()));
  await dev.api.create('batch', 'starting', 'running');
  await tab.button('3 running').waitFor();
  const before = await moment();
  await client.agents.transition('batch', { to: 'failed', reason: MARKUP });
  await tab.sees(`batch failed${MARKUP}`, tab.card(/Needs attention/));
  await row(tab, 'batch').getByRole('img', { name: 'Lately: starting, running, failed' }).waitFor();
  await tab.isSound();

  await tab.page.keyboard.press('/');
  await tab.page.keyboard.type('tier=front');
  await tab.card('2 of the agents').waitFor();
  await tab.field('Select all that match').check();
  await tab.button('Pause 2').click();
  await tab.confirm();
  await until(() => agents.every(({ state }) => state === 'paused'));
  await tab.button('Resume web-1').press('Enter');
  await until(() => agents[0].state === 'running');
  await tab.page.locator('[aria-label="Pause web-1"]:focus').waitFor();
  await tab.button('1 paused').click();
  await tab.page.reload();
  await tab.card('1 of the agents').waitFor();
  await row(tab, 'web-2').waitFor();

  await tab.go('?at=lunchtime');
  await tab.sees('is no past time');
  await tab.page.goto(new URL(`?at=${before}`, tab.page.url()).href);
  await tab.sees('The past, read-only');
  await tab.button('Back to now').click();
  await tab.page.reload();
  await tab.button('1 failed').waitFor();

  await tab.go(`?at=${before}`);
  await tab.button('3 running').waitFor();
  await tab.sees('The past, read-only');
  expect(await tab.card('Agents').locator('button, [type=checkbox]').count()).toBe(0);
  await tab.isSound();
  await tab.field('Rewind').press('Home');
  await tab.sees('There was nothing here at that moment');
  await tab.button('Back to now').click();
  await tab.button('1 failed').waitFor();

  await client.agents.retire('batch');
  await tab.sees('2 agents');
  await client.agents.register('batch', { name: 'batch', version: '2' });
  await tab.sees('failed', row(tab, 'batch'));
  await Promise.all(attachments.map((attachment) => attachment.detach()));
});

it("shows an agent's state, health, capabilities, history and causes, now and in the past", async () => {
  const capabilities = [{ name: 'search', version: '2', description: MARKUP, tools: [{ name: 'grep' }] }];
  const agent = new Agent({ id: 'scout', name: 'scout', version: '1', capabilities, logger });
  const attachment = await agent.attach({ client });
  await agent.start();
  await until(() => client.agents.health('scout'));
  const tab = await visit('agents/scout');
  await tab.sees(/Healthhealthy/, tab.card('State'));
  await tab.sees(`${MARKUP}grep`, tab.card('Capabilities'));
  await tab.isSound();
  // The agent's next health check would be refused, which a browser logs.
  await tab.page.route('**/health*', () => undefined);
  const before = await moment();
  await tab.button('Pause scout').click();
  await tab.page.getByRole('img', { name: 'It is paused, and can become running, stopping, failed' }).waitFor();
  await tab.sees(/Went from running to paused.*Caused by: Was ordered to pause/, tab.card('Why'));
  await tab.sees('Was registered as scout 1', tab.card('History'));
  await tab.go(`agents/scout?at=${before}`);
  await tab.page.getByRole('img', { name: /^It is running/ }).waitFor();
  await tab.sees(/^Why Went from starting to running/, tab.card('Why'));
  await attachment.detach();
});

it("shows a run's errors at their steps, approves, runs again from a step, cancels, and downloads the run's files", async () => {
  let broken = true;
  const calls = [];
  const skills = {
    fetch: () => (calls.push('fetch'), 'fetched'),
    build: () => (broken ? Promise.reject(new Error(MARKUP)) : 'built'),
  };
  const { pool } = await host({ skills });
  const steps = [
    { id: 'fetch', skill: 'fetch', approval: 'May it fetch?' },
    { id: 'build', skill: 'build', retries: 1, backoffMs: 1 },
  ];
  await client.blueprints.publish('nightly', { definition: { id: 'nightly', goal: MARKUP, steps } });
  const tab = await visit();
  await client.runs.start('night-1', { blueprint: 'nightly', pool });
  await tab.sees('May it fetch?', tab.card(/Needs attention/));
  const waiting = await moment();
  await tab.button('Approve').click();
  await tab.sees('Run night-1 failed at build');
  await tab.page.getByRole('link', { name: 'Run night-1' }).click();
  const build = tab
    .card('Steps')
    .getByRole('listitem')
    .filter({ hasText: /^ ?build/ });
  await tab.sees(`Attempt 2: ${MARKUP}Attempt 1: ${MARKUP} (again after 1 ms)`, build);
  await tab.sees('goal not met', tab.card('Reflection'));
  await tab.sees('1 kept', tab.card('Memory'));
  await tab.sees(/fetch.*build/, tab.card('Plan'));
  expect(await tab.download('execution_trace.yaml')).toBe((await client.runFiles('night-1'))['execution_trace.yaml']);
  await build.locator('summary').click();
  await tab.isSound();

  broken = false;
  await tab.button('Run again from build').click();
  await tab.sees(/fetch reused.*build succeeded/, tab.card('Steps'));
  await tab.sees('terminatedsucceeded');
  await tab.sees('built', tab.card('Output'));
  expect(calls).toEqual(['fetch']);
  await tab.button('Run again').click();
  await tab.sees(/waits for a person: May it fetch\?Asked (just now|.* ago)/);
  await tab.button('Cancel the run').click();
  await tab.confirm();
  await tab.sees('terminatedcancelled');

  await tab.go('runs?state=failed');
  await tab.sees(/^night-1.*failed/, tab.page.locator('tbody'));
  await tab.isSound();
  await tab.go(`runs?at=${waiting}`);
  await tab.sees(/^night-1May it fetch\?waiting0 of 2nightly[^-]*$/, tab.page.locator('tbody'));
  await tab.page.getByRole('link', { name: 'night-1' }).click();
  await tab.sees(/fetch asking.*build not run/, tab.card('Steps'));
  expect(await tab.button('Approve').count()).toBe(0);
});

it('says how to resume a run that has lost its process, and shows the interrupted attempts', async () => {
  const id = 'orphan';
  const pool = `run-${id}`;
  let began = 0;
  const skills = { hang: () => new Promise(() => began++) };
  await client.blueprints.publish(id, { definition: { id, goal: 'g', steps: [{ id: 'hang', skill: 'hang' }] } });
  await client.runs.start(id, { blueprint: id, pool });
  await host({ skills, pool });
  await until(() => began === 1);
  await stopWorkers();
  const tab = await visit(`runs/${id}`);
  await tab.sees(`Resume it with wakeline run FILE --id ${id}`);
  await tab.sees('Attempt 1: It was cut short, because its worker gave it back', tab.card('Steps'));

  await host({ skills, pool });
  await until(() => began === 2);
  await client.runs.cancel(id);
  await tab.sees(/hang cancelled.*Attempt 1: The run was cancelled/, tab.card('Steps'));
});

it("shows a board's columns, capacity and split bundles, now and in the past", async () => {
  const { boards } = client;
  const commit = (digit) => String(digit).repeat(40);
  await boards.create('app', { approval: 'manual' });
  const tab = await visit('boards');
  await tab.page.getByRole('link', { name: 'app' }).click();
  await tab.field('Item id').fill('1');
  await tab.field('Title').fill(MARKUP);
  await tab.button('Add').click();
  await tab.sees(MARKUP, tab.card('ready'));
  await boards.add('app', { item: '2', title: 'Second' });
  await boards.pop('app', { agent: 'ann' });
  await tab.sees(/ann1 of 1#1/, tab.card('Agents'));
  const before = await moment();
  await boards.land('app', { agent: 'ann', item: '1', commit: commit(1) });
  await boards.pop('app', { agent: 'bo' });
  await boards.land('app', { agent: 'bo', item: '2', commit: commit(2) });
  await tab.sees('Next bundle in 10 min');
  await tab.button('Bundle now').click();
  await tab.sees('waits for a bundler');

  const { lease } = await boards.claim('app', { worker: 'w', ttlMs: 600_000 });
  const landed = [1, 2].map((nth) => ({ item: String(nth), commit: commit(nth) }));
  const built = { lease, base: commit(0), commits: {}, conflicted: false };
  await boards.bundle('app', { ...built, items: landed, branch: 'bundle/1-2', head: commit(3) });
  await boards.close('app', { lease, bundle: 1, outcome: 'split', failure: MARKUP });
  await boards.bundle('app', { ...built, items: landed.slice(0, 1), branch: 'bundle/1', head: commit(4) });
  await boards.revise('app', { lease, bundle: 2, waitsFor: 'approval' });
  await tab.sees('Bundle 2open', tab.card('Bundles').locator('li', { hasText: 'Bundle 1split' }).locator('li'));
  await tab.sees('The rest of a split bundle waits for its open half');
  await tab.isSound();
  await tab.button('Approve 4444444').click();
  await until(async () => (await boards.bundles('app')).items[1].approved === commit(4));
  await boards.close('app', { lease, bundle: 2, outcome: 'merged', commit: commit(4) });
  await boards.tidy('app', { lease, item: '1' });
  await tab.sees(MARKUP, tab.card('merged'));

  await tab.go(`boards/app?at=${await moment()}`);
  await tab.sees('The past');
  await tab.sees(MARKUP, tab.card('merged'));
  await tab.go(`boards/app?at=${before}`);
  await tab.sees(MARKUP, tab.card('assigned'));
  await tab.sees('Second', tab.card('ready'));
});

it("says what is wrong with a board's agent, its remote and its bundler, and why each attempt failed", async () => {
  const { boards } = client;
  await boards.create('ailing');
  for (const item of ['1', '2']) await boards.add('ailing', { item, title: `Do ${item}` });
  for (const failure of ['The first reason', 'The second reason']) {
    await boards.pop('ailing', { agent: 'ann' });
    await boards.release('ailing', { agent: 'ann', failure });
  }
  await dev.api.create('doomed-coder', 'starting', 'running');
  await boards.pop('ailing', { agent: 'doomed-coder' });
  await boards.pop('ailing', { agent: 'ann' });
  await boards.land('ailing', { agent: 'ann', item: '2', commit: 'a'.repeat(40) });
  await boards.flush('ailing');
  const { lease } = await boards.claim('ailing', { worker: 'w', ttlMs: 600_000 });
  const tab = await visit('boards/ailing');
  await tab.sees('Bundling now');
  await tab.sees('1 of 2 busy');

  await client.agents.transition('doomed-coder', { to: 'failed' });
  await tab.sees('doomed-coder holds 1, but has failed');
  await tab.sees('0 of 2 busy, 1 down');
  await boards.raise('ailing', { lease, key: 'remote', kind: 'fault', message: 'No route to host' });
  await tab.sees('The bundler cannot reach the remote');
  await tab.page.getByText('2 failed attempts').click();
  await tab.sees(/The first reason.*The second reason/s, tab.card('#1 Do 1'));
  await tab.isSound();

  await boards.dismiss('ailing', { key: 'remote' });
  await boards.resign('ailing', { lease });
  await boards.claim('ailing', { worker: 'dying', ttlMs: 1000 });
  await tab.sees('The bundler dying fell silent');
  await tab.sees('The board waits for a bundler');
});

it('streams a chat as Markdown, keeps markup as text, loads no image, and aborts', async () => {
  const { pool, model } = await host();
  const tab = await visit('conversations');
  await tab.field('First message').fill(`hold ${MARKUP}`);
  await tab.field('Pool of workers').fill(pool);
  await tab.button('Send').click();
  const call = await model.asked(`hold ${MARKUP}`);
  call.text('**Stream');
  await tab.sees('**Stream', tab.card('Conversation'));
  const before = await moment();
  call.text(`ed** ${MARKUP} ![cat](http://127.0.0.1:1/cat.png) [run](javascript:alert(1)) [in](/v1/events)`);
  await tab.sees('Streamed', tab.page.locator('strong'));
  await tab.button('Abort').click();
  await tab.sees(`abortedStreamed ${MARKUP} [image: cat] run in`);
  const messages = tab.page.getByRole('group', { name: 'Messages' });
  expect([await messages.locator('img').count(), await messages.locator('a').allInnerTexts()]).toEqual([
    0,
    ['[image: cat]'],
  ]);
  await tab.field('Message').fill('walrus');
  const buffer = Buffer.from('\ufeffGrüße', 'utf16le');
  await tab.page.locator('.composer [type=file]').setInputFiles({ name: 'notes.txt', mimeType: 'text/plain', buffer });
  await tab.field('Message').press('Enter');
  await tab.sees(/re: .*walrus/, messages);
  expect(model.calls.at(-1).prompt.at(-1).content[0].text).toBe('<file path="notes.txt">\nGrüße\n</file>');
  expect(await messages.getByRole('listitem').count()).toBe(4);
  await tab.isSound();

  const id = tab.page.url().split('/').at(-1);
  const exported = await tab.download('Export JSON');
  expect(await tab.download('Export Markdown')).toMatch(/re: .*walrus/s);
  await tab.go(`conversations/${id}?at=${before}`);
  await until(async () => (await messages.getByRole('listitem').count()) === 1);
  await tab.go(`conversations/${id}`);
  await tab.button('Delete').click();
  await tab.confirm();
  await tab.sees('No conversation is here');

  const file = `\ufeff${JSON.stringify({ ...JSON.parse(exported), id: 'again' })}\r\n{"id": "broken"`;
  await tab.page
    .getByLabel('Old records')
    .setInputFiles({ name: 'a.json', mimeType: 'application/json', buffer: Buffer.from(file, 'utf16le') });
  await tab.button('Import').click();
  await tab.sees(/Imported 1 of 2 records.*line 2: It is not valid JSON/);
  await begin(client, { title: 'Another' });
  await tab.sees('Another', tab.card('All conversations'));
  await tab.field('Search').fill('walr');
  await until(async () => (await tab.card('All conversations').getByRole('link').count()) === 1);
  await tab.sees('4 messages', tab.card('All conversations'));
});

it('lets a person approve a tool call, and shows which agent sent each message', async () => {
  const hosted = await commanded();
  const [lead, scribe] = [
    await hosted.begin({ permissions: ['write'], title: 'Lead' }),
    await hosted.begin({ permissions: ['write'], title: 'Scribe' }),
  ];
  await client.conversations.tell(lead, { to: scribe, text: calling(['write_file', { path: 'a', content: MARKUP }]) });
  const tab = await visit();
  await tab.sees('It would call write_file', tab.card(/Needs attention/));
  await tab
    .card(/Needs attention/)
    .getByRole('link', { name: 'Conversation' })
    .click();
  await tab.sees('From the agent of Lead');
  await tab.sees('The model asks to call write_file');
  await tab.isSound();
  await tab.button('Approve').click();
  await tab.sees(/Result of write_file.*Wrote \d+ bytes/);
  await tab.page.getByRole('link', { name: 'Lead', exact: true }).click();
  await tab.sees(/To the agent of Scribe.*Answer from the agent of Scribe/);
});

it('creates a persona, gets its feedback on a screenshot, and builds a project in stages', async () => {
  const { pool, model } = await host();
  model.script = (last) =>
    last.includes('rating')
      ? '{"rating": 7, "comment": "Quick"}'
      : last.includes('backstory')
        ? 'Counts sheep'
        : undefined;
  const tab = await visit('personas');
  await tab.field('Name').fill(MARKUP);
  await tab.page.getByLabel('Attributes').fill('age: 36');
  await tab.field('Pool of workers').fill(pool);
  await tab.button('Save').click();
  await tab.button('Write its backstory').click();
  await tab.sees('age36Counts sheep', tab.card(MARKUP));
  await tab.isSound();

  await tab.go('feedback');
  await tab.field(MARKUP).check();
  await tab.page.getByLabel('What they are asked').fill('The checkout');
  const upload = (buffer) => tab.field('Screenshot').setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer });
  await upload(Buffer.from('<svg onload=alert(1)>'));
  await tab.sees('a.png is not an image');
  await tab.button('Capture the screen').click();
  await tab.button('Leave it out').click();
  await upload(await tab.page.screenshot({ type: 'jpeg', clip: { x: 0, y: 0, width: 9, height: 9 } }));
  await tab.page.getByAltText('The screenshot').waitFor();
  await tab.isSound();
  await tab.button('Ask').click();
  await tab.sees('7 of 10Quick', tab.card('The checkout'));
  expect(model.calls.at(-1).said[1]).toMatch('[image]');

  await tab.go('projects');
  await tab.field('Title').fill('Shop');
  await tab.field('Pool of workers').fill(pool);
  await tab.button('Begin').click();
  await tab.button('Edit').click();
  await tab.field('Content').fill('Sell hats');
  await tab.button('Save').click();
  await tab.button('Mark complete').click();
  await tab.page.getByRole('form', { name: 'Write Requirements' }).waitFor();
  await tab.field('Prompt').fill('Be brief');
  await tab.button('Have it written').click();
  await tab.sees(/Requirementsdraft.*Sell hats.*Be brief/s, tab.card('Shop'));
  await tab.isSound();
});

it("follows the audit trail with filters, shows an event's JSON and causes, and exports", async () => {
  await dev.api.create('audited');
  const tab = await visit('audit');
  await tab.field('Kind').selectOption('agent');
  await tab.field('Entity id').fill('audited');
  const rows = tab.page.locator('tbody tr');
  await until(async () => (await rows.count()) === 1);
  await client.agents.start('audited', { reason: MARKUP });
  const { position } = await client.agents.transition('audited', { to: 'running' });
  await until(async () => (await rows.count()) === 3);
  await rows.first().getByRole('link').first().click();
  await tab.sees(
    /went from starting to running.*Caused by: Agent audited was ordered to start.*"revision": 3/s,
    tab.card(`Event ${position}`),
  );
  await tab.isSound();
  expect(
    (await tab.download('Export JSONL'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).revision),
  ).toEqual([1, 2, 3]);
  expect(await tab.download('Export CSV')).toMatch(/^\ufeffposition,time/);
});

it('removes erased text from an open audit page, even one whose live updates are paused', async () => {
  await client.conversations.create('secret', { pool: 'nobody' });
  const { position } = await client.conversations.send('secret', { text: 'For your eyes only' });
  const tab = await visit(`audit?upTo=${position}&event=${position}`);
  await tab.sees('For your eyes only', tab.card(`Event ${position}`));
  await client.conversations.delete('secret');
  await until(async () => !/For your eyes only|conversation secret/.test(await tab.page.locator('main').textContent()));
});

it('shows the runs that have waited longest, and says that more wait', async () => {
  const { pool } = await host({ skills: { go: () => 1 } });
  const steps = [{ id: 'go', skill: 'go', approval: 'May it?' }];
  await client.blueprints.publish('queue', { definition: { id: 'queue', goal: 'Wait', steps } });
  const ids = [1, 2, 3, 4, 5].map((nth) => `queue-${nth}`);
  for (const id of ids) {
    await client.runs.start(id, { blueprint: 'queue', pool });
    await until(async () => (await client.runs.get(id)).question);
  }
  const tab = await visit('?span=constructor&at=2999-01-01');
  await tab.sees(/queue-1 waits.*queue-4 waits.*More runs wait/, tab.card('Needs attention'));
  for (const id of ids) await client.runs.cancel(id);
});

it('validates a provider before it is saved, creates and revokes a token, and remembers the theme', async () => {
  const tab = await visit('settings');
  await tab.sees('1 worker can use echo');
  await tab.page.getByRole('combobox', { name: 'Provider' }).selectOption('bedrock');
  await tab.sees(/Missing: .*model.*region/);
  await tab.field('Model').fill('m-1');
  await tab.field('Write files').check();
  await tab.button('Save').click();
  await tab.sees('The settings are saved');
  expect(await client.settings.get('default')).toMatchObject({
    provider: 'bedrock',
    model: 'm-1',
    autoWrite: true,
    revision: 1,
  });
  await tab.field('Token id').fill('ci');
  await tab.button('Create a token').click();
  const token = await tab.card('Tokens').locator('pre').innerText();
  expect((await dev.api.as(token).get('/v1/caller')).body).toMatchObject({ name: 'ci', role: 'viewer' });
  await tab.isSound();
  await tab.button('Revoke ci').click();
  await tab.confirm();
  await tab.sees('revoked', tab.card('Tokens'));
  await tab.field('Theme').selectOption('dark');
  await tab.page.reload();
  await tab.sees('Views');
  expect(await tab.page.evaluate('getComputedStyle(document.documentElement).colorScheme')).toBe('dark');
});
