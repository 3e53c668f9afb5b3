import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { idle, say, until } from '@testing';
import { calling, client, commanded, dev, host, inState, stopWorkers } from '../worker/hosting.js';
import { leave, Visit } from './visit.js';

afterEach(leave);
afterEach(stopWorkers);

const visit = (path) => Visit.begin(dev.url, path);
const box = (tab, name) => tab.page.getByRole('textbox', { name });
/** Chromium reports each refused request in its console. */
const expectRefusal = (tab, verb) => expect(tab.faults.splice(0)).toEqual([expect.stringMatching(`/${verb}$`)]);

it("shows a tool call's input by argument, and approves only one call on a double click", async () => {
  const hosted = await commanded();
  const id = await hosted.begin({ permissions: ['write'], title: 'Notes' });
  const write = (path) => ['write_file', { path, content: 'She said "yes"\nand left' }];
  await client.conversations.send(id, { text: calling(write('first.txt'), write('second.txt')) });
  await inState(id, 'asking');
  const tab = await visit(`conversations/${id}`);
  const questions = tab.page.locator('.callout', { hasText: 'asks to call' });
  await tab.sees('pathfirst.txtcontentShe said "yes" and left', questions);
  await tab.isSound();

  // The second click lands once the next call's button has moved under the pointer.
  const { x, y } = await tab.button('Approve').first().boundingBox();
  await tab.page.mouse.click(x + 9, y + 9);
  await until(async () => (await questions.count()) === 1);
  expect(await tab.button('Approve').boundingBox()).toMatchObject({ x, y });
  await tab.page.mouse.down({ clickCount: 2 });
  await tab.page.mouse.up({ clickCount: 2 });
  await tab.button('Reject').click();
  await tab.confirm('One is enough');
  await tab.sees('A person rejected this call: One is enough');
  await idle(client, id);
  const exists = (name) => existsSync(join(hosted.workspacesDir, id, name));
  expect([exists('first.txt'), exists('second.txt')]).toEqual([true, false]);
});

it('keeps an unsent message through Back and a reload, until it is sent or its chat is erased', async () => {
  const id = await (await host()).begin({ title: 'Unsent' });
  const tab = await visit('conversations');
  await box(tab, 'First message').fill('Half a thought');
  await tab.page.getByRole('link', { name: 'Unsent' }).click();
  await tab.field('Message').fill('Dear model');
  await tab.page.goBack();
  expect(await box(tab, 'First message').inputValue()).toBe('Half a thought');
  await tab.page.goForward();
  await tab.page.reload();
  expect(await tab.field('Message').inputValue()).toBe('Dear model');
  await tab.button('Send').click();
  await tab.sees('re: Dear model');
  expect(await tab.field('Message').inputValue()).toBe('');

  await tab.field('Message').fill('A secret');
  await tab.button('Delete').click();
  await tab.confirm();
  await until(async () => !(await tab.page.evaluate('JSON.stringify(sessionStorage)')).includes(id));
});

it('drops the unsent message of a chat that was erased while the tab was elsewhere, and keeps the others', async () => {
  const tab = await visit('conversations');
  for (const id of ['kept', 'erased']) {
    await client.conversations.create(id, { title: `The ${id} chat` });
    await tab.go(`conversations/${id}`);
    await tab.sees(`The ${id} chat`, tab.card('Conversation'));
    await tab.field('Message').fill(`Words for ${id}`);
  }
  await tab.page.goto('about:blank');
  await client.conversations.delete('erased');
  await tab.go('conversations/kept');
  await until(async () => !(await tab.page.evaluate('JSON.stringify(sessionStorage)')).includes('Words for erased'));
  expect(await tab.field('Message').inputValue()).toBe('Words for kept');
  tab.excuse(/status of 404/);
});

it('leaves no empty chat after a refused first message, and sends the message once the form is fixed', async () => {
  const [spent, other] = [await host(), await host()];
  await say(client, await spent.begin(), 'Use some tokens');
  await client.settings.change(spent.pool, { ownerTokensPerDay: 1 });
  const tab = await visit('conversations');
  await box(tab, 'First message').fill('May I?');
  await tab.field('Pool of workers').fill(spent.pool);
  await tab.button('Send').click();
  await tab.sees('tokens', tab.page.getByRole('log'));
  expectRefusal(tab, 'send');
  await until(async () => (await client.conversations.list({ pool: spent.pool })).items.length === 1);
  await tab.field('Pool of workers').fill(other.pool);
  await tab.button('Send').click();
  await tab.sees('re: May I?');
});

it('notices a mistyped pool, in the form and in a chat that waits', async () => {
  const tab = await visit('conversations');
  await box(tab, 'First message').fill('Anyone?');
  await tab.field('Pool of workers').fill('defualt');
  await tab.sees('No worker is running in the pool defualt');
  await tab.isSound();
  await tab.button('Send').click();
  await tab.sees('No worker is running in the pool defualt', tab.card('Conversation'));
  await host({ pool: 'defualt' });
  await tab.sees('re: Anyone?');
  await until(async () => !(await tab.card('Conversation').innerText()).includes('No worker'));
});

it("marks a truncated reply, and shows its reasoning and what the model didn't read", async () => {
  const { conversations } = client;
  const pool = 'played';
  await conversations.create('cut', { pool });
  const reply = async (finish) => {
    await conversations.send('cut', { text: 'Go on' });
    const { grant } = await conversations.claim('cut', {
      worker: 'w',
      pool,
      agent: 'conversation-cut',
      ttlMs: 600_000,
    });
    await conversations.finish('cut', { lease: grant.lease, outcome: 'completed', ...finish });
  };
  await reply({ text: 'All of it', finishReason: 'stop' });
  await reply({ text: 'Some of', finishReason: 'content-filter' });
  const parts = [{ type: 'reasoning', text: 'Begin with the castle' }];
  const providerData = JSON.stringify({ provider: 'anthropic', model: 'm', parts });
  const warning = 'The server read only 4096 tokens';
  await reply({ text: 'Once upon a', finishReason: 'length', providerData, warning, trimmed: 2 });
  const tab = await visit('conversations/cut');
  const replies = tab.page.locator('.message.model');
  await tab.page.getByText('Reasoning').click();
  expect(await replies.allTextContents()).toEqual([
    expect.not.stringContaining('cut'),
    expect.stringMatching(/cut off.*Some of.*content filter/),
    expect.stringMatching(/cut off.*Begin with the castle.*Once upon a.*limit of tokens/),
  ]);
  await tab.sees(/did not see 2 earlier messages.*The server read only 4096 tokens/);
  await tab.isSound();
});

it('says when archived conversations match a search', async () => {
  await client.conversations.create('old', { title: 'Walrus facts' });
  await client.conversations.archive('old');
  const tab = await visit('conversations?q=walrus');
  await tab.page.getByRole('link', { name: '1 archived conversation matches' }).click();
  await tab.sees('Walrus facts', tab.card('All conversations'));
});

it("shows a persona's name on its messages, and Wakeline's on those that Wakeline wrote", async () => {
  const hosted = await host();
  await client.personas.create('p-17', { name: 'Ada Byron', pool: hosted.pool });
  const id = await hosted.begin({ persona: 'p-17' });
  await say(client, id, 'Hello');
  const tab = await visit(`conversations/${id}`);
  await tab.sees(/^User .*Hello.*Ada Byron .*re: Hello/, tab.page.getByRole('group', { name: 'Messages' }));
  await tab.go(`conversations/${(await client.personas.backstory('p-17')).conversation}`);
  await tab.sees(/for the persona Ada Byron.*Wakeline .*Write a believable/, tab.card('Conversation'));
  expect(await tab.card('Conversation').innerText()).not.toMatch(/courier|unauthenticated|p-17/);
  await tab.isSound();
});

it('asks before a model replaces a backstory, and keeps one that is being typed', async () => {
  const { pool, model } = await host();
  model.script = () => 'Counts sheep';
  await client.personas.create('bo', { name: 'Bo', backstory: 'Grew up by the sea', pool });
  const tab = await visit('personas/bo');
  await box(tab, 'Backstory').fill('Grew up in the hills');
  await tab.page.getByRole('button', { name: /its backstory/ }).click();
  await tab.sees('in place of the present one?', tab.page.getByRole('dialog'));
  expect(model.calls).toEqual([]);
  await tab.confirm('With animals');
  await tab.sees(/The backstory was changed elsewhere.*Counts sheep/);
  expect(model.calls[0].said.at(-1)).toContain('With animals');
  expect(await box(tab, 'Backstory').inputValue()).toBe('Grew up in the hills');
  await tab.isSound();
  await tab.button('Keep mine').click();
  await tab.button('Save').click();
  await until(async () => (await client.personas.get('bo')).backstory === 'Grew up in the hills');
  const outdated = client.personas.change('bo', { backstory: 'Late', ifRevision: 1 });
  await expect(outdated).rejects.toMatchObject({ reason: 'changed' });
});

it("keeps the edit of a project's stage on leaving the stage, and shows a conflict in a second tab", async () => {
  await client.projects.create('shop', { title: 'Shop', stages: ['Idea', 'Plan'] });
  const saved = async () => (await client.projects.stage('shop', { stage: 'Idea' })).content;
  const [first, second] = [await visit('projects/shop'), await visit('projects/shop')];
  for (const [tab, text] of [
    [first, 'Sell hats'],
    [second, 'Sell shoes'],
  ]) {
    await tab.button('Edit').click();
    await tab.field('Content').fill(text);
  }
  await first.page.getByRole('link', { name: 'Plan' }).click();
  await first.page.getByRole('form', { name: 'Write Plan' }).waitFor();
  await first.page.getByRole('link', { name: /Idea.*unsaved edit/ }).click();
  expect(await first.field('Content').inputValue()).toBe('Sell hats');

  // The second tab's save is under way when the first tab's arrives.
  let held;
  await second.page.route('**/save', (route) => void (held = route), { times: 1 });
  await second.button('Save').click();
  await until(() => held);
  await first.button('Save').click();
  await until(async () => (await saved()) === 'Sell hats');
  await held.continue();
  await second.sees('nothing was saved');
  expectRefusal(second, 'save');
  await second.sees(/The content was changed elsewhere.*Sell hats/);
  await second.button('Save').click();
  await second.sees('First choose which version');
  expect([await saved(), await second.field('Content').inputValue()]).toEqual(['Sell hats', 'Sell shoes']);
  await second.isSound();
  await second.button('Keep mine').click();
  await second.button('Save').click();
  await until(async () => (await saved()) === 'Sell shoes');
});

it("offers an admin only the admin's own personas", async () => {
  const alice = await dev.api.grant('alice', { role: 'operator' });
  await alice.send('POST', '/v1/personas/hers/create', JSON.stringify({ name: 'Her persona' }));
  await client.personas.create('mine', { name: 'My persona' });
  const tab = await visit('feedback');
  await tab.field('My persona').waitFor();
  expect(await tab.field('Her persona').count()).toBe(0);
  await tab.go('personas/hers');
  await tab.sees('Only its owner, alice, can chat with it');
  expect(await tab.button('Chat').count()).toBe(0);
});

describe('tokens', () => {
  const row = (tab, id) => tab.card('Tokens').getByRole('listitem').filter({ hasText: id });

  it('are created with an owner or an agent, and revoked with a reason', async () => {
    const owner = 'maria.fernandez-oliveira@engineering.example.com';
    const tab = await visit('settings');
    await tab.field('Token id').fill('maria-laptop-replacement-2027');
    await tab.field('Owner').fill(owner);
    await tab.button('Make a token').click();
    const token = await tab.card('Tokens').locator('pre').innerText();
    expect((await dev.api.as(token).get('/v1/caller')).body).toMatchObject({ name: owner });
    await tab.field('Token id').fill('robot');
    await tab.page.getByRole('combobox', { name: 'Role' }).selectOption('agent');
    await tab.field('The agent that it acts as').fill('indexer');
    await tab.button('Make a token').click();
    await tab.sees('agent indexer', row(tab, 'robot'));
    expect(await tab.card('Tokens').locator('pre').count()).toBe(2);
    await tab.isSound();

    const revoke = tab.button('Revoke maria-laptop-replacement-2027');
    const [card, button] = [await tab.card('Tokens').boundingBox(), await revoke.boundingBox()];
    expect(button.x + button.width).toBeLessThan(card.x + card.width);
    await revoke.click();
    await tab.confirm('It was lost');
    const revocation = await until(async () => (await client.tokens.events('maria-laptop-replacement-2027')).items[1]);
    expect(revocation.event.data).toEqual({ reason: 'It was lost' });
  });

  it('show as expired when their time comes, with no reload', async () => {
    await client.tokens.create('brief', { role: 'viewer', expiresIn: '1h' });
    const tab = await visit('settings');
    await tab.sees('active', row(tab, 'brief'));
    await tab.page.clock.setFixedTime(Date.now() + 2 * 3_600_000);
    await tab.sees(/^brief expired/, row(tab, 'brief'));
    expect(await tab.button('Revoke brief').count()).toBe(0);
  });
});
