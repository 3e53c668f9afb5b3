import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { processState, ProviderServer, Proxy, serve, tempDir, until, wakeline } from '@testing';
import { callsOf, client, dev, host, reaches, stepsOf, stopWorkers, traceOf } from './hosting.js';

afterEach(stopWorkers);

const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : []);
/** A skill that records outside the log that it ran, and under which idempotency key. */
const MARK = 'echo "$WAKELINE_STEP $WAKELINE_ATTEMPT $WAKELINE_IDEMPOTENCY_KEY" >> "$WAKELINE_RUN_ID"';

it('ends each run the same when its worker is killed before or after any write, and repeats nothing that was finished', async () => {
  const dir = tempDir();
  const provider = await ProviderServer.start('openai-compatible');
  const steps = [
    { id: 'one', skill: 'add', input: 'a' },
    { id: 'two', skill: 'flaky', input: '${{ steps.one.output }}' },
    { id: 'three', skill: 'say', input: '${{ steps.two.output }}' },
    { id: 'four', skill: 'add', input: '${{ steps.three.output }}' },
  ].map((step) => ({ ...step, reason: 'it is needed' }));
  const purposeOf = ({ messages: [{ text }] }) =>
    /^You plan/.test(text) ? 'plan' : /^You judge/.test(text) ? 'reflect' : 'step';
  provider.answer = (request, reply) => {
    const said = { plan: { steps }, reflect: { goalMet: true, summary: 'Done.', lessons: ['A lesson'] } }[
      purposeOf(request)
    ];
    reply.text(said ? JSON.stringify(said) : `${request.messages[0].text.split(' ').at(-1)}m`);
    reply.finish();
  };
  const skills = {
    add: { command: ['sh', '-c', `${MARK}; echo "$(cat)+"`], cwd: dir },
    flaky: { command: ['sh', '-c', `${MARK}; [ "$WAKELINE_ATTEMPT" = 2 ] && cat`], cwd: dir, retries: 1, backoffMs: 0 },
  };
  writeFileSync(join(dir, 'skills.json'), JSON.stringify({ skills }));
  const proxy = await Proxy.before(dev.url);
  const env = {
    ...{ ...provider.env, WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'm', WAKELINE_POOL: 'crashing' },
    ...{ WAKELINE_SKILLS_FILE: join(dir, 'skills.json'), WAKELINE_MAX_RUNS: '100', WAKELINE_TURN_TTL_MS: '6000' },
  };
  const start = async (id) => {
    const definition = {
      ...{
        id,
        goal: `The goal of ${id} .`,
        skills: { add: {}, flaky: {}, say: { prompt: 'For ${{ run.id }} . ${{ input }}' } },
      },
      ...{ reflect: { by: 'model' }, remember: { result: '${{ steps.four.output }}' } },
    };
    await client.blueprints.publish(id, { definition });
    await client.runs.start(id, { blueprint: id, pool: 'crashing', persistent: true });
  };
  const writeOf = (path) =>
    /^\/v1\/(?:runs|memories|blueprints)\/([a-z]+\d*)[\w-]*\/(advance|plan|attempt|call|reflect|remember|record)$/.exec(
      path,
    );
  async function ending(id) {
    const { outcome, usage } = await reaches(id, 'ended');
    const files = await client.runFiles(id);
    return JSON.parse(
      JSON.stringify({
        ...{ outcome, tokens: usage.tokens, steps: usage.steps, uses: (await client.blueprints.get(id)).succeeded },
        phases: (await client.runs.log(id)).items.flatMap(({ phase }) => phase ?? []),
        trace: (await traceOf(id))
          .filter(({ status }) => status !== 'interrupted')
          .map(({ step, attempt, status, input, output }) => [step, attempt, status, input, output]),
        calls: (await callsOf(id)).map(({ purpose, response }) => [purpose, response]),
        memories: (await client.memories.list({ agent: id })).items.map(({ text }) => text).sort(),
        reflection: files['reflection_summary.yaml'].split('reflection:')[1],
      }).replaceAll(id, 'ID'),
    );
  }

  const doomed = await serve('worker', { ...env, WAKELINE_URL: proxy.url });
  await start('calm');
  const expected = await ending('calm');
  expect(expected).toMatchObject({ outcome: 'succeeded', uses: 1, memories: expect.arrayContaining(['a+m+']) });
  const writes = proxy.seen.flatMap(({ path }) => writeOf(path)?.[2] ?? []);
  expect(writes).toHaveLength(20);

  // Each run gets as far as its own write, which never arrives or is never answered. Then one kill ends them all.
  const cuts = new Map(
    writes.flatMap((_, at) => ['request', 'reply'].map((what) => [`${what}${at}`, { at, what, seen: 0 }])),
  );
  proxy.loses = (path) => {
    const cut = cuts.get(writeOf(path)?.[1]);
    if (cut && cut.seen++ >= cut.at) return { what: cut.what, lost: () => (cut.reached = true) };
  };
  for (const id of cuts.keys()) await start(id);
  await until(() => [...cuts.values()].every(({ reached }) => reached), 90_000);
  await doomed.child.kill('SIGKILL');
  await serve('worker', { ...env, WAKELINE_NATS_URL: dev.natsUrl });

  const once = linesOf(join(dir, 'calm')).length;
  for (const [id, { at, what }] of cuts) {
    expect([id, await ending(id)]).toEqual([id, expected]);
    // Only work whose report never arrived is done again.
    const lost = what === 'request' ? writes[at] : undefined;
    const ran = linesOf(join(dir, id));
    const asked = provider.requests.filter(({ messages }) => messages.at(-1).text.includes(` ${id} .`));
    const program = lost === 'attempt' && writes[at - 1] !== 'call';
    expect([id, ran.length, new Set(ran).size, asked.length]).toEqual([
      id,
      once + Number(program),
      once,
      3 + Number(lost === 'call'),
    ]);
    // Each attempt that ran twice shows in the trace as interrupted.
    const cutShort = (await traceOf(id)).filter(({ status }) => status === 'interrupted');
    for (const line of ran.filter((line, index) => ran.indexOf(line) < index))
      expect(cutShort.map(({ step, attempt }) => `${step} ${attempt}`)).toEqual([line.split(' ', 2).join(' ')]);
  }
});

it('resumes with the same --id after a kill or a Ctrl-C, and leaves no program behind', async () => {
  const dir = tempDir();
  // The program's input ends only once its worker has finished starting it.
  const wait = `input=$(cat); ${MARK}; echo $$ >> pids; while [ ! -e go ]; do sleep 0.05; done; echo "$input"`;
  const blueprint = {
    ...{
      id: 'local',
      goal: 'g',
      skills: { mark: { command: ['sh', '-c', `${MARK}; echo first`] }, wait: { command: ['sh', '-c', wait] } },
    },
    steps: [
      { id: 'a', skill: 'mark' },
      { id: 'b', skill: 'wait', input: '${{ steps.a.output }}' },
    ],
  };
  writeFileSync(join(dir, 'b.json'), JSON.stringify(blueprint));
  const run = () => wakeline(['run', 'b.json', '--id', 'mine', '--ttl-ms', 3000], { WAKELINE_URL: dev.url }, dir);
  for (const [nth, signal, code] of [
    [0, 'SIGKILL', 'SIGKILL'],
    [1, 'SIGINT', 130],
  ]) {
    const child = run();
    const pid = await until(() => linesOf(join(dir, 'pids'))[nth]);
    expect(await child.kill(signal)).toBe(code);
    await until(() => processState(pid) === 'gone');
  }
  expect(await client.runs.get('mine')).toMatchObject({ state: 'queued', step: 'b' });
  writeFileSync(join(dir, 'go'), '');
  for (const said of ['goes on from step b', 'nothing runs again'])
    expect(await run().result()).toEqual({ code: 0, stdout: 'first\n', stderr: expect.stringMatching(said) });
  const ran = linesOf(join(dir, 'mine'));
  expect([ran.map(([step]) => step).join(''), new Set(ran).size]).toEqual(['abbb', 2]);
  expect((await traceOf('mine')).map(({ step, status, error }) => [step, status, error?.message])).toEqual([
    ['a', 'succeeded', undefined],
    ['b', 'interrupted', 'It was cut short, because its worker fell silent'],
    ['b', 'interrupted', 'It was cut short, because its worker gave it back'],
    ['b', 'succeeded', undefined],
  ]);
  writeFileSync(join(dir, 'b.json'), JSON.stringify({ ...blueprint, goal: 'another' }));
  expect(await run().result()).toMatchObject({ code: 1, stderr: expect.stringMatching('differs from this file') });
});

it('refuses a frozen worker that resumes after a takeover, and that worker then stops its skill', async () => {
  const proxy = await Proxy.before(dev.url);
  let stale;
  const frozen = host({
    url: proxy.url,
    ttlMs: 2000,
    skills: { work: (_, { signal }) => new Promise(() => (stale = signal)) },
  });
  const id = await frozen.start(stepsOf('work'));
  await until(() => stale);
  proxy.breaks(/./);
  host({ pool: frozen.pool, skills: { work: () => 'the second' } });
  await reaches(id, 'ended');
  proxy.breaks(/^$/);
  await until(() => stale.aborted);
  expect(await traceOf(id)).toMatchObject([{ status: 'interrupted' }, { output: 'the second' }]);
});

it('fails a step during which three workers have died, and still reflects and persists', async () => {
  const pool = 'poisoned';
  await client.blueprints.publish(pool, { definition: { id: pool, goal: 'g', ...stepsOf('work') } });
  await client.runs.start(pool, { blueprint: pool, pool });
  const claim = () => until(() => client.runs.claim(pool, { worker: 'doomed', pool, ttlMs: 1000 }));
  const { lease } = await claim();
  for (const to of ['loaded', 'planning']) await client.runs.advance(pool, { lease, to });
  await client.runs.plan(pool, { lease, by: 'blueprint', decisions: [{ step: 'work', skill: 'work', reason: '' }] });
  await client.runs.advance(pool, { lease, to: 'executing' });
  await claim();
  await claim();
  let ran = false;
  host({ pool, skills: { work: () => (ran = true) } });
  expect(await reaches(pool, 'ended')).toMatchObject({
    error: { reason: 'workers_lost', step: 'work' },
    provenance: { run: pool },
  });
  expect(ran).toBe(false);
});
