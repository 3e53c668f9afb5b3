import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Api, Child, defer, tempDir, until } from '@testing';

const SLOW_MS = 600_000;

// As in a user's own shell: without what the `npm run` that started these tests put in the environment.
const env = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^npm_(?!config_(registry|cache)$)/.test(name))
    .map((name) => [name, undefined]),
);

async function sh(cwd, program, ...args) {
  const { code, stdout, stderr } = await new Child(program, args, { cwd, env }).result();
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code}:\n${stdout}\n${stderr}`);
  return stdout;
}

const install = (cwd, ...args) => sh(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...args);

async function dev(program, cwd) {
  const child = new Child(program, ['dev', '--port', 0, '--nats-port', 0], { cwd, env });
  return { child, url: await child.prints(/Wakeline is ready at (\S+)/, 90_000) };
}

/** A git repository of the working tree, so that uncommitted changes are tested too. */
let repository;
beforeAll(async () => {
  repository = tempDir();
  const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    encoding: 'utf8',
  });
  for (const file of files.split('\0').filter((name) => name && existsSync(name))) cpSync(file, join(repository, file));
  await sh(repository, 'git', 'init', '--quiet');
  await sh(repository, 'git', 'add', '.');
  await sh(
    repository,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    'commit',
    '--quiet',
    '-m',
    'Snapshot',
  );
});

const USER_PROGRAM = `
import { trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { AgentBuilder, Client } from 'wakeline';
import { Worker } from 'wakeline/worker';

const spans = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }));

const url = process.argv[2];
const agent = new AgentBuilder('mine', 'scout', '1.0.0').build();
const attachment = await agent.attach({ url });
await agent.start();
await attachment.detach();
const client = new Client({ url });
const { entity } = await client.agents.transition('mine', { to: 'paused' });
// @ts-expect-error The types know the states.
const wrong: 'flying' = entity.state;
const worker = new Worker({ url, pool: 'mine', fallback: 'echo' });
await client.conversations.create('talk', { pool: 'mine' });
const { position } = await client.conversations.send('talk', { text: 'hi' });
for await (const item of client.stream('talk', { after: position })) if (item.type === 'end') break;
await worker.stop();
console.log(JSON.stringify([wrong, spans.getFinishedSpans().map(({ name }) => name)]));
`;

it(
  'runs from a fresh clone with npm start, and installs globally from its tarball',
  async () => {
    const home = tempDir();
    const clone = join(home, 'clone');
    await sh(home, 'git', 'clone', '--quiet', repository, clone);
    const start = new Child('npm', ['start', '--', '--port', 0, '--nats-port', 0], { cwd: clone, env, detached: true });
    const interrupt = () => process.kill(-start.process.pid, 'SIGINT');
    defer(() => start.process.exitCode ?? start.process.signalCode ?? interrupt());
    const url = await start.prints(/Wakeline is ready at (\S+)/, SLOW_MS);
    await until(async () => (await new Api(url).read('/v1/agents?state=running&label=demo')).items.length === 3);
    const states = async () =>
      (await new Api(url).read('/v1/runs')).items.map(({ state, outcome }) => outcome ?? state);
    await until(async () => (await states()).sort().join() === 'succeeded,waiting');
    await until(async () => (await new Api(url).read('/v1/boards/demo')).landed > 0);
    expect(await sh(clone, 'npx', '--no', 'wakeline', 'agent', 'list', '--url', url)).toMatch(
      /ticker +ticker +1.0.0 +running/,
    );
    expect(existsSync(join(clone, 'dist/types'))).toBe(false);
    interrupt();
    await start.exited;
    expect(await sh(clone, 'git', 'status', '--porcelain')).toBe('');

    await sh(clone, 'npm', 'pack', '--pack-destination', home);
    const tarball = join(
      home,
      readdirSync(home).find((name) => name.endsWith('.tgz')),
    );
    await install(home, '--global', '--prefix', join(home, 'global'), tarball);
    const bin = join(home, 'global/bin/wakeline');
    const installed = await dev(bin, home);
    await sh(home, bin, 'exec', '--url', installed.url, '--id', 'hello', '--', 'true');
    await new Api(installed.url).reaches('hello', 'stopped');
    const imported = await sh(
      join(home, 'global/lib'),
      process.execPath,
      '--input-type=module',
      '-e',
      `console.log(typeof (await import('wakeline')).Agent)`,
    );
    expect([imported, await installed.child.kill('SIGTERM')]).toEqual(['function\n', 0]);
  },
  SLOW_MS,
);

it(
  'installs into a project from a git URL, with types, and with spans that arrive',
  async () => {
    const project = join(tempDir(), 'project');
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{"type":"module"}');
    writeFileSync(join(project, 'main.ts'), USER_PROGRAM);
    await install(project, `git+file://${repository}`, '@opentelemetry/sdk-trace-base@2.12.2', '@types/node@20');
    await sh(
      project,
      process.execPath,
      resolve('node_modules/typescript/bin/tsc'),
      '--strict',
      '--module',
      'nodenext',
      '--types',
      'node',
      'main.ts',
    );
    const { child, url } = await dev(join(project, 'node_modules/.bin/wakeline'), project);
    expect(JSON.parse(await sh(project, process.execPath, 'main.js', url))).toEqual([
      'paused',
      expect.arrayContaining(['lifecycle.start', 'chat echo']),
    ]);
    const example = new Child(process.execPath, ['node_modules/wakeline/examples/runs/worker.mjs'], {
      cwd: project,
      env: { WAKELINE_URL: url },
    });
    expect(await example.result()).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/count succeeded.*\bthe: 2/s),
    });
    expect(await child.kill('SIGTERM')).toBe(0);
  },
  SLOW_MS,
);
