// The Spend page, the pages of calls, and the cost that other pages show. The provider is a stand-in with its own bill.
import { ADMIN_TOKEN, bearer, defer, until } from '@testing';
import { formatUsd, spendAsCsv } from '@wakeline/domain';
import { issueProxyKey } from '@wakeline/sdk';
import { Worker, workflow } from '../../../apps/worker/src/package.js';
import { admin, Caller, dev, gate, provider, ROUTES } from '../proxy/fixture.js';
import { leave, MARKUP, Visit } from './visit.js';

afterEach(leave);
beforeEach(() => (provider.answer = () => ({})));

const ignore = () => undefined;
const tokenFor = async (name, role) => (await admin.tokens.create(name, { role })).token;
const viewerToken = await tokenFor('vera', 'viewer');
const visit = (path, token = ADMIN_TOKEN) => Visit.signIn(dev.url, token, path);
const link = (tab, name, within = tab.page) => within.getByRole('link', { name, exact: true });
const itemOf = (tab, card, text) => tab.card(card).getByRole('listitem').filter({ hasText: text });
const rows = (tab) => tab.page.locator('tbody tr');
const bars = (tab) => tab.page.getByRole('list', { name: 'Cost by UTC day' }).getByRole('img');
const saying = (content) => ({ messages: [{ role: 'user', content }] });

/** Makes a call whose reply has this many tokens. */
function askFor(caller, tokens, route = ROUTES.chat, more = {}) {
  provider.answer = () => ({ tokens });
  return caller.ask(route, more);
}

/** Calls as any SDK would. */
async function ask({ baseURL, apiKey }, text, route = ROUTES.chat) {
  const request = { method: 'POST', headers: bearer(apiKey), body: JSON.stringify(route.body(text)) };
  await (await fetch(`${baseURL}/chat/completions`, request)).text();
}

/** Records the address of each query that the tab sends from now on. */
function recordQueries(tab) {
  const urls = [];
  tab.page.on('request', (request) => urls.push(request.url().slice(dev.url.length)));
  return urls;
}

it('says how to begin, and then shows the cost by day and by group, live, with its choices in the address', async () => {
  const tab = await visit('');
  await link(tab, 'Spend').click();
  await tab.sees('wakeline exec --proxy', tab.card('Cost'));
  await tab.sees('There are no budgets', tab.card('Budgets'));
  await tab.isSound();

  const [big, small] = [await Caller.create(), await Caller.create()];
  await admin.agents.register(big.id, { name: 'big', version: '1', labels: { team: MARKUP } });
  await askFor(big, 9000);
  await askFor(small, 3000, ROUTES.messages);
  const total = formatUsd(big.billUsd + small.billUsd);
  await tab.sees(`Total${total}Calls2`, tab.card('Cost'));
  await tab.sees(`${big.id}${formatUsd(big.billUsd)}1`, rows(tab).first());
  const labels = await bars(tab).evaluateAll((all) => all.map((bar) => bar.ariaLabel));
  expect([labels.length, labels[0]]).toEqual([30, expect.stringMatching(/: no calls$/)]);
  expect(labels.filter((label) => label.includes('$')).join()).toMatch(/\$[\d.]+ for \d calls?$/);
  await tab.isSound();

  await tab.field('Period').selectOption('7d');
  await tab.field('Group by').selectOption('model');
  await tab.page.reload();
  await tab.sees(`claude-haiku-4-5${formatUsd(small.billUsd)}`, rows(tab));
  expect(await bars(tab).count()).toBe(7);
  expect(await tab.download('Export CSV')).toBe(spendAsCsv('model', (await admin.spend({ by: 'model' })).items));

  await tab.field('Group by').selectOption('label');
  await tab.sees('No label', rows(tab));
  await tab.isSound();
  await link(tab, `team=${MARKUP}`).click();
  await tab.sees(new RegExp(`^gpt-4o by ${big.id}[^-]*succeeded[^-]*$`), tab.page.locator('tbody'));
  expect(await tab.field('Period').inputValue()).toBe('7d');
  await link(tab, 'Clear the filters').click();
  await tab.sees(`by ${small.id}`, rows(tab));
  await tab.isSound();

  await tab.go('spend?period=constructor&by=nothing');
  await link(tab, small.id).click();
  await tab.sees(`${formatUsd(small.billUsd)} for 1 model call`, tab.card('Activity'));
  // That agent calls with a token and is not registered.
  tab.excuse(/status of 404.*\/v1\/agents\//);
});

it('notes calls with no price and cost that is unconfirmed, and shows what a budget holds', async () => {
  const tab = await visit('spend');
  await (await Caller.create()).ask(ROUTES.chat, { model: 'homemade' });
  await tab.sees('The cost leaves out 1 call whose model has no price');

  const caller = await Caller.create({ usd: 1 });
  const ending = gate();
  provider.answer = () => ({ tokens: 50, endAfter: ending.opened, breaks: true });
  const asked = caller.ask(ROUTES.chatStream).catch(ignore);
  const budget = itemOf(tab, 'Budgets', caller.id);
  await tab.sees(/\$0\.00 of \$1\.00 in all.*\$0\.\d+ more is held/, budget);
  ending.open();
  await asked;
  const [{ id, unconfirmedUsd }] = await caller.ended(1);
  const status = await until(() => admin.budgets.get(caller.id).then((sums) => sums.unconfirmedUsd > 0 && sums));
  await tab.sees(`${formatUsd(status.unconfirmedUsd)} of what is used is unconfirmed`, budget);
  await tab.sees(`may have cost up to ${formatUsd(unconfirmedUsd)} more`);
  await tab.isSound();

  await tab.go(`calls/${id}`);
  await tab.sees('The provider gave no count');
  await tab.sees(new RegExp(`CostAbout \\$.*set by the budget ${caller.id}`), tab.card('Usage'));
});

it('lets an admin set, edit and delete a budget, which needs attention once it is near or reached', async () => {
  const caller = await Caller.create();
  const fleet = await visit('', viewerToken);
  const tab = await visit('spend');
  const create = async () => {
    await link(tab, 'New budget').click();
    await tab.field('Budget id').fill('research');
    await tab.field('Limit in dollars').fill('0.1');
    await tab.page.getByRole('combobox', { name: 'Counted over' }).selectOption('total');
    await tab.field('Agent').fill(caller.id);
    await tab.button('Create').click();
  };
  await create();
  const budget = itemOf(tab, 'Budgets', 'research');
  await tab.sees(`$0.00 of $0.10 in all 0%For the agent ${caller.id}`, budget);

  await askFor(caller, 8500, ROUTES.chat, ROUTES.chat.limit(8500));
  await tab.sees(/near.*85%/, budget);
  await fleet.sees('Budget research is near its limit', fleet.card('Needs attention'));
  await link(tab, 'Edit the budget research').click();
  await tab.field('Limit in dollars').fill('');
  await tab.button('Save').click();
  await tab.sees('Give the budget a limit', tab.page.getByRole('log'));
  await tab.field('Limit in dollars').fill('0.05');
  await tab.isSound();
  await tab.button('Save').click();
  await tab.sees('reached', budget);
  await fleet.sees('Budget research has reached its limit', fleet.card('Needs attention'));
  await fleet.isSound();
  expect(await admin.budgets.get('research')).toMatchObject({ usd: 0.05, per: 'total', agent: caller.id, warnAt: 80 });

  expect((await caller.ask(ROUTES.chat)).status).toBe(402);
  await fleet.go('calls?outcome=refused');
  await link(fleet, 'gpt-4o').click();
  await fleet.sees('research', fleet.page.locator('.callout'));
  await fleet.sees('the call never went out', fleet.card('Usage'));

  await create();
  await tab.sees('There already is a budget research', tab.page.getByRole('log'));
  await tab.button('Discard').click();
  await tab.confirm();
  await tab.button('Delete the budget research').click();
  await tab.confirm();
  await budget.waitFor({ state: 'detached' });
  await create();
  await tab.sees('of $0.10', budget);
});

it('lets an admin set, edit and delete a price, and offers a viewer and an operator none of that', async () => {
  const tab = await visit('spend');
  await link(tab, 'New price').click();
  await tab.field('Price id').fill('deal');
  await tab.page.getByLabel('Model').fill('homemade*');
  await tab.field('Input').fill('1.125');
  await tab.field('Output').fill('4');
  await tab.isSound();
  await tab.button('Create').click();
  await link(tab, 'Edit the price deal').click();
  await tab.field('Cached input').fill('0');
  await tab.button('Save').click();
  const rates = '$1.125 in, $0.00 cached, $4.00 out, for a million tokens';
  await tab.sees(rates, tab.card('Prices'));
  await admin.budgets.set('everything', { usd: 500, tokens: 50_000_000, per: 'month' });
  const { call } = await (await Caller.create()).ask(ROUTES.chat, { model: 'homemade-2' });

  for (const token of [viewerToken, await tokenFor('otto', 'operator')]) {
    const other = await visit('spend', token);
    await other.sees(rates, other.card('Prices'));
    await other.sees('For every call', other.card('Budgets'));
    await other.card('Where it went').waitFor();
    expect(await other.page.locator('main :is(button, .button)').allTextContents()).toEqual(['Export CSV']);
    await other.go('budgets/everything');
    await other.sees("Your role can't set budgets");
    await other.go('prices?view=new');
    await other.sees("Your role can't set prices");
  }

  await tab.sees('For every call', tab.card('Budgets'));
  await tab.isSound();
  await tab.button('Delete the price deal').click();
  await tab.confirm();
  await tab.sees('None is set', tab.card('Prices'));
  await admin.budgets.delete('everything');
  await tab.go(`calls/${call}`);
  await tab.sees(`${rates}An admin set it as deal`, tab.card('Usage'));
});

it("shows a call's text as text, only to those who may read it, and erases it from every open page", async () => {
  const caller = await Caller.create();
  provider.answer = () => ({ text: `Secret ${MARKUP}`, cachedTokens: 8 });
  const { call } = await caller.ask(ROUTES.chat, saying(`${caller.id} **asks** ${MARKUP}`));
  const tab = await visit(`calls/${call}`);
  await tab.sees(`**asks** ${MARKUP}ReplySecret ${MARKUP}`, tab.card('Prompt and reply'));
  await tab.sees(`Cost${formatUsd(caller.billUsd)}`, tab.card('Usage'));
  await tab.sees(/\(8 cached\).*\$2\.50 in, \$1\.25 cached, \$10\.00 out/, tab.card('Usage'));
  await tab.isSound();

  const viewer = await visit(`calls/${call}`, viewerToken);
  await viewer.sees('There is no text to show', viewer.card('Prompt and reply'));
  await viewer.sees(`Cost${formatUsd(caller.billUsd)}`, viewer.card('Usage'));
  expect(await viewer.button('Erase the transcript').count()).toBe(0);

  const [{ id }] = (await admin.transcripts.list({ call })).items;
  const [{ position }] = (await admin.events({ kind: 'transcript', id })).items;
  const audit = await visit(`audit?upTo=${position}&event=${position}`);
  await audit.sees('Secret', audit.card(/^Event /));
  await tab.button('Erase the transcript').click();
  await tab.confirm();
  await tab.sees('There is no text to show', tab.card('Prompt and reply'));
  await until(async () => !(await audit.page.locator('main').textContent()).includes('Secret'));
});

it("shows an agent's orders and calls in one timeline, now and in the past", async () => {
  const caller = await Caller.create();
  await admin.agents.register(caller.id, { name: 'timed', version: '1' });
  await admin.agents.start(caller.id, { reason: MARKUP });
  const { position } = await admin.agents.transition(caller.id, { to: 'running' });
  const tab = await visit(`agents/${caller.id}`, viewerToken);
  const activity = tab.card('Activity');
  await tab.sees(/No model calls.*Was ordered to start.* by bootstrap/, activity);

  const ending = gate();
  provider.answer = () => ({ call: { name: 'search', input: {} }, endAfter: ending.opened });
  const asked = caller.ask(ROUTES.chat);
  await tab.sees('Is calling gpt-4o', activity);
  ending.open();
  await asked;
  const cost = formatUsd(caller.billUsd);
  await tab.sees(`${cost} for 1 model callCalled gpt-4o`, activity);
  const latest = activity.getByRole('listitem').first();
  await tab.sees('which asked for search', latest);
  await tab.sees(`by ${caller.id}${cost}`, latest);
  await tab.isSound();
  await latest.getByRole('link').click();
  await tab.sees('Asked forsearch', tab.card('About'));

  await tab.go(`agents/${caller.id}?at=${position}`);
  await tab.sees(/No model callsWent from starting to running/, activity);
  await tab.go(`spend?at=${position}`);
  await tab.sees('Budgets are shown only in the present');
  await rows(tab).first().waitFor();
  expect(await link(tab, caller.id).count()).toBe(0);
});

it('shows what a run has cost with its children, and its proxied steps as model calls', async () => {
  const child = workflow('child', (run) => ask(run.proxy('openai'), 'in-family', ROUTES.chatStream));
  const parent = workflow('parent', async (run) => {
    await ask(run.proxy('openai'), 'in-family');
    await run.child('helper', child, {});
  });
  const logger = { info: ignore, warn: ignore, error: ignore };
  const options = { url: dev.url, token: ADMIN_TOKEN, env: {}, graceMs: 0, logger, pool: 'family' };
  const worker = new Worker({ ...options, workflows: [parent, child] });
  defer(() => worker.stop());

  await admin.runs.start('family', { workflow: 'parent', pool: 'family' });
  const tab = await visit('runs/family');
  await until(async () => (await admin.runs.get('family')).outcome);
  await tab.sees(`Cost${formatUsd(provider.billUsd('in-family'))} for 2 model calls`, tab.card('Usage'));
  const step = itemOf(tab, 'Steps', 'model call');
  await step.locator('summary').click();
  await tab.sees(/^ ?proxy-\w+ succeeded.*HTTP 200.*"content": "Hello there"/, step);
  await tab.isSound();
  await link(tab, '2 model calls').click();
  await until(async () => (await rows(tab).count()) === 2);

  await tab.go('spend?by=run');
  await link(tab, 'family').click();
  await tab.card('Steps').getByText('helper', { exact: true }).click();
  await tab.sees('a stream that is stored compressed', tab.card('Steps'));
});

it("shows what a board's item has cost", async () => {
  await admin.agents.register('coder', { name: 'coder', version: '1' });
  const { lease } = await admin.agents.attach('coder', { ttlMs: 600_000 });
  const apiKey = await issueProxyKey(admin, { agent: 'coder', lease, board: 'app', item: '7' });
  await ask({ baseURL: `${dev.url}/proxy/openai/v1`, apiKey }, 'for-item');
  await until(async () => (await admin.spend({ board: 'app' })).items[0]?.costUsd);
  await admin.boards.create('app');
  await admin.boards.add('app', { item: '7', title: 'Priced' });

  const cost = formatUsd(provider.billUsd('for-item'));
  const tab = await visit('boards/app');
  await tab.sees(`· ${cost}`, tab.card('ready'));
  await link(tab, 'Priced').click();
  await tab.isSound();
  await link(tab, cost).click();
  await tab.sees(/^gpt-4o by coder[^-]*$/, tab.page.locator('tbody'));
  await tab.go('spend?by=item');
  await link(tab, 'app/7').click();
  await tab.sees(/^gpt-4o by coder[^-]*$/, tab.page.locator('tbody'));
});

it('lists the events of all the kinds of the ledger on the audit page', async () => {
  const tab = await visit('audit');
  for (const kind of ['account', 'budget', 'call', 'key', 'price', 'transcript']) {
    await tab.field('Kind').selectOption(kind);
    await tab.sees(new RegExp(`${kind} \\S+ \\w+`), rows(tab).first().locator('.wide'));
    expect(await tab.page.locator('tbody').textContent()).not.toMatch(/undefined|\[object/);
  }
  await tab.isSound();
});

it('reads the Spend page again at most every three seconds in a burst of calls, and other pages not at all', async () => {
  const caller = await Caller.create({ usd: 100 });
  await admin.agents.register('bystander', { name: 'bystander', version: '1' });
  await admin.budgets.set('bystander', { usd: 0, per: 'day', agent: 'bystander' });
  const [fleet, agent, spend] = [await visit(''), await visit('agents/bystander'), await visit('spend')];
  // With no timer that repeats, only an event can make a page read again.
  for (const { page } of [fleet, agent, spend]) {
    await page.addInitScript('window.setInterval = () => 0');
    await page.reload();
  }
  await fleet.sees('Budget bystander has reached its limit');
  await agent.sees('No model calls', agent.card('Activity'));
  await spend.card('Cost').waitFor();

  // The first call lets the reads that began with the pages come to their end.
  const seeCalls = (count) =>
    spend.sees(new RegExp(`^${count}$`), rows(spend).filter({ hasText: caller.id }).locator('td a'));
  await caller.ask(ROUTES.chat);
  await seeCalls(1);
  const [fleetQueries, agentQueries, spendQueries] = [fleet, agent, spend].map(recordQueries);
  const startMs = performance.now();
  for (let count = 0; count < 40; count++) await caller.ask(ROUTES.chat);
  await seeCalls(41);

  const reportReads = spendQueries.filter((url) => url.includes('by=day')).length;
  expect(reportReads).toBeGreaterThan(0);
  expect(reportReads).toBeLessThanOrEqual(1 + Math.ceil((performance.now() - startMs) / 3000));
  expect([fleetQueries, agentQueries]).toEqual([[], []]);
});
