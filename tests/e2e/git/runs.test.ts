import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { openLog, ProviderServer, query, tempDir, until, wakeline } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import { markRestoring } from '@wakeline/log';
import fc from 'fast-check';
import { parse } from 'yaml';
import { client, database, dev, host, stopWorkers } from '../runs/hosting.js';

afterEach(stopWorkers);

const FILES = ['agent_run_log.yaml', 'execution_trace.yaml', 'long_term_memory.json', 'reflection_summary.yaml'];
const VIEWS = ['agent_runs', 'planning_log', 'llm_logs', 'agent_lifecycle_events'];
const repo = tempDir();
const git = (...args) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
    cwd: repo,
    encoding: 'utf8',
  });
const commit = (subject) => git('commit', '--quiet', '--allow-empty', '--no-gpg-sign', '-m', subject);
const begin = (args, env) => wakeline(args, { WAKELINE_URL: dev.url, ...env }, repo);
const cli = (...args) => begin(args).result();
const filesIn = (dir) =>
  Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'utf8')]));
const saved = (name, text) => ((path) => (writeFileSync(path, text), path))(join(tempDir(), name));
git('init', '--quiet');
commit('Add the hull');
commit('Add the mast');

it('runs the shortest blueprint, prints each transition, and writes its four files to a folder that it names', async () => {
  const text =
    'id: lately\ngoal: List what changed lately\nskills:\n  commits: { command: [git, log, --oneline, -20] }\nsteps:\n  - { id: read, skill: commits, retries: 2 }\n';
  const { code, stdout, stderr } = await cli(
    'run',
    saved('b.yaml', `\ufeff${text.replaceAll('\n', '\r\n')}`),
    '--debug',
  );
  expect([code, stdout]).toEqual([0, git('log', '--oneline')]);
  expect(stderr.match(/→ \w+/g).join(' ')).toBe(
    '→ loaded → planning → executing → reflecting → persisted → terminated',
  );
  const files = filesIn(join(repo, /its files are in (\S+)/.exec(stderr)[1]));
  expect([Object.keys(files), git('status', '--porcelain')]).toEqual([FILES, '']);
  expect(parse(files['execution_trace.yaml']).attempts).toMatchObject([{ step: 'read', output: stdout }]);
  expect(parse(files['agent_run_log.yaml']).transitions.filter(({ phase }) => phase)).toHaveLength(7);
  expect(JSON.stringify(await client.events({ limit: 1000 }))).not.toMatch('--oneline');
});

it('has an example that lists commits with no model, and whose second run lists only what is new', async () => {
  const subjects = async () =>
    (await cli('run', resolve('examples/runs/changelog.yaml'))).stdout.match(/(?<=^- )[^(]+(?= \()/gm);
  expect(await subjects()).toEqual(['Add the mast', 'Add the hull']);
  commit('Add the sail');
  expect(await subjects()).toEqual(['Add the sail']);
  expect((await cli('memory', 'list', '--agent', 'changelog', '--key', 'since', '--current')).stdout).toContain(
    git('rev-parse', 'HEAD').trim(),
  );
});

it('has an example that a model plans', async () => {
  const provider = await ProviderServer.start('anthropic');
  const steps = [
    { id: 'read', skill: 'commits', input: { count: 1 }, reason: 'To see the work' },
    { id: 'notes', skill: 'write', input: '${{ steps.read.output }}', reason: 'To write it up' },
  ];
  const said = [JSON.stringify({ steps }), '- It sails\n', '{"goalMet":true,"summary":"Fine."}'];
  provider.answer = (_, reply) => (reply.text(said.shift()), reply.finish());
  const env = { ...provider.env, WAKELINE_PROVIDER: 'anthropic', WAKELINE_MODEL: 'm' };
  const args = ['run', resolve('examples/runs/release-notes.yaml'), '--id', 'notes'];
  expect(await begin(args, env).result()).toMatchObject({ code: 0, stdout: '- It sails\n' });
  expect(provider.requests[1].messages[0].text).toMatch(/alone:\n\nAdd the \w+$/);
  expect((await cli('run', 'decisions', 'notes')).stdout).toMatch(/notes +write +model +To write it up/);
});

it("waits for a person, with only an operator's token, and runs a fixed file again from the step that failed", async () => {
  const { token } = await client.tokens.create('ops', { role: 'operator' });
  const file = (program) => `id: ship\ngoal: g\nskills: {now: {command: [date, +%N]}, ship: {command: [${program}]}}
steps: [{id: build, skill: now, approval: true}, {id: ship, skill: ship, input: '\${{ steps.build.output }}'}]`;
  const first = begin(['run', saved('b.yml', file('false')), '--id', 'ship-1'], { WAKELINE_TOKEN: token });
  await first.prints(/wakeline run approve ship-1/);
  expect(await cli('run', 'approve', 'ship-1')).toMatchObject({ code: 0 });
  expect(await first.result()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/step ship: false: exit code 1.*--from ship-1/s),
  });
  const second = await cli('run', saved('b.yml', file('cat')), '--from', 'ship-1', '--json');
  const [built] = (await client.runs.trace('ship-1')).items;
  expect(JSON.parse(second.stdout)).toMatchObject({
    outcome: 'succeeded',
    output: built.output,
    provenance: { agentHash: expect.not.stringMatching((await client.runs.get('ship-1')).provenance.agentHash) },
  });
});

it('publishes versions of a file, runs any of them on a worker, and says where a file is wrong', async () => {
  const { pool } = host({ skills: { say: (input) => input } });
  const file = (word) => saved('b.yaml', `id: greet\ngoal: g\nsteps:\n  - { id: a, skill: say, input: ${word} }\n`);
  for (const word of ['hello', 'ahoy'])
    expect(await cli('blueprint', 'publish', file(word))).toMatchObject({ code: 0 });
  await cli('run', 'start', 'greeting', '--blueprint', 'greet', '--version', 1, '--pool', pool);
  await until(async () => (await client.runs.trace('greeting')).items[0].output === 'hello');
  expect(await cli('run', file('x, retries: -1'))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/b.yaml:4: steps.0.retries must be at least 0/),
  });
  expect(await cli('run', 'lsit')).toMatchObject({ code: 1, stderr: expect.stringMatching('is no verb') });
});

it('writes the same files after a rebuild, and keeps the SQL views, their grants and what is built on them', async () => {
  const [text] = fc.sample(awkwardText(200), 1).map((text) => `\0\ud83d\\u0000\\\0${text}`);
  const { run } = host({ fallback: 'echo' });
  const steps = [{ id: 'a', skill: 'ask', input: '${{ goal }}' }];
  const { id } = await run(
    { goal: text, steps, skills: { ask: { prompt: 'Say' } }, remember: { it: '${{ goal }}' } },
    { rcId: text.slice(0, 99) },
  );
  const sql = (statement) => query(database, statement);
  await sql('create view mine as select outcome from agent_runs; grant select on wakeline.llm_logs to public');
  const snapshot = async () => {
    const out = tempDir();
    expect(await cli('run', 'export', id, '--out', out)).toMatchObject({ code: 0 });
    return {
      files: filesIn(out),
      rows: await Promise.all(
        VIEWS.map((view) => sql(`select * from ${view} where run_id = '${id}' order by ${view}::text`)),
      ),
    };
  };
  const before = await snapshot();
  expect([
    parse(before.files['agent_run_log.yaml']).goal,
    JSON.parse(before.files['long_term_memory.json']).remembered[0].text,
  ]).toEqual([text, text.replace(/\r?\n$/, '')]);
  expect(before.rows.map(({ length }) => length)).toEqual([1, 1, 1, 9]);
  expect(before.rows[0][0]).toMatchObject({
    outcome: 'succeeded',
    goal: expect.stringMatching(/^\\u0000\\x/),
    started_at: expect.anything(),
  });

  const tableOf = () => sql("select 'wakeline_runs.parts'::regclass::oid");
  const old = await tableOf();
  expect(await cli('rebuild')).toMatchObject({ code: 0 });
  expect(await tableOf()).not.toEqual(old);
  expect(await snapshot()).toEqual(before);
  // As after a restore: the view is of another log, and starts afresh.
  await sql("update wakeline_runs.checkpoint set event_id = 'other'");
  const rebuilt = await tableOf();
  await markRestoring(await openLog(dev.natsUrl), false);
  await until(async () => (await tableOf())[0].oid !== rebuilt[0].oid && (await client.runs.get(id)));
  expect(await snapshot()).toEqual(before);
  expect(
    await sql("select has_table_privilege('public', 'wakeline.llm_logs', 'select') as kept from mine limit 1"),
  ).toEqual([{ kept: true }]);

  // The view had read an event that this log lacks, which is a fault until a person accepts the loss.
  expect((await cli('verify', '--nats', dev.natsUrl)).stdout).toMatch('the log lacks what the views had read');
  expect(await cli('system', 'accept', 'main')).toMatchObject({ code: 0 });
  expect(await cli('verify', '--nats', dev.natsUrl)).toMatchObject({ code: 0 });
  await sql(`update wakeline_runs.parts set json = replace(json, 'succeeded', 'failed') where id = '${id}'`);
  expect(await cli('verify', '--nats', dev.natsUrl)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(`run ${id} differs`),
  });
});
