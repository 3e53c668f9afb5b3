import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ProviderServer, query, until, wakeline } from '@testing';
import { callsOf, client, database, dev, host, reaches, stepsOf, stopWorkers, traceOf } from './hosting.js';

afterEach(stopWorkers);

const provider = await ProviderServer.start('openai-compatible');
const env = { ...provider.env, WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm' };
const promptOf = ({ messages }) => messages.at(-1).text;
const recalledBy = async (id) => JSON.parse((await client.runFiles(id))['long_term_memory.json']).recalled;

function replies(...texts) {
  provider.requests.length = 0;
  provider.answer = (_, reply) => {
    const text = texts.length > 1 ? texts.shift() : texts[0];
    reply.text(typeof text === 'string' ? text : JSON.stringify(text));
    reply.finish();
  };
}

it('has a model choose among the skills, fix its plan, and judge the result', async () => {
  const step = (id, skill, more) => ({ id, skill, reason: `because of ${id}`, ...more });
  const steps = [step('look', 'fetch'), step('send', 'mail', { input: '${{ steps.look.output }}', approval: false })];
  replies({ steps: [step('x', 'shell')] }, `Here it is:\n\`\`\`json\n${JSON.stringify({ steps })}\n\`\`\``, {
    goalMet: false,
    summary: 'It went to nobody.',
    lessons: ['Name the recipient'],
  });
  const skills = {
    fetch: { run: () => 'news', description: 'Gets the news' },
    mail: (text) => `sent ${text}`,
    shell: () => 'no',
  };
  const id = await host({ env, skills }).start({
    skills: { fetch: {}, mail: { approval: true } },
    reflect: { by: 'model' },
  });
  expect((await reaches(id, 'waiting')).question.message).toBe('May it run mail with "news"?');
  await client.runs.approve(id);
  expect(await reaches(id, 'ended')).toMatchObject({
    error: { reason: 'goal_not_met', message: 'It went to nobody.' },
    usage: { tokens: 54 },
  });
  expect(provider.requests.map(promptOf)).toEqual(
    [/Gets the news/, /skill must be one of fetch, mail/, /sent news/].map(expect.stringMatching),
  );
  const schemas = provider.requests.map(({ body }) => body.response_format.json_schema.schema.required[0]);
  expect(schemas).toEqual(['steps', 'steps', 'goalMet']);
  expect((await client.runs.decisions(id)).items).toMatchObject([
    { by: 'model', reason: 'because of look' },
    { skill: 'mail' },
  ]);
  expect((await callsOf(id)).map(({ phase }) => phase)).toEqual(['planning', 'planning', 'reflecting']);
  expect((await client.memories.list({ run: id, search: 'recipients' })).items).toMatchObject([
    { text: 'Name the recipient' },
  ]);
});

it("calls the model with the pool's reasoning effort and the budget as its limit, and warns of a truncated prompt", async () => {
  replies('<think>Is it "no"?</think>yes');
  const { run, pool } = host({ env });
  await client.settings.change(pool, { reasoningEffort: 'low' });
  const skills = { a: { prompt: 'The boat left the harbour at dawn. '.repeat(500) } };
  const { id } = await run({ ...stepsOf('a'), skills, budget: { tokens: 20_000 } });
  expect(provider.requests).toMatchObject([{ effort: 'low', maxOutputTokens: 15_000 }]);
  expect((await callsOf(id))[0].response).toBe('yes');
  expect(JSON.stringify((await client.runs.events(id)).items)).toContain('read only 11 tokens');
});

it('fails in planning when the model gives no plan, and never calls unjudged work a success', async () => {
  replies('I would rather not');
  const { run } = host({ env, skills: { a: () => 1 } });
  expect((await run({ skills: { a: {} } })).error).toMatchObject({ phase: 'planning', reason: 'model_failed' });
  expect(provider.requests).toHaveLength(3);
  expect((await run({ ...stepsOf('a'), reflect: { by: 'model' } })).error.message).toMatch('No model judged it');
});

it("parses a prompt step's JSON from the answer alone, and fails an answer that could mean two values", async () => {
  const { run } = host({ env });
  const definition = { ...stepsOf('pick'), skills: { pick: { prompt: 'Pick one', output: 'json' } } };
  replies('<think>Perhaps {"pick": "wrong"}</think>As [1] says: {"pick": "right"}');
  expect((await traceOf((await run(definition)).id))[0].output).toBe('{"pick":"right"}');
  expect(provider.requests[0].body.response_format.type).toBe('json_schema');
  replies('Either {"pick": "one"} or ["another"]');
  expect((await run(definition)).error.message).toMatch('2 JSON values');
});

it.each([
  ['length', 'limit of tokens'],
  ['content-filter', 'content filter'],
])('fails an attempt whose reply ends with %s, and keeps the fragment in its trace', async (reason, why) => {
  provider.answer = (_, reply) => (reply.text('The first half'), reply.finish({ reason }));
  const { id, error } = await host({ env }).run({ ...stepsOf('write'), skills: { write: { prompt: 'Write' } } });
  expect(error).toMatchObject({ reason: 'model_failed', message: expect.stringContaining(why) });
  expect(await traceOf(id)).toMatchObject([{ status: 'failed', output: 'The first half' }]);
});

it('runs prompts and the calls of a skill, within the budget of tokens', async () => {
  provider.answer = (request, reply) => (
    reply.text(`re: ${promptOf(request)}`),
    reply.finish({ inputTokens: 300, outputTokens: 200 })
  );
  const { run } = host({ env, skills: { own: (_, { ask }) => ask('Why?') } });
  const steps = [
    { id: 'a', skill: 'own' },
    ...['b', 'c'].map((id) => ({ id, skill: 'sum', input: '${{ steps.a.output }}', retries: 3 })),
  ];
  const { id, error, usage } = await run({ steps, skills: { sum: { prompt: 'Sum up:' } }, budget: { tokens: 1000 } });
  expect((await traceOf(id)).map(({ output }) => output)).toEqual(['re: Why?', 're: Sum up:\n\nre: Why?', undefined]);
  expect([error.reason, error.step, usage.tokens]).toEqual(['budget_spent', 'c', 1000]);
  expect(provider.requests.at(-1).maxOutputTokens).toBeLessThan(500);
});

it("repeats a model's plan without asking for it again", async () => {
  replies({ steps: ['a', 'b'].map((id) => ({ id, skill: id, reason: id })) });
  let tries = 0;
  const failed = await host({
    env,
    skills: { a: () => 1, b: () => (++tries > 1 ? 2 : Promise.reject(new Error('no'))) },
  }).run({ skills: { a: {}, b: {} } });
  await client.runs.start('replanned', { from: failed.id });
  expect([(await reaches('replanned', 'ended')).outcome, provider.requests.length]).toEqual(['succeeded', 1]);
  expect((await traceOf('replanned')).map(({ status }) => status)).toEqual(['reused', 'succeeded']);
});

it("recalls the agent's own memories that are relevant to the goal: by their words, and by embeddings once a model is set", async () => {
  provider.embeds = (text) => [/car|vehicle/.test(text) ? 1 : 0, /soup/.test(text) ? 1 : 0, 0.1];
  const { run, pool: agent } = host({ env, skills: { a: () => 1 } });
  const texts = async (goal) =>
    (await recalledBy((await run({ ...stepsOf('a'), goal })).id))
      .map(({ text }) => text)
      .filter((text) => !text.startsWith('Goal'));
  await client.memories.remember('theirs', { agent: 'other', text: 'Washing takes an hour' });
  await client.memories.remember('old', { agent, key: 'k', text: 'Washing takes a day' });
  await client.memories.remember('recent', { agent, key: 'k', text: 'Washing takes a minute' });
  await client.memories.remember('unrelated', { agent, text: 'The tide is out' });
  expect(await texts('Wash the dog')).toEqual(['Washing takes a minute']);

  await client.settings.change(agent, { embeddingModel: 'e' });
  const { id } = await run({ ...stepsOf('a'), remember: { parked: 'A car is in bay 4', lunch: 'There is soup' } });
  expect((await callsOf(id)).map(({ purpose }) => purpose)).toEqual(Array(4).fill('embed'));
  expect(await texts('Find my vehicle')).toEqual(['A car is in bay 4']);
  provider.embeds = undefined;
  expect(await texts('Find my vehicle, and wash it')).toEqual(['Washing takes a minute']);
});

it('forgets a memory for good: no query, row or byte of the log keeps it, though a run used it', async () => {
  const secret = randomBytes(12).toString('hex');
  replies('noted');
  const { run, pool: agent } = host({ env });
  await client.memories.remember('private', { agent, key: 'pin', text: `The pin is ${secret}` });
  const definition = {
    steps: [{ id: 'a', skill: 'use', input: '${{ memory.pin || none }}' }],
    skills: { use: { prompt: '${{ memories }}' } },
  };
  const { id } = await run(definition);
  expect([promptOf(provider.requests[0]), (await traceOf(id))[0].input]).toEqual([
    expect.stringMatching(secret),
    '"[memory private]"',
  ]);
  const holders = () =>
    readdirSync(join(dev.data, 'log'), { recursive: true, withFileTypes: true }).filter(
      (entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(secret),
    );
  expect(holders()).not.toEqual([]);

  const { position } = await client.memories.forget('private');
  for (const read of [
    client.memories.get('private'),
    client.memories.get('private', { at: position - 1 }),
    client.memories.events('private'),
  ].map((call) => call.catch(({ code }) => code)))
    expect(await read).toBe('not_found');
  expect((await client.memories.list({ search: secret })).items).toEqual([]);
  expect(await recalledBy(id)).toEqual([{ id: 'private', forgotten: true }]);
  await expect(client.memories.remember('private', { agent, text: 'again' })).rejects.toMatchObject({
    reason: 'deleted',
  });
  await until(async () => (await client.events({ type: 'wakeline.memory.erased.v1' })).items.length > 0);
  expect(holders()).toEqual([]);
  for (const table of ['memories.entities', 'audit.events', 'runs.parts'])
    expect(
      await query(database, `select 1 from wakeline_${table} as whole where whole::text like '%${secret}%'`),
    ).toEqual([]);
  expect((await traceOf((await run(definition)).id))[0].input).toBe('"none"');
  expect(await wakeline(['verify', '--nats', dev.natsUrl]).result()).toMatchObject({ code: 0 });
});
