import { agentIs, say, until, wakeline } from '@testing';
import { Client, readAll } from '@wakeline/sdk';
import { client, dev, host, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

async function caller(name, role) {
  const api = await dev.api.grant(name, { role });
  return Object.assign(new Client({ url: dev.url, token: api.token }), { api });
}

const [alice, bob, viewer] = await Promise.all([
  caller('alice', 'operator'),
  caller('bob', 'operator'),
  caller('vic', 'viewer'),
]);
const forbidden = { code: 'forbidden' };

/** The ids of the agents that each list and history shows a caller, read one item a page. */
async function seenBy(who) {
  const at = (await client.events({ newestFirst: true, limit: 1 })).items[0].position;
  const read = async (kind, filter) => {
    const seen = [];
    for (let cursor; cursor !== null;) {
      const { items, next } = await who.query(kind, 'list', { ...filter, limit: 1, minPosition: at, cursor });
      expect(items.length === 1 || next === null).toBe(true);
      seen.push(...items.map((item) => item.id ?? item.event.source.split('/')[2]));
      cursor = next;
    }
    return seen;
  };
  const type = 'wakeline.agent.registered.v1';
  return Promise.all([
    read('agent', { includeRetired: true }),
    read('agent', { includeRetired: true, at }),
    read('event', { type }),
    read('event', { kind: 'agent', type, newestFirst: true }),
  ]);
}

async function expectOnlyAlices(agent) {
  await client.agents.events(agent);
  for (const verb of ['pause', 'stop', 'retire', 'attach'])
    await expect(bob.agents[verb](agent)).rejects.toMatchObject(forbidden);
  await expect(bob.agents.transition(agent, { to: 'failed' })).rejects.toMatchObject(forbidden);
  await expect(bob.agents.register(agent, { name: 'conversation', version: '1' })).rejects.toMatchObject(forbidden);
  for (const other of [bob, viewer]) {
    for (const verb of ['get', 'events', 'capabilities', 'health'])
      await expect(other.agents[verb](agent)).rejects.toMatchObject(forbidden);
    await expect(other.agents.get(agent, { at: new Date().toISOString() })).rejects.toMatchObject(forbidden);
    expect((await other.api.stream(`/v1/agents/${agent}/events`)).status).toBe(403);
    expect((await other.events({ id: agent })).items).toEqual([]);
    for (const seen of await seenBy(other)) expect(seen).not.toContain(agent);
  }
  for (const who of [alice, client]) for (const seen of await seenBy(who)) expect(seen).toContain(agent);
}

it.each([
  ['an ordinary id', 'diary'],
  ['the longest id', 'x'.repeat(128)],
])("shows the agent of a conversation with %s only to the conversation's owner", async (_, id) => {
  const { pool } = await host();
  const streams = await Promise.all([alice, viewer].map(({ api }) => api.stream('/v1/events?kind=agent')));
  await alice.conversations.create(id, { pool });
  await say(alice, id, 'hi');
  const { agent } = await alice.conversations.get(id);
  await until(async () => (await alice.agents.get(agent)).state === 'running');

  await expectOnlyAlices(agent);
  const why = wakeline(['why', 'agent', agent], { WAKELINE_URL: dev.url, WAKELINE_TOKEN: bob.api.token });
  expect([await why.exited, why.stdout]).toEqual([1, '']);

  const marker = `public-${id.length}`;
  await dev.api.create(marker);
  await until(() => streams.every(({ text }) => text.includes(marker)));
  expect(streams.map(({ text }) => text.includes(agent))).toEqual([true, false]);

  await alice.agents.pause(agent);
  await until(async () => (await alice.agents.get(agent)).state === 'paused');
});

it("shows a conversation's agent only to the owner even if its stored registration names no owner", async () => {
  // Registered before its conversation exists, the event has the shape that the first release stored.
  const profile = { name: 'conversation', version: '1', labels: { conversation: 'old' } };
  const { event } = await client.agents.register('conversation-old', profile);
  expect(event.data).not.toHaveProperty('owner');
  await alice.conversations.create('old', { pool: 'nobody' });
  await expectOnlyAlices('conversation-old');
});

it('tells an owner which events caused the present state of its conversation', async () => {
  await alice.conversations.create('asked', { pool: 'nobody' });
  await alice.conversations.send('asked', { text: 'hi' });
  await alice.conversations.events('asked');
  const why = wakeline(['why', 'conversation', 'asked'], { WAKELINE_URL: dev.url, WAKELINE_TOKEN: alice.api.token });
  expect(await why.result()).toMatchObject({ code: 0, stdout: expect.stringContaining('asked is waiting') });
});

it("lets nobody but a worker register a conversation's agent", async () => {
  await alice.conversations.create('wanted', { pool: 'nobody' });
  const reserved = { code: 'forbidden', reason: 'id_reserved' };
  await expect(bob.agents.register('conversation-wanted', { name: 'mine', version: '1' })).rejects.toMatchObject(
    reserved,
  );
  const disguised = { name: 'conversation', version: '1', labels: { conversation: 'later' } };
  await expect(bob.agents.register('conversation-later', disguised)).rejects.toMatchObject(reserved);
});

it("keeps an agent that had a conversation agent's id first visible to everyone, and gives it no control over the conversation", async () => {
  const { pool } = await host();
  const id = 'conversation-helper';
  await bob.agents.register(id, { name: 'conversation', version: '1' });
  const { lease } = await bob.agents.attach(id, { ttlMs: 3_600_000 });
  for (const to of ['starting', 'running', 'paused']) await bob.agents.transition(id, { to, lease });

  await alice.conversations.create('helper', { pool });
  expect((await say(alice, 'helper', 'hi')).text).toBe('re: hi');
  const { agent } = await alice.conversations.get('helper');
  await until(() => alice.agents.get(agent));
  await expect(bob.agents.get(agent)).rejects.toMatchObject(forbidden);
  expect(await agentIs(viewer, 'helper', 'paused')).toMatchObject({ labels: {}, lease: { id: lease } });
  expect((await readAll(viewer, 'agent', 'list', {})).items.map((one) => one.id)).toContain(id);
});
