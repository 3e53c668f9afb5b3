import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, closeSync, openSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { Child, CLI, defer, messagesIn, node, processState, say, serve, tempDir, until, wakeline } from '@testing';
import { calling, client, commanded, dev, stopWorkers } from './worker/hosting.js';

const { api } = dev;
const onLinux = process.platform === 'linux' ? it : it.skip;
let id;
let count = 0;
beforeEach(() => (id = `program-${++count}`));
afterEach(stopWorkers);

const sh = (script) => ['sh', '-c', script];
const execArgs = (program, ...flags) => ['exec', '--url', dev.url, '--id', id, ...flags, '--', ...program];
const exec = (program, ...flags) => wakeline(execArgs(program, ...flags));
/** A program that prints each of these signals as it gets it. */
const listener = (signals) =>
  node(`for (const name of ${JSON.stringify(signals)}) process.on(name, () => console.log('got', name));
    console.log('pid', process.pid); setInterval(() => {}, 99)`);

async function running(child) {
  const pid = await child.prints(/pid (\d+)/);
  await api.reaches(id, 'running');
  return pid;
}

/** Once an order has been carried out, the process has dealt with all earlier signals. */
async function stillTakesOrders() {
  await api.must(id, 'pause');
  await api.reaches(id, 'paused');
  await api.must(id, 'resume');
  await api.reaches(id, 'running');
}

describe('a program can open its standard streams by name, such as /dev/stdout', () => {
  const BY_NAME = 'set -e; cat /dev/stdin > /dev/stdout; echo said > /dev/stderr';

  it("under exec, even if exec's own streams are sockets", async () => {
    const child = spawn(process.execPath, [CLI, ...execArgs(sh(BY_NAME))]);
    defer(() => child.kill('SIGKILL'));
    child.stdin.end('given\n');
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: 'given\n', stderr: expect.stringMatching(/^said$/m) });
  });

  it('under exec, without emptying a file that is its stdout, or hiding that the file refuses a write', async () => {
    const log = join(tempDir(), 'o.log');
    writeFileSync(log, 'earlier\n');
    async function execInto(mode) {
      const fd = openSync(log, mode);
      const args = [CLI, ...execArgs(sh('echo a; echo b > /dev/stdout'))];
      const child = spawn(process.execPath, args, { stdio: ['ignore', fd, 'pipe'] });
      defer(() => child.kill('SIGKILL'));
      closeSync(fd);
      const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
      return { code, stderr };
    }
    expect(await execInto('a')).toMatchObject({ code: 0 });
    expect(await execInto('r')).toEqual({ code: 1, stderr: expect.stringContaining('output could not be written') });
    expect(readFileSync(log, 'utf8')).toBe('earlier\na\nb\n');
  });

  it('in a step, whose PWD is its own folder', async () => {
    const [cwd, dir] = [realpathSync(tempDir()), tempDir()];
    const skills = {
      copy: { command: sh(BY_NAME) },
      where: { command: node('console.log(process.env.PWD, process.env.OLDPWD, process.env.GIT_DIR)'), cwd },
    };
    const steps = [
      { id: 'where', skill: 'where' },
      { id: 'copy', skill: 'copy', input: '${{ steps.where.output }}' },
    ];
    writeFileSync(join(dir, 'b.yaml'), JSON.stringify({ id, goal: 'Copy', skills, steps }));
    const env = { WAKELINE_URL: dev.url, PWD: dir, OLDPWD: '/', GIT_DIR: join(dir, '.git') };
    const { code, stdout } = await wakeline(['run', 'b.yaml'], env, dir).result();
    expect([code, stdout.trim()]).toEqual([0, `${cwd} undefined undefined`]);
  });

  it('in run_program and in an MCP server', async () => {
    const files = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
    const server = ['sh', '-ec', 'exec "$@" < /dev/stdin > /dev/stdout 2> /dev/stderr', 'sh', process.execPath, files];
    const tools = { programs: ['sh'], mcp: { files: { command: [...server, '{workspace}'], permission: 'read' } } };
    const hosted = await commanded({ tools, env: { PATH: process.env.PATH } });
    await client.settings.change(hosted.pool, { autoExecute: true });
    const conversation = await hosted.begin({ permissions: ['read', 'execute'] });
    const calls = [
      ['run_program', { program: 'sh', args: ['-c', BY_NAME] }],
      ['files__list_allowed_directories', {}],
    ];
    await say(client, conversation, calling(...calls));
    const results = (await messagesIn(client, conversation)).filter(({ role }) => role === 'tool');
    expect(results.map((result) => result.text)).toEqual(['said\n', expect.stringContaining(conversation)]);
  });
});

describe('signals', () => {
  it('are passed on by exec, which keeps running and opens no debugger', async () => {
    const signals = ['SIGUSR1', 'SIGUSR2', 'SIGQUIT', 'SIGALRM', 'SIGWINCH', 'SIGVTALRM'];
    const child = exec(listener(signals));
    await running(child);
    for (const name of signals) {
      child.process.kill(name);
      await child.prints(new RegExp(`^got ${name}`, 'm'), 10_000);
    }
    await stillTakesOrders();
    expect(child.stderr).not.toMatch(/debugger|inspector/i);
  });

  it("that mean nothing to dev or serve leave them running, and don't open a debugger", async () => {
    const gateway = await serve('gateway', { WAKELINE_NATS_URL: dev.natsUrl });
    for (const { child, api: itsApi } of [gateway, dev]) {
      for (const name of ['SIGUSR1', 'SIGUSR2', 'SIGALRM', 'SIGHUP']) child.process.kill(name);
      expect((await itsApi.get('/v1/agents')).status).toBe(200);
      expect((await itsApi.get('/health/ready')).status).toBe(200);
      expect(child.stderr).not.toMatch(/debugger|inspector/i);
    }
    expect(await gateway.child.kill('SIGQUIT')).toBe(0);
  });

  it('leave a program running after a hangup, under nohup', async () => {
    const child = new Child('nohup', [process.execPath, CLI, ...execArgs(listener([]))]);
    const pid = await running(child);
    child.process.kill('SIGHUP');
    await stillTakesOrders();
    await until(() => processState(pid) === 'running');
    expect(await api.path(id)).toEqual(['starting', 'running', 'paused', 'running']);
  });

  onLinux('include SIGHUP for a program that reloads on it, where there is no terminal to hang up', async () => {
    const child = new Child(process.execPath, [CLI, ...execArgs(listener(['SIGHUP']))], { detached: true });
    await running(child);
    child.process.kill('SIGHUP');
    expect(await child.prints(/^got (\w+)/m, 10_000)).toBe('SIGHUP');
  });
});

describe('a program that has run, and then fails to start,', () => {
  /** A program that makes itself unavailable on its first run, as an upgrade would. */
  function upgraded(takeAway) {
    const path = join(tempDir(), 'program');
    const script = `#!/bin/sh\nif [ -e "$0.ran" ]; then echo back; exec sleep 600; fi\n: > "$0.ran"; ${takeAway}; exit 1\n`;
    writeFileSync(path, script, { mode: 0o755 });
    return path;
  }

  it.each([
    ['missing', 'always', 'mv "$0" "$0.new"', (path) => renameSync(`${path}.new`, path)],
    ['not executable', 'on-failure', 'chmod a-x "$0"', (path) => chmodSync(path, 0o755)],
  ])('is restarted when it was %s for a while, under --restart %s', async (_, policy, takeAway, putBack) => {
    const path = upgraded(takeAway);
    const child = exec([path], '--restart', policy, '--backoff-ms', 50, '--max-restarts', 100);
    await child.prints(/is starting \(restart 3, after can't run/);
    putBack(path);
    await child.prints(/^back/);
    expect((await api.reaches(id, 'running')).lease).not.toBeNull();
  });

  it('is given up on as in any crash loop', async () => {
    const child = exec([upgraded('rm "$0"')], '--restart', 'always', '--backoff-ms', 10, '--max-restarts', 2);
    expect(await child.exited).toBe(127);
    await until(async () => (await api.agent(id)).lease === null);
    expect((await api.agent(id)).reason).toMatch(/gave up after 2 restarts; can't run .*: no such program/);
  });
});

it('does not restart a program that has never run', async () => {
  expect(await exec(['no-such-program'], '--restart', 'always').exited).toBe(127);
  await api.reaches(id, 'failed');
  expect(await api.path(id)).toEqual(['starting', 'failed']);
});

describe('exec exits on SIGTERM while nobody reads', () => {
  const FLOOD = sh('head -c 100000000 /dev/zero >&2 & head -c 100000000 /dev/zero; sleep 600');

  it('its sockets', async () => {
    const child = spawn(process.execPath, [CLI, ...execArgs(FLOOD)]);
    defer(() => child.kill('SIGKILL'));
    await api.reaches(id, 'running');
    await stillTakesOrders();
    child.kill('SIGTERM');
    await until(() => child.exitCode !== null || child.signalCode, 15_000);
    expect(child.exitCode).toBe(0);
  });

  onLinux('the one pipe that is both its stdout and its stderr', async () => {
    const notes = join(tempDir(), 'notes');
    const script = '{ "$@" 2>&1 & echo "pid $!" >> "$0"; wait $!; echo "code $?" >> "$0"; } | sleep 600';
    const shell = spawn('sh', ['-c', script, notes, process.execPath, CLI, ...execArgs(FLOOD)], {
      detached: true,
      stdio: 'ignore',
    });
    defer(() => process.kill(-shell.pid, 'SIGKILL'));
    const noted = (name) => until(() => new RegExp(`${name} (\\d+)`).exec(readFileSync(notes, 'utf8'))[1], 15_000);
    await api.reaches(id, 'running');
    await stillTakesOrders();
    process.kill(Number(await noted('pid')), 'SIGTERM');
    expect(await noted('code')).toBe('0');
  });
});
