import { filesWith } from '@testing/disk';
import { openLog, say, until, wakeline, writeAs } from '@testing';
import { client, dev, host, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

const { personas, feedback, projects, conversations } = client;
const settled = (api, id) => until(async () => (await api.get(id)).state !== 'writing');

/** The position of an entity's `erased` event. */
async function erasedAt(kind, id) {
  const filter = { kind, id, type: `wakeline.${kind}.erased.v1` };
  return (await until(async () => (await client.events(filter)).items[0])).position;
}

async function expectErased(kind, id, made, secret) {
  const position = await erasedAt(kind, id);
  for (const talk of made) {
    await expect(conversations.get(talk)).rejects.toMatchObject({ code: 'not_found' });
    expect(await erasedAt('conversation', talk)).toBeLessThan(position);
  }
  expect((await conversations.list({ includeArchived: true, search: secret })).items).toEqual([]);
  expect(JSON.stringify(await client.events({ limit: 1000 }))).not.toContain(secret);
  expect(filesWith(secret, dev.data)).toEqual([]);
}

it("erases a persona's writing tasks together with the persona, and keeps its chats", async () => {
  const { pool, begin } = await host();
  await personas.create('ada', { name: 'Ada', attributes: { job: 'lighthousekeeper' }, pool });
  const made = [];
  for (const hint of ['one', 'two']) {
    made.push((await personas.backstory('ada', { hint })).conversation);
    await settled(personas, 'ada');
  }
  const chat = await begin({ persona: 'ada' });
  expect(filesWith('lighthousekeeper', dev.data)).not.toEqual([]);
  await personas.delete('ada');
  await expect(conversations.get(made[0])).rejects.toMatchObject({ code: 'not_found' });
  await expectErased('persona', 'ada', made, 'lighthousekeeper');
  expect(await conversations.get(chat)).toMatchObject({ state: 'idle' });
});

it('erases the writing tasks of feedback, even one that is still waiting and one that is already deleted', async () => {
  for (const id of ['bo', 'cy']) await personas.create(id, { name: id });
  const request = { personas: ['bo', 'cy'], context: 'The unreleasedcheckout', pool: 'nobody' };
  const { conversations: first } = await feedback.request('shop', request);
  await conversations.delete(first[0]);
  await until(async () => (await feedback.get('shop')).opinions[0].error);
  const { conversations: second } = await feedback.retry('shop');
  await feedback.delete('shop');
  await expectErased('feedback', 'shop', [...first, ...second], 'unreleasedcheckout');
});

it('erases the writing tasks of a project when a crash left only its tombstone, and its last task had not begun', async () => {
  const { pool } = await host();
  await projects.create('plan', { stages: ['one', 'two'], pool });
  const { conversation } = await projects.write('plan', { stage: 'one', prompt: 'The secretmerger' });
  await settled(projects, 'plan');
  const log = await openLog(dev.natsUrl);
  const asked = { stage: 'two', prompt: 'More of the secretmerger' };
  await writeAs('project', log, 'plan', ['asked', asked], ['deleted', { owner: 'unauthenticated' }]);
  await expectErased('project', 'plan', [conversation], 'secretmerger');
  expect(await wakeline(['verify', '--nats', dev.natsUrl]).result()).toMatchObject({ code: 0 });
});

it("leaves only the names of a deleted conversation's capabilities in its agent's history", async () => {
  const { begin } = await host();
  const secret = 'confidentialclient';
  const described = (name) => ({
    name,
    description: `Works for ${secret}`,
    metadata: { client: secret },
    tools: [{ name: `${name}_tool`, description: secret, parameters: { title: secret }, permissions: [secret] }],
  });
  const id = await begin({ capabilities: [described('minutes')] });
  const can = async (capability) => (await client.agents.can(`conversation-${id}`, { capability })).can;
  await say(client, id, 'Hello');
  expect(await can('minutes')).toBe(true);
  await conversations.equip(id, { capabilities: [described('audit')] });
  await until(() => can('audit_tool'));
  await conversations.delete(id);
  await expectErased('conversation', id, [], secret);
});
