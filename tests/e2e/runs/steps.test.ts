import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { processState, tempDir, until } from '@testing';
import { Client, LifecycleTransitionError, parseBlueprint, PHASES } from '@wakeline/sdk';
import { Escalation } from '@wakeline/workflows';
import { client, dev, host, reaches, stepsOf, stopWorkers, traceOf } from './hosting.js';

afterEach(stopWorkers);

const phasesOf = async (id) => (await client.runs.log(id)).items.flatMap(({ phase }) => phase ?? []);
const statuses = async (id) => (await traceOf(id)).map(({ step, status }) => `${step} ${status}`);
const fail = () => Promise.reject(new Error('it broke'));
const forever = (_, { signal }) => once(signal, 'abort').then(fail);

it('goes through every phase, passes outputs on, and records its plan, its trace and its provenance', async () => {
  const { run, pool } = host({
    skills: { pair: (n) => ({ items: [n, n] }), shout: { command: ['tr', 'a-z', 'A-Z'] } },
  });
  const steps = [
    { id: 'say', skill: 'shout', input: '${{ context.word }} ${{ steps.make.output.items.1 }}' },
    { id: 'make', skill: 'pair', input: 7 },
  ];
  const { id, outcome, provenance, blueprint } = await run(
    { steps, context: { word: 'no' } },
    { context: { word: 'hi' }, rcId: 'v1.2' },
  );
  expect([outcome, await phasesOf(id)]).toEqual(['succeeded', PHASES]);
  expect((await client.runs.decisions(id)).items).toMatchObject([
    { step: 'make' },
    { step: 'say', reason: 'The blueprint has it, after make' },
  ]);
  expect(await traceOf(id)).toMatchObject([
    { input: '7', output: '{"items":[7,7]}', isJson: true, durationMs: expect.any(Number) },
    { input: '"hi 7"', output: 'HI 7' },
  ]);
  expect(provenance).toMatchObject({
    rcId: 'v1.2',
    blueprintHash: blueprint.hash,
    agentHash: expect.stringMatching(/^\w{64}$/),
  });
  expect(await client.blueprints.get(pool)).toMatchObject({ succeeded: 1, lastUse: { provenance } });
  expect((await client.runs.list({ rcId: 'v1.2' })).items).toMatchObject([{ id }]);
  await expect(client.runs.cancel(id)).rejects.toBeInstanceOf(LifecycleTransitionError);
  await expect(client.runs.advance(id, { lease: 'x', to: 'planning' })).rejects.toMatchObject({
    name: 'LifecycleTransitionError',
    code: 'conflict',
  });
});

it('names everything that a run lacks at once, and goes straight to terminated', async () => {
  const { run } = host({ skills: { lint: { command: ['no-such-linter'], secrets: ['LINT_KEY'] } } });
  const { id, error } = await run({ ...stepsOf('lint', 'deploy', 'write'), skills: { write: { prompt: 'Write' } } });
  expect(error).toMatchObject({ phase: 'initialized', step: null, reason: 'missing' });
  expect(error.message).toMatch(/skill deploy; the program "no-such-linter"; the secret LINT_KEY; a model/);
  expect(await phasesOf(id)).toEqual(['initialized', 'terminated']);
});

it('runs no step while a later step lacks its context', async () => {
  const { run } = host({ skills: { pass: (input) => input } });
  const input = '${{ context.week }} ${{ context.day || 1 }}';
  const { id, error } = await run({
    steps: [
      { id: 'a', skill: 'pass' },
      { id: 'b', skill: 'pass', input },
    ],
  });
  expect(error).toMatchObject({ phase: 'initialized', message: expect.stringMatching(/give --context week=VALUE$/) });
  expect(await traceOf(id)).toEqual([]);
});

it("logs the stack of a skill's own error on its worker, and keeps it out of the run", async () => {
  const warned = [];
  const logger = { info() {}, error() {}, warn: (fields) => warned.push(fields) };
  const { id, error } = await host({ skills: { fail }, logger }).run(stepsOf('fail'));
  expect(warned).toContainEqual({
    run: id,
    step: 'fail',
    attempt: 1,
    error: expect.stringMatching(/it broke\n.*steps.test.ts/),
  });
  expect(error.message).toBe('it broke');
});

it('retries with backoff under one idempotency key, with hooks around each attempt', async () => {
  const [seen, keys] = [[], new Set()];
  const flaky = (_, { attempt, idempotencyKey }) => (
    keys.add(idempotencyKey),
    seen.push('skill'),
    attempt < 3 ? fail() : 'ok'
  );
  const { run } = host({
    skills: { flaky, audit: ({ status }) => (seen.push(`audit ${status}`), status === 'succeeded' && fail()) },
    hooks: { before: ({ attempt }) => seen.push(`before ${attempt}`) },
  });
  const { id, outcome } = await run({
    steps: [{ id: 'a', skill: 'flaky', retries: 5, backoffMs: 40 }],
    hooks: { after: 'audit' },
  });
  expect(seen.join()).toBe('before 1,skill,audit failed,before 2,skill,audit failed,before 3,skill,audit succeeded');
  const trace = await traceOf(id);
  expect([outcome, keys.size, trace.map(({ backoffMs }) => backoffMs)]).toEqual(['succeeded', 1, [40, 80, undefined]]);
  expect(Date.parse(trace[2].startedAt) - Date.parse(trace[1].startedAt)).toBeGreaterThanOrEqual(79);
  expect((await client.runs.log(id)).items).toContainEqual(
    expect.objectContaining({ event: 'warned', detail: expect.stringMatching('it broke') }),
  );
});

it('still reflects and persists when a step fails for good, and can be run again from a chosen step', async () => {
  const ran = [];
  let mended = false;
  const skill = (input, { step }) => (ran.push(step), step === 'c' && !mended ? fail() : `${input ?? ''}${step}`);
  const steps = [...'abcd'].map((id, at) => ({
    id,
    skill: 'skill',
    input: at ? `\${{ steps.${'abcd'[at - 1]}.output }}` : undefined,
  }));
  const failed = await host({ skills: { skill } }).run({ steps, remember: { done: 'yes' } });
  expect(failed).toMatchObject({ outcome: 'failed', error: { phase: 'executing', step: 'c', message: 'it broke' } });
  expect(await phasesOf(failed.id)).toEqual(PHASES);
  expect((await client.memories.list({ run: failed.id })).items).toMatchObject([
    { text: expect.stringMatching('Step c failed: it broke') },
  ]);
  mended = true;
  await client.runs.start('again', { from: failed.id, step: 'b' });
  expect((await reaches('again', 'ended')).outcome).toBe('succeeded');
  expect([ran.join(''), (await traceOf('again')).at(-1).output]).toEqual(['abcbcd', 'abcd']);
  expect(await statuses('again')).toEqual(['a reused', 'b succeeded', 'c succeeded', 'd succeeded']);
});

it("continues past a step that may fail, and judges the result by the blueprint's rules", async () => {
  const { run } = host({
    skills: { test: { command: ['sh', '-c', 'echo 3 failing; exit 1'] }, tell: (input) => input },
  });
  const steps = [
    { id: 'test', skill: 'test', onFailure: 'continue' },
    { id: 'tell', skill: 'tell', input: '${{ steps.test.output }}' },
  ];
  const judged = async (rule) => (await run({ steps, reflect: { expect: [{ step: 'tell', ...rule }] } })).error;
  expect(await judged({ equals: '3 failing' })).toBeNull();
  expect(await judged({ excludes: 'failing' })).toMatchObject({
    phase: 'reflecting',
    reason: 'goal_not_met',
    message: expect.stringMatching('contains "failing"'),
  });
});

it('waits for approval without occupying a worker, lets no blueprint waive the approval, and fails when it is rejected', async () => {
  const notes = [];
  const skills = { ship: { run: (_, { note }) => void notes.push(note), approval: true } };
  const first = host({ skills });
  const definition = { steps: [{ id: 'ship', skill: 'ship', input: { to: 'prod' }, approval: false }] };
  const [yes, no] = [await first.start(definition), await first.start(definition)];
  expect(await reaches(yes, 'waiting')).toMatchObject({
    worker: null,
    question: { kind: 'approval', message: 'May it run ship with {"to":"prod"}?' },
  });
  await reaches(no, 'waiting');
  await until(() => first.worker.status().runs === 0);
  await first.worker.stop();
  await client.runs.approve(yes, { note: 'go' });
  await client.runs.reject(no);
  host({ skills, pool: first.pool });
  expect([(await reaches(yes, 'ended')).outcome, (await reaches(no, 'ended')).error.reason, notes]).toEqual([
    'succeeded',
    'rejected',
    ['go'],
  ]);
  expect(await phasesOf(no)).toEqual(PHASES);
});

it('escalates when a skill or the last retry says so, and tries again once a person approves', async () => {
  const skill = (_, { attempt }) =>
    attempt === 1 ? Promise.reject(new Escalation('Which account?')) : attempt < 5 ? fail() : 'ok';
  const id = await host({ skills: { skill } }).start({
    steps: [{ id: 'a', skill: 'skill', retries: 1, backoffMs: 0, onFailure: 'escalate' }],
  });
  for (const message of ['Which account?', 'it broke']) {
    expect((await reaches(id, 'waiting')).question).toEqual({ step: 'a', kind: 'escalation', message });
    await client.runs.approve(id);
  }
  await reaches(id, 'ended');
  expect((await traceOf(id)).map(({ next }) => next)).toEqual(['escalate', 'retry', 'escalate', 'retry', 'continue']);
});

it('stops a program and all that it started, on a cancel and on a timeout', async () => {
  const dir = tempDir();
  const command = [
    'sh',
    '-c',
    'trap "" TERM; sleep 600 & echo $! > "$WAKELINE_RUN_ID.tmp"; mv "$WAKELINE_RUN_ID.tmp" "$WAKELINE_RUN_ID"; wait',
  ];
  const { start } = host({ skills: { hang: { command, cwd: dir }, forever } });
  const [cancelled, late] = [
    await start(stepsOf('hang')),
    await start({ steps: [{ id: 'a', skill: 'hang', timeoutMs: 1500 }] }),
  ];
  const pidOf = (id) => until(() => existsSync(join(dir, id)) && readFileSync(join(dir, id), 'utf8').trim());
  const pids = [await pidOf(cancelled), await pidOf(late)];
  await client.runs.cancel(cancelled);
  await until(() => pids.every((pid) => processState(pid) === 'gone'));
  expect((await phasesOf(cancelled)).slice(-2)).toEqual(['executing', 'terminated']);
  expect((await reaches(late, 'ended')).error).toMatchObject({ reason: 'timeout', step: 'a' });
});

it('records the attempt that a cancel interrupts, and none for a cancel between attempts', async () => {
  const running = new Set();
  const hang = (input, context) => (running.add(context.run.id), forever(input, context));
  const { start } = host({ skills: { quick: () => 1, hang, fail } });
  const first = await start(stepsOf('hang', 'quick'));
  const second = await start(stepsOf('quick', 'hang'));
  const backingOff = await start({ steps: [{ id: 'a', skill: 'fail', retries: 1, backoffMs: 60_000 }] });
  await until(async () => running.size === 2 && (await traceOf(backingOff)).length === 1);
  for (const id of [first, second, backingOff]) await client.runs.cancel(id, { reason: 'not needed' });
  expect(await traceOf(first)).toMatchObject([
    { step: 'hang', attempt: 1, status: 'cancelled', error: { message: 'The run was cancelled: not needed' } },
  ]);
  expect(await statuses(second)).toEqual(['quick succeeded', 'hang cancelled']);
  expect(await statuses(backingOff)).toEqual(['a failed']);
  expect((await client.runFiles(second))['execution_trace.yaml']).toMatch('status: cancelled');
});

it('counts a model call and a warning once, however late their duplicates arrive', async () => {
  const id = await host({}).start(stepsOf('none'), { pool: 'by-hand' });
  const { lease } = await client.runs.claim(id, { worker: 'w', pool: 'by-hand', ttlMs: 600_000 });
  const call = { lease, purpose: 'plan', provider: 'p', model: 'm', inputTokens: 7, outputTokens: 3, durationMs: 1 };
  await client.runs.call(id, { ...call, key: 'plain' }, { idempotencyKey: 'once' });
  for (let other = 0; other < 70; other++) await client.runs.call(id, { ...call, key: `other-${other}` });
  const { entity } = await client.runs.call(id, { ...call, key: 'plain' }, { idempotencyKey: 'once' });
  expect(entity.usage.tokens).toBe(710);

  const numbered = async () => [
    await client.runs.call(id, { ...call, key: 'numbered', sequence: 72 }),
    await client.runs.warn(id, { lease, message: 'Careful', sequence: 73 }),
  ];
  await numbered();
  const unchanged = { event: null, entity: { sequence: 73, usage: { tokens: 720 } } };
  expect(await numbered()).toMatchObject([unchanged, unchanged]);
  await expect(client.runs.warn(id, { lease, message: '!', sequence: 75 })).rejects.toThrow('sequence must be 74');
});

it('reuses the output of a function only while what it read of the context is the same', async () => {
  const ran = [];
  const skills = {
    fetch: () => ran.push('fetch'),
    build: (_, { context }) => (ran.push('build'), context.v),
    ship: (built, { context }) => (context.ready ? built : fail()),
  };
  const steps = [...stepsOf('fetch', 'build').steps, { id: 'ship', skill: 'ship', input: '${{ steps.build.output }}' }];
  const { id } = await host({ skills }).run({ steps, context: { v: 1 } });
  await client.runs.start('same', { from: id });
  await reaches('same', 'ended');
  expect(await statuses('same')).toEqual(['fetch reused', 'build reused', 'ship failed']);
  await client.runs.start('changed', { from: 'same', context: { v: 2, ready: true } });
  await reaches('changed', 'ended');
  expect([ran, (await traceOf('changed')).at(-1).output]).toEqual([['fetch', 'build', 'build'], '2']);
});

it('works out the input of a stored attempt that has no fingerprint', async () => {
  const { start, pool } = host({ skills: { say: { command: ['echo', '${{ input }}'] } } });
  const steps = ['a', 'b', 'c'].map((id) => ({ id, skill: 'say', input: `\${{ context.${id} }}` }));
  const id = await start({ steps, context: { a: 1, b: 1, c: 1 } }, { pool: 'by-hand' });
  const { lease } = await client.runs.claim(id, { worker: 'w', pool: 'by-hand' });
  for (const to of ['loaded', 'planning']) await client.runs.advance(id, { lease, to });
  const decisions = steps.map(({ id: step, skill }) => ({ step, skill, reason: '' }));
  await client.runs.plan(id, { lease, by: 'blueprint', decisions });
  await client.runs.advance(id, { lease, to: 'executing' });
  const done = { lease, skill: 'say', attempt: 1, status: 'succeeded', next: 'continue', output: '1', durationMs: 1 };
  for (const [index, step] of ['a', 'b'].entries())
    await client.runs.attempt(id, { ...done, index, step, nextStep: 'bc'[index], startedAt: new Date().toISOString() });
  await client.runs.cancel(id);
  await client.runs.start('of-stored', { from: id, pool, context: { b: 2 } });
  await reaches('of-stored', 'ended');
  expect(await statuses('of-stored')).toEqual(['a reused', 'b succeeded', 'c succeeded']);
});

it('gives a function the numbers of a file, and the text of what only looks like one', async () => {
  let given;
  const { run } = host({ skills: { take: (input, { context }) => void (given = { input, context }) } });
  const file = `id: typed\ngoal: g\ncontext: { rate: 1.50, zip: 02134, none: }
steps: [{ id: a, skill: take, input: ['\${{ context.rate }}', 'v\${{ context.rate }}', 1.0, True, '\${{ context.none }}'] }]`;
  await run(await parseBlueprint(file));
  expect(given).toEqual({ input: [1.5, 'v1.50', 1, true, null], context: { rate: 1.5, zip: '02134', none: null } });
});

it("pauses a paused agent's runs between steps, through a change of worker, and occupies no worker's slot meanwhile", async () => {
  let open;
  const ran = [];
  const skills = {
    gate: () => new Promise((resolve) => (open = resolve)),
    next: (_, { run }) => void ran.push(run.id),
  };
  const after = [];
  const hooks = { after: ({ step }, { run }) => run.id === id && after.push(step) };
  const first = host({ skills, hooks, maxRuns: 1 });
  const id = await first.start(stepsOf('gate', 'next'));
  await until(() => open);
  await client.agents.pause(first.pool);
  open();
  await until(async () => (await client.runs.get(id)).requeued === 'agent_held');
  const other = await first.run({ id: 'unpaused', ...stepsOf('next') });
  await until(async () => (await client.agents.get(first.pool)).state === 'paused');
  await first.worker.stop();
  // The view lags behind the log. Until it shows the stop, a pause in it may be the first worker's.
  await until(async () => (await client.agents.get(first.pool)).state === 'stopped');
  const { updatedAt } = await client.runs.get(id);
  host({ skills, hooks, pool: first.pool });
  await until(async () => (await client.agents.get(first.pool)).state === 'paused');
  await until(() => client.runs.get(id).then((run) => run.state === 'queued' && run.updatedAt > updatedAt));
  expect(ran).toEqual([other.id]);
  await client.agents.resume(first.pool);
  await reaches(id, 'ended');
  expect(await statuses(id)).toEqual(['gate succeeded', 'next succeeded']);
  expect(after).toEqual(['gate', 'next']);
});

it.each([
  [{ steps: 2 }, 'forever', 'used its 2 steps'],
  [{ timeMs: 1000 }, 'forever', 'used its 1000 ms'],
])('stays within the budget %j, whatever a step allows', async (budget, step, message) => {
  const steps = [...stepsOf('a', 'b').steps, { id: 'forever', skill: 'forever', retries: 9, onFailure: 'continue' }];
  const { id, error } = await host({ skills: { a: () => 1, b: () => 2, forever } }).run({ steps }, { budget });
  expect(error).toMatchObject({ reason: 'budget_spent', step, message: expect.stringMatching(message) });
  expect(await phasesOf(id)).toEqual(PHASES);
});

it("keeps working memory only for the agent's next run, and only when asked", async () => {
  const { run } = host({ skills: { count: (before) => before + 1 } });
  const counts = [];
  for (const persistent of [true, true, false, false]) {
    const { id } = await run({ steps: [{ id: 'n', skill: 'count', input: '${{ working.n || 0 }}' }] }, { persistent });
    counts.push((await traceOf(id))[0].output);
  }
  expect(counts).toEqual(['1', '2', '3', '1']);
});

it.each(['natsUrl', 'url'])('stores 1.1 MiB of output, and refuses 9 MiB, through its %s', async (way) => {
  const text = `\0\ud83d${'é'.repeat(1.1 * 2 ** 19)}`;
  const lookalike = { digest: 'a'.repeat(64), bytes: 1 };
  const skills = { big: () => text, same: (input) => input, flood: { command: ['yes'] } };
  const steps = [
    { id: 'big', skill: 'big' },
    { id: 'copy', skill: 'same', input: '${{ steps.big.output }}', approval: 'Go on?' },
    { id: 'odd', skill: 'same', input: lookalike },
    { id: 'flood', skill: 'flood' },
  ];
  const id = await host({ skills, url: dev[way] }).start({ steps }, { context: lookalike, persistent: true });
  await reaches(id, 'waiting');
  await client.runs.approve(id);
  expect((await reaches(id, 'ended')).error).toMatchObject({ step: 'flood', reason: 'too_large' });
  const [big, copy, odd] = await traceOf(id);
  expect([big.output === text, copy.output === text, JSON.parse(odd.output)]).toEqual([true, true, lookalike]);
  const overNats = new Client({ url: dev.natsUrl });
  expect((await overNats.runs.trace(id)).items[0].output === text).toBe(true);
  await overNats.close();
});

it("gives a program users' text as one argument, and never as an option", async () => {
  const { run } = host({ skills: { show: { command: ['printf', '[%s]', '${{ input }}'] } } });
  const shown = async (input) => (await traceOf((await run({ steps: [{ id: 'a', skill: 'show', input }] })).id))[0];
  expect((await shown(['$(touch x); a b', '*'])).output).toBe('[$(touch x); a b][*]');
  expect((await shown('--output=/tmp/x')).error).toMatchObject({
    reason: 'bad_input',
    message: expect.stringMatching('an option'),
  });
  const definition = { id: 'b', goal: 'g', skills: { s: { command: ['rm'] } } };
  await expect(client.blueprints.publish('b', { definition })).rejects.toThrow("skills.s.command can't be published");
});

it('gives a secret only to the skill that names it, and keeps it out of the log', async () => {
  const env = {
    PATH: process.env.PATH,
    DEPLOY_KEY: 'sesame-"1234',
    OPENAI_API_KEY: 'sk-model-key',
    WAKELINE_TOKEN: 'worker-token',
  };
  const leak = 'env; echo https://me:hunter22@example.com/repo; env >&2; exit 1';
  const skills = { plain: { command: ['env'] }, deploy: { command: ['sh', '-c', leak], secrets: ['DEPLOY_KEY'] } };
  const { id } = await host({ skills, env }).run(stepsOf('plain', 'deploy'));
  const [plain, deploy] = await traceOf(id);
  expect(plain.output).not.toMatch(/DEPLOY_KEY|OPENAI_API_KEY|WAKELINE_TOKEN/);
  expect([deploy.output, deploy.error.message]).toEqual(Array(2).fill(expect.stringContaining('DEPLOY_KEY=[secret]')));
  expect(JSON.stringify(await client.events({ limit: 1000, newestFirst: true }))).not.toMatch(
    /sesame|sk-model-key|worker-token|hunter22/,
  );
});

it('keeps JSON whole around a secret or a long number, and runs no step twice for a value that it cannot keep', async () => {
  const json = '{"port":4711,"id":1234567890123456789,"url":"http://host:80?to=a@b"}';
  let ran = 0;
  const skills = {
    show: { command: ['echo', json], output: 'json', secrets: ['PIN'] },
    odd: () => (ran++, { n: 1n }),
    nuls: () => '\0'.repeat(3e6),
    use: () => void ran++,
  };
  const steps = [
    ...stepsOf('show', 'odd', 'nuls').steps,
    { id: 'use', skill: 'use', input: '${{ steps.nuls.output }}' },
  ];
  const { id } = await host({ skills, env: { PATH: process.env.PATH, PIN: '4711' } }).run({
    steps: steps.map((step) => ({ ...step, retries: 2, onFailure: 'continue' })),
  });
  const trace = await traceOf(id);
  expect(JSON.parse(trace[0].output)).toEqual({
    port: '[secret]',
    id: '1234567890123456789',
    url: 'http://host:80?to=a@b',
  });
  expect([trace.map(({ error }) => error?.reason), ran]).toEqual([
    [undefined, 'bad_output', undefined, 'bad_input'],
    1,
  ]);
});
