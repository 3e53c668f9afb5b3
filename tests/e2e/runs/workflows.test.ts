import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, tempDir, until, wakeline } from '@testing';
import { generateText } from 'ai';
import { z } from 'zod';
import { workflow } from '../../../apps/worker/src/package.js';
import { client, dev, host, reaches, stopWorkers, traceOf } from './hosting.js';

afterEach(stopWorkers);

const MAX_WORKER_LIVES = 10;

let lastId = 0;
const cli = (...args) => wakeline(args, { WAKELINE_URL: dev.url }).result();
const untilAborted = ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject));
const shows = (id, isShown) => until(() => client.runs.get(id).then((run) => isShown(run) && run));

async function start(name, pool, more) {
  const { entity } = await client.runs.start(`w${++lastId}`, { workflow: name, pool, ...more });
  return entity.id;
}

/** Starts a worker for one workflow and its children, and a run of that workflow. */
function startOnNewWorker(body, { children = [], ...more } = {}) {
  const { pool } = host({ workflows: [workflow('main', body), ...children] });
  return start('main', pool, { agent: pool, ...more });
}

it('ends the example triage though its worker is killed in every step, and repeats no finished step', async () => {
  const log = join(tempDir(), 'calls');
  let isDone = false;
  let worker;
  const supervising = (async () => {
    for (let lives = 0; lives < MAX_WORKER_LIVES && !isDone; lives++) {
      worker = new Child(process.execPath, ['tests/e2e/runs/triage-worker.mjs', log], {
        env: { WAKELINE_URL: dev.url },
      });
      expect([await worker.exited, worker.stderr.includes('Error')]).toEqual(['SIGKILL', false]);
    }
  })();

  await client.schedules.set('triage', { cron: '0 2 1 1 *', start: { workflow: 'triage', pool: 'triage' } });
  const { run: id } = await client.schedules.trigger('triage');
  await until(async () => (await client.runs.get(id)).question, 90_000);
  expect((await cli('run', 'approve', id, '--answer', 'idea')).stderr).toContain('answer must be one of bug, question');
  await cli('run', 'approve', id, '--answer', 'spam');
  await dev.api.send('POST', `/v1/runs/${id}/signals/deployed`, '{"version": "2.1"}');
  const summary = '2 tickets, of which 1 are bugs, before release 2.1';
  expect(await reaches(id, 'ended')).toMatchObject({ outcome: 'succeeded', output: summary, schedule: 'triage' });

  const { run: failing } = await client.schedules.trigger('triage');
  await shows(failing, ({ question }) => question);
  await client.runs.reject(failing);
  expect(await reaches(failing, 'ended')).toMatchObject({ outcome: 'failed', error: { step: 'review-2' } });
  isDone = true;
  await worker.kill('SIGKILL');
  await supervising;

  const attempts = (await traceOf(id)).map(({ step, status }) => `${step} ${status}`);
  expect(attempts.sort()).toEqual(['classify-1 succeeded', 'classify-2 succeeded', 'fetch succeeded']);
  // Each call is made once to die in, and once for each run that needs it.
  const calls = readFileSync(log, 'utf8').trim().split('\n');
  const counts = Object.fromEntries(calls.map((call) => [call, calls.filter((other) => other === call).length]));
  expect(counts).toEqual({
    fetch: 3,
    'classify-1': 3,
    'classify-2': 3,
    [`post ${summary}`]: 2,
    'post The triage failed: A person rejected it': 2,
  });
  expect((await client.runs.list({ parent: id })).items).toMatchObject([{ workflow: 'summarize', output: summary }]);
});

it('holds no worker while it sleeps or waits, and goes on with a newer version of its code', async () => {
  const ran = [];
  const step = (run, name) => run.step(name, () => ran.push(name));
  const first = host({
    workflows: [workflow('main', async (run) => [await step(run, 'old'), await run.signal('go')])],
  });
  const id = await start('main', first.pool);
  expect(await reaches(id, 'waiting')).toMatchObject({ worker: null, waits: [{ kind: 'signal', signal: 'go' }] });
  await until(() => first.worker.status().runs === 0);
  await stopWorkers();

  const newer = async (run) => [
    await step(run, 'old'),
    await run.signal('go'),
    await run.sleep('nap', 50),
    await step(run, 'new'),
  ];
  host({ pool: first.pool, workflows: [workflow('main', newer)] });
  await cli('run', 'signal', id, '--name', 'go', '--value', '{"a": [1]}');
  expect([(await reaches(id, 'ended')).output, ran]).toEqual([
    [1, { a: [1] }, null, 2],
    ['old', 'new'],
  ]);
});

it("takes a webhook's body as JSON or as text, and once for each idempotency key", async () => {
  const id = await startOnNewWorker(async (run) => [
    await run.signal('push.main'),
    await run.signal('push.main'),
    await run.signal('push.main'),
  ]);
  const post = (body, headers) => dev.api.send('POST', `/v1/runs/${id}/signals/push.main`, body, headers);
  await post('{"ref": "main"}', { 'idempotency-key': 'delivery-1' });
  await post('{"ref": "main"}', { 'idempotency-key': 'delivery-1' });
  expect((await post('{"ref": ', { 'content-type': 'application/json' })).body.reason).toBe('malformed_json');
  expect((await post('x'.repeat(200_000), { 'content-type': 'text/plain' })).body.detail).toContain('128 KiB');
  await post('[ok] deployed', { 'content-type': 'text/plain' });
  await post('7', { 'content-type': 'application/json' });
  expect((await reaches(id, 'ended')).output).toEqual([{ ref: 'main' }, '[ok] deployed', 7]);
});

it('says so if no worker has its workflow, and runs once a worker has', async () => {
  const { pool } = host({});
  const id = await start('late', pool, { input: 20 });
  await shows(id, ({ declinedBy }) => declinedBy);
  expect((await cli('why', 'run', id)).stdout).toContain('lacks its workflow');
  expect((await dev.api.get('/metrics')).body).toMatch(
    /^wakeline_runs\{state="queued"} 1$.*^wakeline_runs_declined 1$/ms,
  );
  host({ pool, workflows: [workflow('late', async (_, input) => input + 1)] });
  expect(await reaches(id, 'ended')).toMatchObject({ output: 21, declinedBy: null });
});

it('ends a wait in one branch while a step runs in another, and shows the schema of a question', async () => {
  const id = await startOnNewWorker((run) =>
    Promise.race([run.step('long', untilAborted), run.approval('size', { question: 'Size?', schema: z.int().max(9) })]),
  );
  await shows(id, ({ question }) => question);
  expect((await client.runs.waits(id)).items).toMatchObject([
    { step: 'size', schema: { type: 'integer', maximum: 9 } },
  ]);
  await client.runs.approve(id, { answer: 4 });
  expect((await reaches(id, 'ended')).output).toBe(4);
  expect(await traceOf(id)).toMatchObject([{ step: 'long', status: 'cancelled' }]);
});

it('cancels a running child first, and then compensates, on a large result', async () => {
  const undone = [];
  const book = (run, name) =>
    run.step(name, () => name.repeat(200_000), { compensate: (text) => undone.push([name, text.length]) });
  const child = workflow('child', async (run) => [await book(run, 'seat'), await run.step('long', untilAborted)]);
  const id = await startOnNewWorker(async (run) => [await book(run, 'car'), await run.child('c', child)], {
    children: [child],
  });
  const { waits } = await reaches(id, 'waiting');
  await shows(waits[0].child, ({ stepsDone }) => stepsDone === 1);

  expect((await client.runs.cancel(id, { reason: 'Plans changed' })).entity).toMatchObject({ unwinding: 'cancelled' });
  expect((await reaches(id, 'ended')).outcome).toBe('cancelled');
  expect(undone).toEqual([
    ['seat', 800_000],
    ['car', 600_000],
  ]);
  expect((await client.runs.get(waits[0].child)).outcome).toBe('cancelled');
});

it('ends at once when it is cancelled by force, as when no worker can compensate', async () => {
  const id = await startOnNewWorker(async (run) => [
    await run.step('a', () => 1, { compensate() {} }),
    await run.signal('s'),
  ]);
  await reaches(id, 'waiting');
  await stopWorkers();
  expect((await client.runs.cancel(id)).entity).toMatchObject({ state: 'queued', outcome: null });
  expect((await client.runs.cancel(id, { force: true })).entity.outcome).toBe('cancelled');
});

it('begins no step while its agent is paused', async () => {
  const ran = [];
  const id = await startOnNewWorker(async (run) => [await run.signal('go'), await run.step('work', () => ran.push(1))]);
  const { agent } = await reaches(id, 'waiting');
  await cli('agent', 'pause', agent);
  await client.runs.signal(id, { name: 'go' });
  await expect(client.runs.claim(id, { worker: 'w', pool: agent, workflows: ['main'] })).rejects.toMatchObject({
    reason: 'agent_held',
  });
  expect(ran).toEqual([]);
  await cli('agent', 'resume', agent);
  expect([(await reaches(id, 'ended')).outcome, ran]).toEqual(['succeeded', [1]]);
});

it("calls the pool's model, counts a child's tokens, and stops at the budget", async () => {
  const child = workflow('child', async (run, prompt) => (await generateText({ model: run.model(), prompt })).text);
  const body = async (run) => {
    for (let count = 0; ; count++) await run.child(`ask-${count}`, child, 'A prompt of several words, to be echoed');
  };
  const { pool } = host({ workflows: [workflow('main', body), child], fallback: 'echo' });
  const id = await start('main', pool, { budget: { tokens: 30 } });
  const { outcome, error, usage } = await reaches(id, 'ended');
  expect([outcome, usage.tokens >= 30]).toEqual(['failed', true]);
  expect(error.message).toMatch(/of the budget.tokens of the run \S+ is left/);
});

it('fails a model call whose reply the budget has cut off, and counts its tokens', async () => {
  const doGenerate = async ({ maxOutputTokens }) => ({
    content: [{ type: 'text', text: 'Half of an ans' }],
    usage: { inputTokens: { total: 1 }, outputTokens: { total: maxOutputTokens } },
    finishReason: { unified: 'length' },
  });
  const model = { specificationVersion: 'v3', provider: 'own', modelId: 'wordy', doGenerate };
  const id = await startOnNewWorker((run) => generateText({ model: run.model(model), prompt: 'Go' }), {
    budget: { tokens: 50 },
  });
  expect(await reaches(id, 'ended')).toMatchObject({ error: { reason: 'budget_spent' }, usage: { tokens: 50 } });
});

it('shares one budget of tokens among children that run side by side', async () => {
  const ask = (run, prompt) => generateText({ model: run.model(), prompt });
  const child = workflow('child', async (run) => {
    await run.signal('go');
    await ask(run, 'A prompt of several words, to be echoed');
    await run.signal('end');
  });
  const body = (run) => Promise.all(['a', 'b'].map((name) => run.child(name, child)));
  const { pool } = host({ workflows: [workflow('main', body), child], fallback: 'echo' });
  const id = await start('main', pool, { budget: { tokens: 25 } });
  const { waits } = await shows(id, ({ state, waits }) => state === 'waiting' && waits.length === 2);
  const [first, second] = waits.map(({ child }) => child);

  await client.runs.signal(first, { name: 'go' });
  await shows(first, ({ usage }) => usage.tokens > 0);
  await client.runs.signal(second, { name: 'go' });
  expect(await reaches(second, 'ended')).toMatchObject({ error: { reason: 'budget_spent' }, usage: { tokens: 0 } });
});

it("keeps the worker's keys out of the log", async () => {
  const key = 'sk-ant-not-a-real-key-0123456789';
  const leak = async (run) => {
    await run.step('read', () => ({ key }));
    throw new Error(`Refused ${key}`);
  };
  const { pool } = host({ workflows: [workflow('main', leak)], env: { ANTHROPIC_API_KEY: key } });
  const id = await start('main', pool);
  expect((await reaches(id, 'ended')).error.message).toBe('Refused [secret]');
  expect(JSON.stringify(await client.runs.events(id))).not.toContain(key);
  expect((await client.runFiles(id))['execution_trace.yaml']).toContain('[secret]');
});
