import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defer, processState, Proxy, scope, startDev, tempDir, until, wakeline } from '@testing';
import { Agent } from '@wakeline/sdk';

const dev = await startDev();
const { api } = dev;
const TTL_MS = 2000;
const logger = { info() {}, warn() {}, error() {} };
let id, file, proxy, undo;
let count = 0;

beforeEach(async () => {
  undo = scope();
  id = `single-${++count}`;
  file = join(tempDir(), 'ticks');
  proxy = await Proxy.before(dev.url);
});
afterEach(() => undo());

const cut = () => proxy.breaks(/./);
const mend = () => (proxy.refuses = () => false);
const ticks = () => readFileSync(file, 'utf8').trim().split('\n');
/** The copies in the order in which they worked. Two at once would take turns again and again. */
const turns = () => ticks().filter((name, at, all) => name !== all[at - 1]);

/** A copy that appends its name to the shared file while it runs. */
function copy(name, { url = dev.url, host = 'here', flags = [], env = {} } = {}) {
  const script = 'echo "pid $$ fence $WAKELINE_FENCE"; while :; do echo "$1" >> "$0"; sleep 0.05; done';
  const args = ['exec', '--url', url, '--id', id, ...flags, '--', 'sh', '-c', script, file, name];
  return wakeline(args, { HOSTNAME: host, ...env });
}

async function holder({ flags = [], ...options } = {}) {
  const child = copy('old', { url: proxy.url, flags: ['--ttl-ms', TTL_MS, ...flags], ...options });
  const pid = Number(await child.prints(/pid (\d+)/));
  await api.reaches(id, 'running');
  return Object.assign(child, { pid });
}

/** Waits until the successor has either started or reported that it can't, and expects the latter. */
async function waits(successor) {
  await successor.prints(/waiting for last holder|pid \d/);
  expect(successor.stdout).toBe('');
  return until(() => api.agent(id).then((agent) => agent.lostHolder.successor && agent));
}

async function tookTurns() {
  await until(() => ticks().filter((name) => name === 'new').length >= 5);
  expect(turns()).toEqual(['old', 'new']);
}

const fenceOf = async (child) => Number(await child.prints(/fence (\d+)/));

describe('on one host', () => {
  it("a successor waits while the cut-off holder's program runs, whatever its flags, and starts once that program is gone", async () => {
    const old = await holder();
    cut();
    const successor = copy('new', { flags: ['--take-over'], env: { TMPDIR: tempDir() } });
    expect((await waits(successor)).reason).toMatch(/^lease expired.* still runs on the host "here"/);
    expect(await wakeline(['agent', 'release', id, '--url', dev.url]).result()).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/still runs on the host "here".*End both/),
    });
    expect(processState(old.pid)).toBe('running');

    await old.kill('SIGKILL');
    await tookTurns();
    expect(await fenceOf(successor)).toBeGreaterThan(await fenceOf(old));
    expect(await api.reaches(id, 'running')).toMatchObject({ reason: null, lease: { host: 'here' } });
  });

  it('the lock outlasts a holder and a watchdog that are killed, for as long as their program lives', async () => {
    const old = await holder();
    defer(() => processState(old.pid) === 'gone' || process.kill(-old.pid, 'SIGKILL'));
    const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,command='], { encoding: 'utf8' });
    const [, watchdog] = new RegExp(`^ *(\\d+) +${old.process.pid} /bin/sh -c trap`, 'm').exec(table);
    process.kill(Number(watchdog), 'SIGKILL');
    old.process.kill('SIGKILL');
    await waits(copy('new'));
    process.kill(-old.pid, 'SIGKILL');
    await tookTurns();
  });
});

it.each([
  ['could not detach', cut, true],
  ['has detached', () => undefined, false],
])('a holder that stops and %s leaves its lock file only if a successor may need it', async (_, before, isLeft) => {
  const old = await holder();
  const [token] = (await api.agent(id)).lease.lock.split(':');
  before();
  await old.kill('SIGTERM');
  expect(existsSync(`/tmp/wakeline-${token}.lock`)).toBe(isLeft);
});

describe('from another host', () => {
  it('a successor waits, the agent shows why and how to continue, and an operator lets the successor start', async () => {
    await (await holder()).kill('SIGKILL');
    const successor = copy('new', { host: 'there' });
    const { reason } = await waits(successor);
    expect(reason).toMatch(/^lease expired.*may be cut off.*"here".*wakeline agent release single-\d+.*--take-over/);
    expect(await api.metric('wakeline_successors_waiting')).toBe(1);
    expect((await api.command(id, 'attach')).body).toMatchObject({ code: 'conflict', reason: 'holder_may_run' });

    expect(await wakeline(['agent', 'release', id, '--url', dev.url]).exited).toBe(0);
    await tookTurns();
    await api.reaches(id, 'running');
    expect(await api.metric('wakeline_successors_waiting')).toBe(0);
  });

  it('a successor gives up after --wait-ms, and one with --take-over starts', async () => {
    await (await holder()).kill('SIGKILL');
    await api.reaches(id, 'failed');
    const refused = await copy('new', { host: 'there', flags: ['--wait-ms', 0] }).result();
    expect(refused).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('--take-over') });
    copy('new', { host: 'there', flags: ['--take-over'] });
    await tookTurns();
  });

  it('a successor needs no operator once the holder is back and has ended its program', async () => {
    const old = await holder();
    cut();
    await waits(copy('new', { host: 'there' }));
    mend();
    expect(await old.exited).toBe(1);
    await tookTurns();
  });

  it('a successor needs no operator after a clean stop', async () => {
    await (await holder()).kill('SIGTERM');
    copy('new', { host: 'there' });
    await tookTurns();
  });
});

describe('--when-cut-off freeze', () => {
  const freezing = (ttlMs = TTL_MS) => holder({ flags: ['--when-cut-off', 'freeze', '--ttl-ms', ttlMs] });

  it.each(['here', 'there'])('lets a successor %s start by itself, and never wakes the old program', async (host) => {
    const old = await freezing();
    cut();
    copy('new', { host });
    await tookTurns();
    expect(processState(old.pid)).toBe('paused');
    mend();
    expect([await old.exited, processState(old.pid), turns()]).toEqual([1, 'gone', ['old', 'new']]);
  });

  it('starts a successor on the same host as soon as the program is gone: not before, and not a TTL later', async () => {
    const old = await freezing(60_000);
    cut();
    await api.must(id, 'transition', { to: 'failed' });
    const early = await copy('new', { flags: ['--take-over', '--wait-ms', 0] }).result();
    expect(early).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('is frozen by') });
    await old.kill('SIGKILL');
    copy('new');
    await tookTurns();
  });

  it('freezes the program even if exec itself is stalled', async () => {
    const old = await freezing();
    old.process.kill('SIGSTOP');
    copy('new', { host: 'there' });
    await tookTurns();
    expect([await old.kill('SIGCONT'), turns()]).toEqual([1, ['old', 'new']]);
  });

  it('continues the program if its lease has lasted', async () => {
    const old = await freezing(4000);
    // The heartbeats arrive, and only their answers are lost.
    proxy.loses = () => ({ what: 'reply', lost() {} });
    await until(() => processState(old.pid) === 'paused');
    proxy.loses = () => undefined;
    await until(async () => (await api.path(id)).join(' ').startsWith('starting running paused running'));
    await until(() => processState(old.pid) === 'running');
  });
});

describe("the SDK's agent", () => {
  const make = (hooks) => new Agent({ id, name: id, version: '1', logger, ...hooks });
  async function attach(agent, options) {
    const attachment = await agent.attach({ url: dev.url, ...options });
    defer(() => attachment.detach({ timeoutMs: 100 }));
    return attachment;
  }

  it('gets a successor only when its onStop has returned, and the successor has a higher fence', async () => {
    const steps = [];
    let finishStop;
    const old = make({
      onStop: () => new Promise((resolve) => (finishStop = resolve)).then(() => steps.push('stopped')),
    });
    const { fence } = await attach(old, { url: proxy.url, ttlMs: TTL_MS });
    await old.start();
    cut();
    await api.reaches(id, 'failed');
    const successor = make({ onStart: () => steps.push('started') });
    await expect(attach(successor)).rejects.toMatchObject({
      reason: 'holder_may_run',
      message: expect.stringContaining('still runs'),
    });

    const started = attach(successor, { waitMs: Infinity }).then((attachment) => attachment.bringUp());
    mend();
    await until(() => finishStop);
    expect((await api.agent(id)).lease).toBeNull();
    finishStop();
    await started;
    expect(steps).toEqual(['stopped', 'started']);
    expect(successor.fence).toBeGreaterThan(fence);
  });

  it('can attach again in the process that lost its lease', async () => {
    const agent = make();
    const first = await attach(agent);
    await agent.start();
    await api.must(id, 'transition', { to: 'failed' });
    await first.closed;
    expect((await attach(agent)).fence).toBeGreaterThan(first.fence);
  });

  it('fails a start that is waiting for a lost connection, if the agent is detached meanwhile', async () => {
    const agent = make({ onPause() {} });
    const attachment = await attach(agent, { url: proxy.url, ttlMs: TTL_MS, whenCutOff: 'freeze' });
    await agent.start();
    cut();
    await until(() => agent.state === 'paused');
    await agent.stop();
    const started = agent.start().catch((error) => error.code);
    await attachment.detach({ timeoutMs: 0 });
    expect([await started, agent.state]).toEqual(['internal', 'failed']);
  });

  it('freezes by calling its onPause, and requires that hook', async () => {
    await expect(attach(make(), { whenCutOff: 'freeze' })).rejects.toMatchObject({ code: 'validation' });
    const steps = [];
    const old = make({ onPause: () => steps.push('paused'), onResume: () => steps.push('resumed') });
    const { closed } = await attach(old, { url: proxy.url, ttlMs: TTL_MS, whenCutOff: 'freeze' });
    await old.start();
    cut();
    await (await attach(make({ onStart: () => steps.push('started') }), { waitMs: Infinity })).bringUp();
    const resumed = old.resume().catch((error) => error.code);
    mend();
    await closed;
    expect([steps, await resumed]).toEqual([['paused', 'started'], 'conflict']);
  });
});
