import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ProviderServer, tempDir, until, wakeline } from '@testing';
import { parseBlueprint } from '@wakeline/sdk';
import { workflow } from '../../../apps/worker/src/package.js';
import { client, dev, host, reaches, stopWorkers, traceOf } from './hosting.js';

afterEach(stopWorkers);

const statuses = async (id) => (await traceOf(id)).map(({ step, status }) => `${step} ${status}`);
const shows = (id, isShown) => until(() => client.runs.get(id).then((run) => isShown(run) && run));
const fail = () => Promise.reject(new Error('it broke'));
const forever = (_, { signal }) => once(signal, 'abort').then(fail);
const pass = (input) => input;

/** A skill whose calls stay under way until the test ends them, by the step's name. */
function createGate() {
  const open = new Map();
  const skill = (input, { step }) =>
    new Promise((resolve) => open.set(step, () => (open.delete(step), resolve(input))));
  const untilOpen = (...steps) => until(() => [...open.keys()].sort().join() === steps.join());
  return { skill, untilOpen, end: (step) => open.get(step)() };
}

describe('if', () => {
  it('skips a step, with no hook and no need of its context, and later steps can tell', async () => {
    const hooked = [];
    const { run } = host({ skills: { pass, fail }, hooks: { after: ({ step }) => hooked.push(step) } });
    const { id, output } = await run({
      steps: [
        { id: 'test', skill: 'fail', onFailure: 'continue' },
        { id: 'ship', skill: 'pass', input: '${{ context.to }}', if: "${{ steps.test.status == 'succeeded' }}" },
        { id: 'tell', skill: 'pass', input: 'ship was ${{ steps.ship.status }}', if: '${{ !steps.ship.output }}' },
        { id: 'never', skill: 'pass', if: false },
      ],
    });
    expect(await statuses(id)).toEqual(['test failed', 'ship skipped', 'tell succeeded', 'never skipped']);
    expect([output, hooked]).toEqual(['ship was skipped', ['test', 'tell']]);
  });

  it('is never given to a worker that would ignore it', async () => {
    const id = await host({}).start({ steps: [{ id: 'a', skill: 'a', if: false }] }, { pool: 'old' });
    await expect(client.runs.claim(id, { worker: 'w', pool: 'old' })).rejects.toMatchObject({ reason: 'old_worker' });
  });
});

describe('forEach', () => {
  it('runs so many items at once, keeps their order in the output, and repeats no item after a takeover', async () => {
    const gate = createGate();
    const first = host({ skills: { work: gate.skill } });
    const id = await first.start({
      context: { list: ['a', 'b', 'c', 'd'] },
      steps: [{ id: 'each', skill: 'work', forEach: '${{ context.list }}', input: '${{ item }}!', concurrency: 2 }],
    });
    await gate.untilOpen('each#1', 'each#2');
    gate.end('each#2');
    await gate.untilOpen('each#1', 'each#3');
    await stopWorkers();

    const ran = [];
    host({ pool: first.pool, skills: { work: (input) => (ran.push(input), input) } });
    expect(await reaches(id, 'ended')).toMatchObject({ output: ['a!', 'b!', 'c!', 'd!'], stepsDone: 1 });
    expect(ran).toEqual(['a!', 'c!', 'd!']);
  });

  it('gives a program each item as it was typed, and chooses items by a condition', async () => {
    const file = `id: versions\ngoal: g
steps: [{ id: test, skill: say, forEach: [3.9, 3.10, 3.11], if: "\${{ item != '3.9' }}" }]`;
    const { run } = host({ skills: { say: { command: ['printf', 'python%s', '${{ item }}'] } } });
    expect((await run(await parseBlueprint(file))).output).toEqual([null, 'python3.10', 'python3.11']);
  });

  it('fails the run at an item, and cancels the others, unless the step may continue', async () => {
    const work = (input, context) => ({ fail, forever, pass })[input](input, context);
    const { run } = host({ skills: { work, pass } });
    const each = { id: 'each', skill: 'work', input: '${{ item }}', concurrency: 2 };
    const failed = await run({ steps: [{ ...each, forEach: ['forever', 'fail', 'pass'] }] });
    expect([failed.error.step, await statuses(failed.id)]).toEqual(['each#2', ['each#2 failed', 'each#1 cancelled']]);

    const tell = { id: 'tell', skill: 'pass', input: ['${{ steps.each.output }}', '${{ steps.each.error }}'] };
    const { output } = await run({ steps: [{ ...each, forEach: ['fail', 'pass'], onFailure: 'continue' }, tell] });
    expect(output).toEqual([[null, 'pass'], '1 of 2 items failed']);
  });

  it('passes over no memory when another is forgotten during a wait', async () => {
    const ran = [];
    const { start, pool } = host({ skills: { work: (text) => ran.push(text) } });
    const texts = ['work-1', 'work-2', 'work-3'];
    for (const text of texts) await client.memories.remember(text, { agent: pool, text: `work ${text}` });
    const step = { id: 'each', skill: 'work', forEach: '${{ memories }}', input: '${{ item }}' };
    const id = await start({ steps: [{ ...step, approval: { question: 'Go on?' } }] });

    for (const nth of [1, 2, 3]) {
      await shows(id, ({ state, question }) => state === 'waiting' && question?.step === `each#${nth}`);
      if (nth === 2) await client.memories.forget(ran[0].split(' ')[1]);
      await client.runs.approve(id);
    }
    await reaches(id, 'ended');
    expect(ran.map((text) => text.split(' ')[1]).sort()).toEqual(texts);
  });

  it('takes an empty list, and names the cause if it has no list', async () => {
    const { run } = host({ skills: { pass } });
    const over = (list) =>
      run({ context: { list }, steps: [{ id: 'a', skill: 'pass', forEach: '${{ context.list }}' }] });
    expect((await over([])).output).toEqual([]);
    expect((await over('[1]')).error).toMatchObject({ step: 'a', reason: 'bad_input', message: /output: json/ });
  });
});

describe('concurrency', () => {
  it('runs the steps that are ready side by side, and each step after those that it needs', async () => {
    const gate = createGate();
    const id = await host({ skills: { work: gate.skill } }).start({
      concurrency: 2,
      steps: [
        { id: 'a', skill: 'work', input: 1 },
        { id: 'b', skill: 'work', input: '${{ steps.a.output }}' },
        { id: 'c', skill: 'work' },
        { id: 'd', skill: 'work', input: 'last', needs: ['b', 'c'] },
      ],
    });
    await gate.untilOpen('a', 'c');
    gate.end('c');
    expect((await shows(id, ({ stepsDone }) => stepsDone === 1)).step).toBe('a');
    for (const step of ['a', 'b', 'd']) await gate.untilOpen(step).then(() => gate.end(step));
    expect(await reaches(id, 'ended')).toMatchObject({ outcome: 'succeeded', output: 'last', step: null });
  });

  it('asks for a plain approval once the other steps have ended', async () => {
    const steps = [
      { id: 'ship', skill: 'pass', approval: true },
      { id: 'lint', skill: 'pass' },
    ];
    const id = await host({ skills: { pass } }).start({ concurrency: 2, steps });
    expect(await reaches(id, 'waiting')).toMatchObject({ question: { step: 'ship' }, stepsDone: 1 });
    await client.runs.approve(id);
    expect((await reaches(id, 'ended')).outcome).toBe('succeeded');
  });
});

describe('a wait', () => {
  it('holds no worker, and gives later steps the signal and the answer', async () => {
    const notes = [];
    const { start, worker } = host({ skills: { pass: (input, { note }) => (notes.push(note), input) } });
    const schema = { type: 'integer', maximum: 9 };
    const id = await start({
      steps: [
        { id: 'nap', sleep: '50ms' },
        { id: 'deploy', waitFor: { signal: 'deployed', timeout: '1d' } },
        { id: 'size', approval: { question: 'How many of ${{ steps.deploy.output.version }}?', schema } },
        {
          id: 'scale',
          skill: 'pass',
          approval: { question: 'More?', schema },
          input: ['${{ steps.size.output }}', '${{ answer }}'],
        },
      ],
    });
    await shows(id, ({ state, step }) => state === 'waiting' && step === 'deploy');
    await until(() => worker.status().runs === 0);
    await client.runs.signal(id, { name: 'deployed', value: { version: '2.1' } });

    expect((await shows(id, ({ question }) => question)).question.message).toBe('How many of 2.1?');
    await expect(client.runs.approve(id, { answer: 10 })).rejects.toMatchObject({ code: 'validation' });
    await client.runs.approve(id, { step: 'size', answer: 4 });
    await shows(id, ({ question }) => question?.step === 'scale');
    await client.runs.approve(id, { answer: 5, note: 'Careful' });
    expect([(await reaches(id, 'ended')).output, notes]).toEqual([[4, 5], ['Careful']]);
  });

  it('fails its step if it times out or is rejected, and the skill then does not run', async () => {
    const ran = [];
    const id = await host({ skills: { work: () => ran.push(1) } }).start({
      steps: [
        { id: 'hook', waitFor: { signal: 'never', timeout: 10 }, onFailure: 'continue' },
        { id: 'work', skill: 'work', retries: 3, approval: { question: 'After ${{ steps.hook.status }}?' } },
      ],
    });
    expect((await shows(id, ({ question }) => question)).question.message).toBe('After failed?');
    await client.runs.reject(id);
    expect([(await reaches(id, 'ended')).error, ran]).toMatchObject([{ step: 'work', reason: 'rejected' }, []]);
  });

  it('is what a backoff of more than a minute becomes', async () => {
    const id = await host({ skills: { fail } }).start({
      steps: [{ id: 'a', skill: 'fail', retries: 1, backoffMs: 61_000 }],
    });
    expect(await reaches(id, 'waiting')).toMatchObject({ worker: null, waits: [{ kind: 'sleep' }] });
  });

  it('works in `wakeline run FILE`', async () => {
    const dir = tempDir();
    const file = `id: asks\ngoal: g\nskills: { say: { command: [echo, '\${{ steps.ask.output }}'] } }
steps: [{ id: nap, sleep: 10 }, { id: ask, approval: { question: Which, schema: { enum: [red, blue] } } }, { id: say, skill: say }]`;
    writeFileSync(join(dir, 'b.yaml'), file);
    const child = wakeline(['run', 'b.yaml', '--id', 'asks'], { WAKELINE_URL: dev.url }, dir);
    await child.prints(/wakeline run approve asks --answer VALUE/);
    await client.runs.approve('asks', { answer: 'blue' });
    expect(await child.result()).toMatchObject({ code: 0, stdout: 'blue\n' });
  });
});

describe('a child', () => {
  it('may be a blueprint or a workflow, and gives its output', async () => {
    const double = workflow('double', async (_, number) => number * 2);
    const { run } = host({ skills: { pass }, workflows: [double] });
    const greet = { id: 'greet', goal: 'g', steps: [{ id: 'a', skill: 'pass', input: 'Hi ${{ context.name }}' }] };
    await client.blueprints.publish('greet', { definition: greet });
    const { id, output } = await run({
      steps: [
        { id: 'twice', forEach: [1, 2], concurrency: 2, run: { workflow: 'double', input: '${{ item }}' } },
        { id: 'hi', run: { blueprint: 'greet', context: { name: '${{ steps.twice.output.1 }}' } } },
      ],
    });
    expect([output, (await client.runs.list({ parent: id })).items.length]).toEqual(['Hi 4', 3]);
  });

  it('fails its step if its blueprint is unknown, or if a blueprint runs itself without end', async () => {
    const { run, pool } = host({});
    expect((await run({ steps: [{ id: 'a', run: 'nowhere' }] })).error.message).toMatch(
      'There is no blueprint nowhere',
    );
    expect((await run({ steps: [{ id: 'a', run: pool }] })).error.message).toMatch('has 32 runs above it');
  });

  it('is cancelled with its parent', async () => {
    await client.blueprints.publish('nap', { definition: { id: 'nap', goal: 'g', steps: [{ id: 'a', sleep: '1d' }] } });
    const id = await host({}).start({ steps: [{ id: 'a', run: 'nap' }] });
    const { waits } = await reaches(id, 'waiting');
    await client.runs.cancel(id);
    expect((await reaches(waits[0].child, 'ended')).outcome).toBe('cancelled');
  });
});

describe('onFailure', () => {
  const onFailure = [
    { id: 'pause', sleep: 1 },
    { id: 'notify', skill: 'notify', input: '${{ error.reason }} at ${{ error.step || the end }}' },
  ];
  const steps = ['a', 'b'].map((id) => ({ id, skill: 'pass', input: id }));

  it.each([
    [{ steps }, []],
    [{ steps: [{ id: 'a', skill: 'fail' }] }, ['skill_failed at a']],
    [{ steps, budget: { steps: 1 } }, ['budget_spent at b']],
    [{ steps, reflect: { expect: [{ step: 'a', equals: 'z' }] } }, ['goal_not_met at the end']],
  ])('runs once for any failure, and leaves the outcome as it is (%#)', async (definition, expected) => {
    const told = [];
    const notify = (text) => (told.push(text), fail());
    const { error } = await host({ skills: { pass, fail, notify } }).run({ ...definition, onFailure });
    expect([told, error?.reason]).toEqual([expected, expected[0]?.split(' ')[0]]);
  });
});

it('ends the other waits of a run that has failed, before its onFailure waits for the same signal', async () => {
  await client.blueprints.publish('idle', { definition: { id: 'idle', goal: 'g', steps: [{ id: 'a', sleep: '1d' }] } });
  const id = await host({}).start({
    concurrency: 3,
    steps: [
      { id: 'child', run: 'idle' },
      { id: 'hook', waitFor: { signal: 'go' } },
      { id: 'ask', approval: 'Well?' },
    ],
    onFailure: [{ id: 'cleared', waitFor: { signal: 'go' } }],
  });
  const { waits } = await shows(id, ({ waits }) => waits.length === 3);
  await client.runs.reject(id);
  expect((await reaches(waits.find(({ child }) => child).child, 'ended')).outcome).toBe('cancelled');
  await shows(id, ({ waits }) => waits.map(({ step }) => step).join() === 'cleared');
  await client.runs.signal(id, { name: 'go' });
  expect((await reaches(id, 'ended')).error.step).toBe('ask');
});

it('reuses nothing after a step that was skipped before, and now runs', async () => {
  const steps = [
    { id: 'build', skill: 'pass', if: 'context.build' },
    { id: 'pack', skill: 'pass' },
    { id: 'ship', skill: 'fail' },
  ];
  const { id } = await host({ skills: { pass, fail } }).run({ steps });
  await client.runs.start('built', { from: id, context: { build: true } });
  await reaches('built', 'ended');
  expect(await statuses('built')).toEqual(['build succeeded', 'pack succeeded', 'ship failed']);
});

it('reuses a loop, a wait and a skipped step in a rerun, unless what they were given has changed', async () => {
  const ran = [];
  const skills = { work: (input) => ran.push(input), ship: (isReady) => isReady || fail() };
  const { start } = host({ skills });
  const id = await start({
    context: { list: [1, 2], ready: false },
    steps: [
      { id: 'go', waitFor: { signal: 'go' } },
      { id: 'off', skill: 'work', if: false },
      { id: 'each', skill: 'work', forEach: '${{ context.list }}', input: '${{ item }}' },
      { id: 'ship', skill: 'ship', input: '${{ context.ready }}' },
    ],
  });
  await client.runs.signal(id, { name: 'go' });
  await reaches(id, 'ended');

  await client.runs.start('same', { from: id });
  await reaches('same', 'ended');
  expect(await statuses('same')).toEqual(['go reused', 'off skipped', 'each reused', 'ship failed']);
  await client.runs.start('changed', { from: 'same', context: { list: [3], ready: true } });
  expect([(await reaches('changed', 'ended')).outcome, ran]).toEqual(['succeeded', [1, 2, 3]]);
});

it("sends a prompt's schema to the model, and tries again if the reply does not fit", async () => {
  const provider = await ProviderServer.start('openai-compatible');
  provider.answer = (_, reply) => {
    reply.text(JSON.stringify({ label: provider.requests.length === 1 ? 'idea' : 'bug' }));
    reply.finish();
  };
  const { run } = host({ env: { ...provider.env, WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm' } });
  const schema = { type: 'object', properties: { label: { enum: ['bug', 'spam'] } }, required: ['label'] };
  const { id, output } = await run({
    skills: { classify: { prompt: 'Classify', schema } },
    steps: [{ id: 'a', skill: 'classify', retries: 1, backoffMs: 0 }],
  });
  expect([output, (await traceOf(id))[0].error.message]).toEqual([
    { label: 'bug' },
    'Its output does not fit its schema: reply.label must be one of bug, spam',
  ]);
  expect(JSON.stringify(provider.requests[0])).toContain('spam');
});
