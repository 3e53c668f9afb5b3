import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { idle, Proxy, tempDir, until } from '@testing';
import { WakelineError } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { client, dev, host, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

const operator = async (name) =>
  new Client({ url: dev.url, token: (await dev.api.grant(name, { role: 'operator' })).token });
const [busy, other] = await Promise.all([operator('busy'), operator('other')]);
const ids = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

async function send(who, id, pool, text, more) {
  await who.conversations.create(id, { pool, ...more });
  await who.conversations.send(id, { text });
}

it("answers another owner's first turn before one owner's backlog", async () => {
  for (const id of ids('backlog', 12)) await send(busy, id, 'shared', `hold ${id}`);
  await send(other, 'late', 'shared', 'hold late');
  await other.conversations.get('late');
  const { model } = await host({ pool: 'shared', maxAgents: 2 });
  await until(() => model.calls.length === 2);

  // The first poll may fill both slots before it has come to the other owner.
  model.calls[0].text('done');
  model.calls[0].finish();
  await until(() => model.calls.length === 3);
  expect(model.calls.map(({ said }) => said.at(-1))).toContain('user: hold late');
});

it("runs another owner's first run before one owner's backlog", async () => {
  const steps = [{ id: 'note', skill: 'note', input: '${{ context.run }}' }];
  await client.blueprints.publish('one', { definition: { id: 'one', goal: 'Note it', steps } });
  const start = (who, id) => who.runs.start(id, { pool: 'runners', blueprint: 'one', context: { run: id } });
  for (const id of ids('queued', 6)) await start(busy, id);
  await start(other, 'late');
  await other.runs.get('late');
  const order = [];
  await host({ pool: 'runners', maxRuns: 1, skills: { note: (id) => (order.push(id), 'noted') } });
  await until(() => order.length >= 2);
  expect(order.slice(0, 2)).toEqual(['queued-0', 'late']);
});

it('finds a turn that waits behind more than a page of turns that it cannot claim', async () => {
  const proxy = await Proxy.before(dev.url);
  const stuck = ids('stuck', 210);
  // These make each summary so long that the list has several pages.
  const capabilities = [{ name: 'wait', description: 'x'.repeat(4000) }];
  for (let first = 0; first < stuck.length; first += 30)
    await Promise.all(stuck.slice(first, first + 30).map((id) => send(busy, id, 'crowded', 'hi', { capabilities })));
  await send(busy, 'behind', 'crowded', 'hi');
  // Each of their claims is refused as that of a paused conversation is.
  proxy.refuses = (path) =>
    /stuck-\d+\/claim/.test(path) && new WakelineError('conflict', 'It is paused', { reason: 'agent_paused' });
  await host({ pool: 'crowded', url: proxy.url });
  expect((await idle(client, 'behind')).lastTurn).toMatchObject({ outcome: 'completed' });
});

it('logs a failing poll only once while it keeps failing', async () => {
  const proxy = await Proxy.before(dev.url);
  const polls = /^\/v1\/(conversations|runs)\?/;
  proxy.breaks(polls);
  const { lines } = await host({ url: proxy.url });
  await until(() => proxy.seen.filter(({ path }) => polls.test(path)).length >= 6);
  const failures = lines.filter(({ error }) => error === 'The disk is full');
  expect(failures.map(({ level, msg }) => `${level} ${msg}`).sort()).toEqual([
    'warn failed to poll for runs',
    'warn failed to poll for turns',
  ]);
});

it('removes the workspace of a conversation that was deleted while no worker ran, and no other folder', async () => {
  const workspacesDir = tempDir();
  for (const id of ['gone', 'kept']) await client.conversations.create(id, { pool: 'nobody' });
  for (const name of ['gone', 'kept', 'unrelated']) mkdirSync(join(workspacesDir, name));
  await client.conversations.delete('gone');
  await client.events({ limit: 1 });
  await host({ workspacesDir });
  await until(() => !existsSync(join(workspacesDir, 'gone')));
  expect(['kept', 'unrelated'].map((name) => existsSync(join(workspacesDir, name)))).toEqual([true, true]);
});
