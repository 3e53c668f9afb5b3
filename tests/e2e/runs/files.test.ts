// `wakeline run FILE`, as a person uses it.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir, until, wakeline } from '@testing';
import { client, dev, traceOf } from './hosting.js';

/** A folder with a blueprint in it, and the commands that a person runs there. */
function folderWith(blueprint, name = 'b.yaml') {
  const dir = tempDir();
  const save = (text, file = name) => writeFileSync(join(dir, file), text);
  const start = (...args) => wakeline(args, { WAKELINE_URL: dev.url }, dir);
  const linesOf = (file) => (existsSync(join(dir, file)) ? readFileSync(join(dir, file), 'utf8').match(/.+/g) : []);
  save(blueprint);
  return { save, start, linesOf, run: (...args) => start('run', name, ...args).result() };
}

const statuses = async (id) => (await traceOf(id)).map(({ step, status }) => `${step} ${status}`);

it('gives a program each value as it was typed', async () => {
  const { run } = folderWith(`id: typed
goal: g
context: { python: 3.10, zip: 02134, sha: 12e3, mode: 0o755, flag: True, all: [3.9, 3.10], deep: { v: 1.0 } }
skills:
  arguments: { command: [echo, '\${{ input }}', '\${{ context.all }}', 'v\${{ context.deep.v }}', '\${{ context.no || 2.50 }}'] }
  variable: { command: [printenv, V], env: { V: '\${{ context.python }}' } }
  stdin: { command: [cat] }
steps:
  - { id: a, skill: arguments, input: ['\${{ context.zip }}', '\${{ context.sha }}', '\${{ context.mode }}', '\${{ context.flag }}', 1.10] }
  - { id: b, skill: variable }
  - { id: c, skill: stdin, input: 3.10 }
  - { id: d, skill: stdin, input: { python: '\${{ context.python }}', zip: 02134, count: 3, on: True } }
  - { id: e, skill: stdin, input: }
`);
  expect(await run('--id', 'typed')).toMatchObject({ code: 0 });
  const trace = await traceOf('typed');
  expect(trace.map(({ output }) => output)).toEqual([
    '02134 12e3 0o755 True 1.10 3.9 3.10 v1.0 2.50\n',
    '3.10\n',
    '3.10',
    '{"python":3.10,"zip":"02134","count":3,"on":true}',
    '',
  ]);
  expect(trace[2].input).toBe('3.10');
});

it("passes on the numbers of a step's JSON as it printed them, also from a step that is reused", async () => {
  const json = '{"v":3.10,"exact":0.12345678901234567890123,"all":[1e3,2,true]}';
  const { run } = folderWith(`id: printed
goal: g
skills:
  print: { command: [echo, '${json}'], output: json }
  say: { command: [sh, -c, 'echo "$1"; cat; exit 1', sh, '\${{ steps.a.output.v }}'] }
steps: [{ id: a, skill: print }, { id: b, skill: say, input: '\${{ steps.a.output }}' }]`);
  await run('--id', 'printed');
  await run('--id', 'printed-again', '--from', 'printed');
  expect(await statuses('printed-again')).toEqual(['a reused', 'b failed']);
  for (const id of ['printed', 'printed-again']) expect((await traceOf(id))[1].output).toBe(`3.10\n${json}`);
});

it('keeps the spelling of JSON in --context, also in a run that repeats that one', async () => {
  const { run, start } = folderWith(`id: flags
goal: g
skills: { say: { command: [sh, -c, 'echo "$@"; exit 1', sh, '\${{ context.python }}', '\${{ context.ids }}'] } }
steps: [{ id: a, skill: say }]`);
  await run('--id', 'flags', '--context', '{"python": 3.10, "ids": [12345678901234567890, 7]}');
  await run('--id', 'flags-again', '--from', 'flags');
  for (const id of ['flags', 'flags-again'])
    expect(await traceOf(id)).toMatchObject([{ output: '3.10 12345678901234567890 7\n' }]);
  await start('run', 'start', 'queued', '--blueprint', 'flags', '--pool', 'none', '--context', '{"python":3.10}')
    .exited;
  expect((await client.runs.events('queued')).items[0].event.data.context).toBe('{"python":3.10}');
});

it('names each blank value that would become text, before any step runs', async () => {
  const { run, linesOf } = folderWith(`id: blank
goal: g
context: { city: , street: ~, floor: null, db: { host: }, optional: }
skills:
  mark: { command: [sh, -c, 'echo ran >> marks'] }
  say: { command: [echo, '\${{ context.city }}', '\${{ input.street }}', '\${{ context.db.host }}', '\${{ input.more || - }}'] }
steps:
  - { id: a, skill: mark, input: '\${{ context.floor }}' }
  - { id: b, skill: say, input: { street: '\${{ context.street }}', more: '\${{ context.optional }}' } }
`);
  const { code, stderr } = await run();
  expect([code, linesOf('marks')]).toEqual([1, []]);
  expect(stderr.match(/(?<=--context )\S+/g).sort()).toEqual([
    `'{"db":{"host":VALUE}}'`,
    'city=VALUE',
    'floor=VALUE',
    'street=VALUE',
  ]);
});

it('reuses a step only if its input is the same, and runs every step after one that is not reused', async () => {
  const blueprint = (fetched) => `id: deploy
goal: g
context: { v: 1.0 }
skills:
  fetch: { command: [echo, ${fetched}] }
  build: { command: [sh, -c, 'echo "built $0" > built', '\${{ context.v }}'] }
  pack: { command: [cp, built, packed] }
  deploy: { command: [sh, -c, 'test -e up && echo "$(cat packed) as $0"', '\${{ context.v }}'] }
steps: [{ id: fetch, skill: fetch }, { id: build, skill: build }, { id: pack, skill: pack }, { id: deploy, skill: deploy }]`;
  const { run, save } = folderWith(blueprint('main'));
  await run('--id', 'first');
  await run('--id', 'same', '--from', 'first', '--context', 'v=1.0');
  expect(await statuses('same')).toEqual(['fetch reused', 'build reused', 'pack reused', 'deploy failed']);

  save('', 'up');
  expect(await run('--id', 'newer', '--from', 'same', '--context', 'v=2.0')).toMatchObject({
    stdout: 'built 2.0 as 2.0\n',
    stderr: expect.stringMatching('Step build and those after it run again'),
  });
  expect(await statuses('newer')).toEqual(['fetch reused', 'build succeeded', 'pack succeeded', 'deploy succeeded']);

  save(blueprint('other'));
  await run('--id', 'mended', '--from', 'first');
  expect((await statuses('mended'))[0]).toBe('fetch succeeded');
});

it('names the unfinished run after a kill or a Ctrl-C, and repeats none of its steps', async () => {
  const { start, run, save, linesOf } = folderWith(
    `id: slow
goal: g
skills:
  mark: { command: [sh, -c, 'echo a >> marks'] }
  wait: { command: [sh, -c, 'cat; echo b >> waits; until [ -e go ]; do sleep 0.05; done'] }
steps: [{ id: a, skill: mark }, { id: b, skill: wait }]`,
    'my job.yaml',
  );
  const begin = async (nth, ...args) => {
    const child = start('run', 'my job.yaml', '--ttl-ms', 3000, ...args);
    await until(() => linesOf('waits').length === nth);
    return child;
  };
  const killed = await begin(1);
  const id = await killed.prints(/run (\S+) has started/);
  // A run whose process is alive is no reason not to start another.
  const beside = await begin(2, '--json');
  await beside.kill('SIGINT');
  const [, other] = /wakeline run 'my job.yaml' --id ([\w-]+)/.exec(beside.stderr);
  await client.runs.cancel(other);
  await killed.kill('SIGKILL');

  const refusal = await run();
  expect([refusal.code, linesOf('marks')]).toEqual([1, ['a', 'a']]);
  expect(refusal.stderr).toContain(`is unfinished, at step b; go on with \`wakeline run 'my job.yaml' --id ${id}\``);

  save('', 'go');
  expect(await run('--context', 'for=another')).toMatchObject({ code: 0, stderr: expect.stringContaining(id) });
  expect(await run('--id', id)).toMatchObject({ code: 0 });
  expect(linesOf('marks')).toHaveLength(3);
});

it('says who approved each step of a run', async () => {
  const { start } = folderWith(`id: gated
goal: g
skills: { say: { command: [echo], approval: true } }
steps: [{ id: plan, skill: say }, { id: apply, skill: say }]`);
  const running = start('run', 'b.yaml', '--id', 'gated');
  for (const [step, person] of Object.entries({ plan: 'first-approver', apply: 'second-approver' })) {
    const { token } = await client.tokens.create(person, { role: 'operator' });
    await running.prints(new RegExp(`step ${step} waits for a person`));
    expect(await start('run', 'approve', 'gated', '--token', token).result()).toMatchObject({ code: 0, stderr: '' });
  }
  await running.exited;
  const { stdout } = await start('why', 'run', 'gated').result();
  expect(stdout).toMatch(/step apply approved\n +by second-approver.*step plan approved\n +by first-approver/s);
});

it('names the command that resumes a run whose process was killed at an approval', async () => {
  const { start, run } = folderWith(`id: orphan
goal: g
skills: { say: { command: [echo], approval: true } }
steps: [{ id: apply, skill: say }]`);
  const running = start('run', 'b.yaml', '--id', 'orphan');
  await running.prints(/step apply waits for a person/);
  await running.kill('SIGKILL');
  const hint = { code: 0, stderr: expect.stringContaining('go on with `wakeline run FILE --id orphan`') };
  expect(await start('run', 'approve', 'orphan').result()).toMatchObject(hint);
  expect(await start('why', 'run', 'orphan').result()).toMatchObject(hint);
  expect(await run('--id', 'orphan')).toMatchObject({ code: 0 });
});
