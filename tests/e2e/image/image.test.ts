import { chmodSync, readFileSync } from 'node:fs';
import {
  ADMIN_TOKEN,
  Api,
  BillingProvider,
  defer,
  freePort,
  GUARDED,
  newDatabase,
  say,
  startNats,
  tempDir,
  until,
} from '@testing';
import { Client } from '@wakeline/sdk';
import { callModel } from '../deploy/proxy-call.js';
import { findEngine } from './engine.js';

const BUILD_TIMEOUT_MS = 30 * 60_000;
const services = {};
let engine, natsUrl, admin;

function writableFolder() {
  const folder = tempDir();
  chmodSync(folder, 0o777);
  return folder;
}

async function finish(args, options) {
  const { child } = await engine.run(args, options);
  const { code, stdout, stderr } = await child.result();
  if (code !== 0) throw new Error(`${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

const asAdmin = () => ({ env: { WAKELINE_URL: admin.url, WAKELINE_TOKEN: ADMIN_TOKEN } });
const inShell = (id, script) => finish(['exec', '--id', id, '--', 'sh', '-ec', script], asAdmin());

beforeAll(async () => {
  engine = await findEngine();
  await engine.build();
  natsUrl = await startNats();
}, BUILD_TIMEOUT_MS);

it('has the version of this release', async () => {
  expect((await finish(['--version'])).trim()).toBe(JSON.parse(readFileSync('package.json', 'utf8')).version);
});

it('runs the four services and the worker', async () => {
  const env = {
    ...GUARDED,
    WAKELINE_HOST: '127.0.0.1',
    WAKELINE_DRAIN_MS: '0',
    WAKELINE_NATS_URL: natsUrl,
    WAKELINE_DATABASE_URL: await newDatabase(),
  };
  const worker = {
    env: { ...env, WAKELINE_TOKEN: ADMIN_TOKEN, WAKELINE_PROVIDER: 'echo' },
    volumes: { '/tmp': writableFolder() },
  };
  for (const name of ['worker', 'gateway', 'registry', 'persistence', 'lifecycle']) {
    const port = await freePort();
    const container = await engine.run(['serve', name, '--port', port], name === 'worker' ? worker : { env });
    services[name] = { ...container, api: new Api(`http://127.0.0.1:${port}`, ADMIN_TOKEN) };
  }
  for (const { child } of Object.values(services)) await child.prints(/"msg":"ready"/);
  admin = services.gateway.api;

  const client = new Client({ url: admin.url, token: ADMIN_TOKEN });
  await client.conversations.create('talk');
  expect(await say(client, 'talk', 'hello')).toMatchObject({ role: 'model', outcome: 'completed' });
  expect(await admin.get('/', { accept: 'text/html' })).toMatchObject({
    status: 200,
    body: expect.stringContaining('<script'),
  });
});

it('runs the proxy, which prices a call with the prices that are outside the bundle', async () => {
  const provider = await BillingProvider.start();
  defer(() => provider.close());
  const env = {
    ...provider.env,
    WAKELINE_HOST: '127.0.0.1',
    WAKELINE_DRAIN_MS: '0',
    WAKELINE_NATS_URL: natsUrl,
    WAKELINE_TOKEN: ADMIN_TOKEN,
  };
  const port = await freePort();
  services.proxy = await engine.run(['serve', 'proxy', '--port', port], { env });
  await services.proxy.child.prints(/"msg":"ready"/);

  const { status, call } = await callModel(`http://127.0.0.1:${port}`, ADMIN_TOKEN, 'hello');
  expect(status).toBe(200);
  const { calls } = new Client({ url: admin.url, token: ADMIN_TOKEN });
  await until(async () => (await calls.get(call)).outcome === 'succeeded');
  expect((await calls.get(call)).costUsd).toBeCloseTo(provider.billUsd(), 8);
});

it('runs as a user who is not root, and who has a name and a home', async () => {
  const printed = await inShell('user', 'id -u; id -un; echo "$HOME"; stat -c %U "$HOME"');
  expect(printed.trim().split('\n')).toEqual(['65532', 'wakeline', '/home/wakeline', 'wakeline']);
});

it("can't write even to that home", async () => {
  expect(await inShell('writer', 'touch "$HOME/file" 2>&1 || true')).toContain('Read-only file system');
});

it('has glibc, and a git and an ssh that accept its user', async () => {
  const printed = await inShell('tools', 'getconf GNU_LIBC_VERSION; git --version; ssh -G forge.example 2>&1');
  expect(printed).toMatch(/^glibc .*^git version .*^user wakeline$/ms);
});

it("has the program that compose's health check runs", async () => {
  const [, check] = /test: \[CMD, (.*7420.*)\]/.exec(readFileSync('docker-compose.yml', 'utf8'));
  const script = check.replaceAll(',', '').replace('http://127.0.0.1:7420', admin.url);
  expect(JSON.parse(await inShell('health', script))).toMatchObject({ status: 'ok' });
});

it('reaps a process whose parent has gone', async () => {
  const script = `
    orphan=$(sh -c 'sleep 0.1 >/dev/null & echo $!')
    for try in $(seq 300); do [ -e /proc/$orphan ] || { echo collected; exit; }; sleep 0.1; done`;
  expect(await inShell('orphans', script)).toContain('collected');
});

it('supervises a program that obeys orders, and stops it on SIGTERM', async () => {
  const agent = await engine.run(['exec', '--id', 'scout', '--', 'sleep', '600'], asAdmin());
  await admin.reaches('scout', 'running');
  await admin.must('scout', 'pause');
  await admin.reaches('scout', 'paused');
  expect(await agent.stop()).toBe(0);
  await admin.reaches('scout', 'stopped');
});

it('backs up the log, and restores it to another NATS', async () => {
  const volumes = { '/backup': writableFolder() };
  expect(await finish(['backup', '/backup', '--nats', natsUrl], { volumes })).toContain('Added');
  const empty = await startNats();
  expect(await finish(['restore', '/backup', '--nats', empty], { volumes })).toContain('Restored');
  expect(JSON.parse(await finish(['verify', '--no-views', '--json', '--nats', empty]))).toMatchObject({ ok: true });
  // Only the image's user may delete what it wrote.
  await finish(['exec', '--id', 'sweep', '--', 'find', '/backup', '-mindepth', '1', '-delete'], {
    ...asAdmin(),
    volumes,
  });
});

it('stops each service on SIGTERM', async () => {
  for (const { stop, child } of Object.values(services)) {
    await stop();
    expect(await child.result()).toEqual({ code: 0, stdout: expect.any(String), stderr: '' });
  }
});
