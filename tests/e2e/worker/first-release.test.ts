import { idle, messagesIn, newDatabase, ProviderServer, say, startDev, until } from '@testing';
import { Client } from '@wakeline/sdk';
import { Worker } from '../../../apps/worker/src/package.js';

// The backup was written by commit a2427b4, with Gemini. It has a tool call, a truncated reply, a refusal, and a call
// that waits for approval.
it('opens a conversation that the first release stored, and continues it', async () => {
  const [gemini, anthropic] = [await ProviderServer.start('gemini'), await ProviderServer.start('anthropic')];
  const env = { ...gemini.env, ...anthropic.env, WAKELINE_DATABASE_URL: await newDatabase() };
  const dev = await startDev({ args: ['--restore', 'tests/e2e/backup-v1-conversation'], env });
  const client = new Client({ url: dev.url });
  await client.command('system', 'main', 'release', {});
  const messages = await messagesIn(client, 'notes');
  expect(messages.map(({ role }) => role).join(' ')).toBe('user model tool model user error user model');
  expect(messages[3]).toMatchObject({ text: 'There are no', finishReason: 'length' });

  gemini.answer = (_, reply) => {
    reply.text('Written');
    reply.finish();
  };
  await client.conversations.approve('notes');
  expect((await idle(client, 'notes')).lastTurn).toMatchObject({ turn: 6, outcome: 'completed' });
  expect(gemini.requests).toMatchObject([{ thoughts: ['I should look first', 'I will write it'] }]);
  expect(JSON.stringify(gemini.requests[0].body)).toContain('Wrote 8 bytes to note.txt');
  expect(JSON.stringify(gemini.requests[0].body)).not.toContain('picture');

  await client.settings.change('default', { provider: 'anthropic', model: 'claude-opus-5-5' });
  expect((await say(client, 'notes', 'Thanks')).text).toBe('re: Thanks');
});

// That commit wrote this backup too. Each run has three steps, and all but the queued run stopped at the second.
it('continues the runs that the first release left unfinished, and repeats none of their finished steps', async () => {
  const env = { WAKELINE_DATABASE_URL: await newDatabase() };
  const dev = await startDev({ args: ['--restore', 'tests/e2e/backup-v1-runs'], env });
  const client = new Client({ url: dev.url });
  await client.command('system', 'main', 'release', {});
  const ran = [];
  const skill = (input, { run, step, attempt }) => (ran.push(`${run.id} ${step} ${attempt}`), `${input} ${step}`);
  const skills = { first: skill, middle: skill, last: skill };
  const logger = { info() {}, warn() {}, error() {} };
  const workers = ['old', 'idle'].map((pool) => new Worker({ url: dev.url, pool, skills, logger }));

  for (const id of ['asking', 'escalated']) await client.runs.approve(id);
  await client.runs.start('repeated', { from: 'failed' });
  const attemptsAtMiddle = { interrupted: 1, asking: 1, escalated: 2, 'backing-off': 2, repeated: 1, queued: 1 };
  for (const id of Object.keys(attemptsAtMiddle)) {
    const { output } = await until(() => client.runs.get(id).then((run) => run.outcome && run));
    expect([id, output]).toEqual([id, 'in first middle last']);
  }
  await Promise.all(workers.map((worker) => worker.stop()));

  const expected = Object.entries(attemptsAtMiddle).flatMap(([id, count]) => [`${id} middle ${count}`, `${id} last 1`]);
  expect(ran.sort()).toEqual([...expected, 'queued first 1'].sort());
});
