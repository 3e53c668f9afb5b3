import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { say, tempDir, until, wakeline } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';
import { check, client, dev, host, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

const { personas, feedback, projects } = client;
const PNG = 'iVBORw0KGgo=';
const cli = (...args) => wakeline([...args, '--url', dev.url]).result();
const settled = (api, id) => until(() => api.get(id).then((found) => found.state !== 'writing' && found));

describe('a persona', () => {
  it('gets a backstory, streamed, and answers a chat as it is now', async () => {
    const { pool, model, begin } = await host();
    await cli('persona', 'create', 'ada', '--name', 'Ada', '--attribute', 'age=36', '--pool', pool);
    model.script = (last, call) => (last.includes('backstory') ? (call.text('She counts '), 'sheep.') : undefined);
    expect(await cli('persona', 'backstory', 'ada')).toMatchObject({ code: 0, stdout: 'She counts sheep.\n' });
    expect(await personas.get('ada')).toMatchObject({ state: 'idle', backstory: 'She counts sheep.' });
    expect(model.calls[0].said[0]).toMatch('- Name: Ada\n- age: 36');

    const id = await begin({ persona: 'ada' });
    await personas.change('ada', { attributes: { age: '37' } });
    await say(client, id, 'Who are you?', { system: 'Be brief.' });
    expect(model.calls[1].said[0]).toMatch(/^system: You are.*- age: 37\n\nShe counts sheep.\n\nBe brief.$/s);
    expect((await client.conversations.list({ pool })).items).toMatchObject([{ id }]);
    await personas.delete('ada');
    expect((await say(client, id, 'Hello?')).text).toBe('Its persona, ada, was deleted');
    await until(async () =>
      (await client.events({ kind: 'persona', id: 'ada' })).items.at(-1)?.event.type.includes('erased'),
    );
    expect(JSON.stringify([await client.events({ kind: 'persona' }), await personas.list()])).not.toMatch('sheep');
    await expect(personas.create('ada', { name: 'Ada' })).rejects.toMatchObject({ reason: 'deleted' });
  });

  it('is for its owner alone', async () => {
    await personas.create('mine', { name: 'Mine' });
    const other = new Client({
      url: dev.url,
      token: (await client.tokens.create('other', { role: 'operator' })).token,
    });
    const tries = await Promise.allSettled([
      other.personas.get('mine'),
      other.personas.change('mine', { name: 'Theirs' }),
      other.conversations.create('borrowed', { persona: 'mine' }),
      other.feedback.request('borrowed', { personas: ['mine'], context: 'This' }),
    ]);
    expect([tries.map(({ reason }) => reason.status), (await other.personas.list()).items]).toEqual([
      [403, 403, 404, 404],
      [],
    ]);
  });
});

describe('feedback', () => {
  const asked = { personas: ['bo', 'cy'], context: 'The new checkout', pageUrl: 'https://example.com/pay' };
  beforeAll(async () => {
    for (const name of ['Bo', 'Cy']) await personas.create(name.toLowerCase(), { name });
  });

  it('asks each persona separately, with a screenshot of any size, and invents no rating', async () => {
    const { pool, model } = await host();
    model.script = (_, { said }) =>
      said[0].includes('Bo') ? 'Sure:\n```json\n{"rating": 7, "comment": "Quick"}\n```' : 'I would rather not';
    await feedback.request('alone', { ...asked, pool, screenshot: `iVBORw0KGg${'A'.repeat(2 ** 20)}` });
    expect(await settled(feedback, 'alone')).toMatchObject({
      ...{ state: 'done', rating: 7, summary: null, hasScreenshot: true },
      opinions: [
        { name: 'Bo', rating: 7, comment: 'Quick' },
        { name: 'Cy', rating: null, comment: 'I would rather not' },
      ],
    });
    expect(model.calls[0].responseFormat.schema.required).toEqual(['rating', 'comment']);
    expect(model.calls.map(({ said }) => said[1])).toEqual(
      Array(2).fill(expect.stringMatching(/\[image\]\|The new checkout.*example.com\/pay/s)),
    );
    expect(
      (await feedback.request('alone', { ...asked, pool, screenshot: `iVBORw0KGg${'A'.repeat(2 ** 20)}` })).event,
    ).toBeNull();
  });

  it('asks a group in one call, summarises, and keeps the history', async () => {
    const { pool, model } = await host();
    const opinions = [
      { persona: 'Cy', rating: '4/10', comment: 'Slow' },
      { persona: 'bo', rating: 9, comment: 'Fine' },
    ];
    model.script = () => JSON.stringify({ opinions, summary: 'They differ.' });
    const { stdout } = await cli(
      'feedback',
      'request',
      'group',
      '--persona',
      'bo',
      '--persona',
      'cy',
      '--context',
      'It',
      '--group',
      '--pool',
      pool,
    );
    expect([stdout, model.calls.length]).toEqual([
      expect.stringMatching(/Bo +9 +Fine\nCy +4 +Slow\n\nThey differ./),
      1,
    ]);
    expect((await feedback.list()).items).toMatchObject([{ id: 'group', rating: 6.5 }, { id: 'alone' }]);
  });

  it.each([false, true])('asks again for only what failed, with group %s', async (group) => {
    const { pool, model } = await host();
    const id = `again-${group}`;
    const opinions = ['Bo', 'Cy'].map((persona) => ({ persona, rating: 5, comment: 'Fair' }));
    const answer = () => JSON.stringify(group ? { opinions, summary: 'Alike.' } : opinions[0]);
    model.script = (_, { said }) => {
      if (said.join().includes('Cy')) throw new Error('No');
      return answer();
    };
    await feedback.request(id, { ...asked, pool, group });
    expect((await settled(feedback, id)).state).toBe('failed');
    const before = model.calls.length;
    model.script = answer;
    expect(await cli('feedback', 'retry', id)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Bo +5.*\nCy +5/),
    });
    expect([model.calls.length - before, model.calls.at(-1).said.join()]).toEqual([
      1,
      expect.stringContaining('checkout'),
    ]);
    expect((await feedback.retry(id)).event).toBeNull();
  });

  it('refuses a screenshot that is not an image, and a model that takes no images, before any call', async () => {
    const { pool, model } = await host();
    for (const screenshot of ['https://example.com/a.png', 'A'.repeat(2 ** 20)])
      await expect(feedback.request('bad', { ...asked, screenshot })).rejects.toThrow('screenshot must be a PNG');
    expect((await cli('settings', 'change', pool, '--takes-images', 'false')).code).toBe(0);
    await expect(feedback.request('blind', { ...asked, pool, screenshot: PNG })).rejects.toMatchObject({
      reason: 'no_images',
    });
    // Only the worker knows that it has fallen back on the echo model.
    await feedback.request('echoed', { ...asked, screenshot: PNG });
    expect(await settled(feedback, 'echoed')).toMatchObject({
      state: 'failed',
      opinions: Array(2).fill({ comment: null, error: expect.stringMatching('echo takes no images') }),
    });
    expect(model.calls).toEqual([]);
  });
});

it('stores and shows any text that it accepts, in the views of personas, feedback, projects, boards, memories and blueprints', async () => {
  const { boards, memories, blueprints } = client;
  await boards.create('awkward');
  let runs = 0;
  await check(
    fc.asyncProperty(awkwardText(256), async (text) => {
      const [id, pool] = [`awkward-${++runs}`, 'nobody'];
      await personas.create(id, { name: text, attributes: { [text]: text }, backstory: text, pool });
      await feedback.request(id, { personas: [id], context: text, pageUrl: text, pool });
      await projects.create(id, { title: text, stages: [text], pool });
      await projects.save(id, { stage: text, content: text });
      await memories.remember(id, { agent: 'awkward', text });
      await blueprints.publish(id, { definition: { id, goal: text, steps: [{ id: 'a', skill: 'a', input: text }] } });
      await boards.add('awkward', { item: id, title: text, body: text });
      await boards.pop('awkward', { agent: id, item: id });
      await boards.release('awkward', { agent: id, failure: text });
      expect(await personas.get(id)).toMatchObject({ name: text, backstory: text });
      expect(await feedback.get(id)).toMatchObject({ pageUrl: text, opinions: [{ name: text }] });
      expect(await projects.get(id)).toMatchObject({ title: text, stages: [{ stage: text, state: 'draft' }] });
      expect([(await memories.get(id)).text, (await blueprints.get(id)).goal]).toEqual([text, text]);
      expect((await boards.items('awkward', { item: id })).items).toMatchObject([
        { title: text, body: text, failure: text },
      ]);
    }),
    15,
  );
});

describe('a project', () => {
  it('has its stages written from the earlier ones, saved, edited and completed, and keeps its log', async () => {
    const { pool, model } = await host();
    await cli('project', 'create', 'shop', '--stage', 'idea', '--stage', 'plan', '--stage', 'launch', '--pool', pool);
    const file = join(tempDir(), 'idea.md');
    writeFileSync(file, '\ufeffSell hats', 'utf16le');
    await cli('project', 'save', 'shop', '--stage', 'idea', '--file', file, '--completed');
    await projects.save('shop', { stage: 'launch', content: 'Later' });
    model.script = () => 'Buy felt';
    expect(await cli('project', 'write', 'shop', '--stage', 'plan', '--prompt', 'Be cheap')).toMatchObject({
      code: 0,
      stdout: 'Buy felt\n',
    });
    expect(model.calls[0].said[1]).toBe('user: <file path="idea">\nSell hats\n</file>|Be cheap');
    expect((await cli('project', 'stage', 'shop', '--stage', 'plan')).stdout).toBe('Buy felt');
    await expect(projects.write('shop', { stage: 'idea' })).rejects.toMatchObject({ reason: 'completed' });
    await expect(projects.complete('shop', { stage: 'party' })).rejects.toThrow('it has idea, plan, launch');
    await projects.complete('shop', { stage: 'plan' });
    expect((await projects.complete('shop', { stage: 'launch' })).entity).toMatchObject({
      state: 'completed',
      next: null,
    });
    expect((await projects.events('shop')).items.map(({ event }) => event.type.split('.')[2]).join(' ')).toBe(
      'created saved saved asked written saved saved',
    );
  });

  it("keeps a person's edit over a writing task that began earlier, and keeps its content when a writing task fails", async () => {
    const { pool, model } = await host();
    await projects.create('race', { stages: ['one'], pool });
    const { conversation } = await projects.write('race', { stage: 'one', prompt: 'hold' });
    const call = await model.asked('hold');
    call.text('Theirs');
    await expect(projects.write('race', { stage: 'one' })).rejects.toMatchObject({ reason: 'busy' });
    await projects.save('race', { stage: 'one', content: 'Mine' });
    await until(() => call.abortSignal.aborted);
    await until(async () => (await client.conversations.get(conversation)).archived);
    await projects.write('race', { stage: 'one', prompt: 'hold on' });
    expect((await projects.save('race', { stage: 'one', content: 'Mine' })).event).not.toBeNull();
    model.script = () => '';
    expect(await cli('project', 'write', 'race', '--stage', 'one')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching('gave no text'),
    });
    expect(await projects.stage('race', { stage: 'one' })).toMatchObject({ state: 'draft', content: 'Mine' });
  });

  it('is written once there is a worker, and no longer waits if its conversation is deleted', async () => {
    await projects.create('late', { stages: ['one', 'two'], pool: 'late' });
    await projects.write('late', { stage: 'one' });
    await client.conversations.delete((await projects.write('late', { stage: 'two' })).conversation);
    await host({ pool: 'late' });
    expect((await settled(projects, 'late')).stages).toMatchObject([
      { state: 'draft' },
      { state: 'empty', error: expect.stringMatching('was deleted') },
    ]);
    expect(await wakeline(['verify', '--nats', dev.natsUrl]).result()).toMatchObject({ code: 0 });
  });
});
