import { FAMILY, freePort, node, processState, startDev, until, wakeline } from '@testing';

let dev, api, id;
let count = 0;
beforeAll(async () => ({ api } = dev = await startDev()));
beforeEach(() => (id = `program-${++count}`));

const exec = (program, ...flags) => wakeline(['exec', '--url', dev.url, '--id', id, ...flags, '--', ...program]);
const pidsOf = async (child) => (await child.prints(/pids (\d+ \d+)/)).split(' ');
const allBecome = (pids, state) => until(() => pids.every((pid) => processState(pid) === state));
const path = async () => (await api.path(id)).join(' ');

async function order(verb, state) {
  await api.must(id, verb);
  return api.reaches(id, state);
}

async function running(...flags) {
  const child = exec(FAMILY, ...flags);
  const pids = await pidsOf(child);
  await api.reaches(id, 'running');
  return { child, pids };
}

it("records exit code 0 as stopped, with the agent's profile and the program's output", async () => {
  const flags = ['--name', 'job', '--version', '2.0', '--label', 'team=a=b', '--capability', '@scope/search@1.2'];
  const result = await exec(['sh', '-c', 'echo "$WAKELINE_AGENT_ID $0"', '$(not run) --id'], ...flags).result();
  expect(result).toMatchObject({ code: 0, stdout: `${id} $(not run) --id\n` });
  await until(async () => (await api.agent(id)).lease === null);
  expect(await api.agent(id)).toMatchObject({
    name: 'job',
    version: '2.0',
    state: 'stopped',
    labels: { team: 'a=b' },
    capabilities: [{ name: '@scope/search', version: '1.2' }],
  });
});

it.each([
  ['a crash', node(`console.error('out of tokens'); process.exit(3)`), 3, /^exit code 3: out of tokens$/],
  ['a signal', ['sh', '-c', 'kill -s KILL $$'], 137, /^killed by SIGKILL$/],
  ['a missing program', ['no-such-program'], 127, /can't run no-such-program: no such program/],
  [
    '1.1 MiB of stderr',
    node(`process.stderr.write('😀'.repeat(290_000) + '\\0end!'); process.exitCode = 2`),
    2,
    /^exit code 2: (😀)+\0end!$/,
  ],
])("records %s as failed, and exits with the program's code", async (_, program, code, reason) => {
  expect(await exec(program).exited).toBe(code);
  expect((await api.reaches(id, 'failed')).reason).toMatch(reason);
});

it('pauses, resumes and stops the whole process group, and starts it again', async () => {
  const { child, pids } = await running();
  await order('pause', 'paused');
  await allBecome(pids, 'paused');
  await order('resume', 'running');
  await allBecome(pids, 'running');
  await order('pause', 'paused');
  expect((await order('stop', 'stopped')).lease).not.toBeNull();
  expect(pids.map(processState)).toEqual(['gone', 'gone']);
  await order('start', 'running');
  await until(() => child.stdout.match(/pids/g).length === 2);
});

it('stops with SIGTERM, and then with SIGKILL', async () => {
  const stubborn = node(
    `process.on('SIGTERM', () => console.log('ignored')); console.log('pid', process.pid); setInterval(() => {}, 99)`,
  );
  const child = exec(stubborn, '--grace-ms', 1500);
  const pid = await child.prints(/pid (\d+)/);
  await api.reaches(id, 'running');
  await order('stop', 'stopped');
  expect([child.stdout.includes('ignored'), processState(pid)]).toEqual([true, 'gone']);
});

it("gives the whole grace period to a process of the group that has closed exec's pipe", async () => {
  const saver = `process.on('SIGTERM', () => setTimeout(() => process.exit(console.log('saved')), 700)); console.log('up'); setInterval(() => {}, 99)`;
  const child = exec(['sh', '-c', '"$@" 2>/dev/null; true', 'sh', ...node(saver)]);
  await child.prints(/^up/);
  await api.reaches(id, 'running');
  await order('stop', 'stopped');
  expect(await child.prints(/saved/, 5000)).toBe('saved');
});

it('slows the program down when nobody reads its stderr, and still takes orders', async () => {
  const child = exec(['sh', '-c', 'echo "pid $$"; head -c 100000000 /dev/zero >&2; echo finished'], '--ttl-ms', 3000);
  child.process.stderr.pause();
  await api.reaches(id, 'running');
  for (let round = 0; round < 20; round++) await order('pause', 'paused').then(() => order('resume', 'running'));
  await order('stop', 'stopped');
  expect(child.stdout).not.toContain('finished');
  child.process.stderr.resume();
});

it('leaves no process behind when the program ends before its children', async () => {
  const child = exec(['sh', '-c', 'sleep 600 & echo "pids $$ $!"']);
  const pids = await pidsOf(child);
  expect([await child.exited, ...pids.map(processState)]).toEqual([0, 'gone', 'gone']);
});

it('leaves no process behind when exec is killed, and its agent fails after the default TTL', async () => {
  const { child, pids } = await running();
  await order('pause', 'paused');
  await child.kill('SIGKILL');
  const killedMs = Date.now();
  await allBecome(pids, 'gone');
  const { reason, updatedAt } = await api.reaches(id, 'failed');
  expect(reason).toBe('lease expired: no heartbeat from its holder for 10 s');
  expect(Date.parse(updatedAt) - killedMs).toBeLessThanOrEqual(15_000);
});

it.each([
  ['on-failure', 'exit 5', 5, 'starting running failed'],
  ['always', 'true', 0, 'starting running stopping stopped'],
])('restarts %s, and gives up on a crash loop', async (policy, script, code, round) => {
  const child = exec(['sh', '-c', script], '--restart', policy, '--backoff-ms', 10, '--max-restarts', 2);
  const warning = code === 0 ? 'warning: gave up restarting' : 'failed (gave up';
  expect(await child.result()).toMatchObject({ code, stderr: expect.stringContaining(warning) });
  await until(async () => (await api.history(id)).at(-1).type.includes('detached'));
  expect(await path()).toBe([round, round, round].join(' '));
  expect((await api.agent(id)).reason).toMatch(/^gave up after 2 restarts/);
});

it('can be stopped while it waits to restart', async () => {
  exec(['false'], '--restart', 'always', '--backoff-ms', 30_000);
  await until(async () => (await path()) === 'starting running failed starting');
  expect(await order('stop', 'stopped')).toMatchObject({ standingOrder: 'stop' });
});

it('stops the program and detaches on SIGTERM, and its successor runs it again', async () => {
  const { child, pids } = await running('--name', 'kept', '--label', 'a=b');
  expect([await child.kill('SIGTERM'), ...pids.map(processState)]).toEqual([0, 'gone', 'gone']);
  await until(async () => (await api.agent(id)).lease === null);
  expect(await api.agent(id)).toMatchObject({ state: 'stopped', reason: 'its supervisor got SIGTERM' });
  await running('--version', '2');
  expect(await api.agent(id)).toMatchObject({ name: 'kept', version: '2', labels: { a: 'b' } });
});

describe.each(['SIGTERM', 'SIGKILL'])('across its own restart by %s', (signal) => {
  it.each([
    ['stop', 'stopped', 'start'],
    ['pause', 'paused', 'resume'],
  ])('honours an order to %s', async (verb, state, lift) => {
    const { child } = await running('--ttl-ms', 3000);
    await order(verb, state);
    await child.kill(signal);
    const successor = exec(FAMILY);
    await until(async () => (await api.agent(id)).lease.holder.endsWith(`:${successor.process.pid}`));
    await successor.prints(/ordered to stop|is paused/);
    await api.reaches(id, state);
    expect(successor.stdout).toBe('');
    await order(lift, 'running');
    await allBecome(await pidsOf(successor), 'running');
  });
});

it('never runs a second copy beside a live holder, or changes its profile', async () => {
  await running();
  const second = await exec(FAMILY, '--wait-ms', 600, '--label', 'second=yes').result();
  expect(second).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('is held by') });
  expect((await api.agent(id)).labels).toEqual({});
});

it('stops its program when it resumes from a freeze and finds its lease gone', async () => {
  const { child, pids } = await running('--ttl-ms', 3000);
  child.process.kill('SIGSTOP');
  await api.reaches(id, 'failed');
  const next = exec(FAMILY);
  await next.prints(/waiting for last holder/);
  expect(await child.kill('SIGCONT')).toBe(1);
  expect(child.stderr).toContain('lost lease');
  const nextPids = await pidsOf(next);
  await api.reaches(id, 'running');
  expect([...pids, ...nextPids].map(processState)).toEqual(['gone', 'gone', 'running', 'running']);
  expect(await path()).toBe('starting running failed starting running');
});

it('takes its id from any host name, and serves probes', async () => {
  const port = await freePort();
  wakeline(['exec', '--url', dev.natsUrl, '--probe-port', port, '--label', 'in=pod', '--', ...FAMILY], {
    HOSTNAME: 'web-0.svc.local',
  });
  const probes = () =>
    Promise.all(['live', 'ready'].map(async (name) => (await fetch(`http://127.0.0.1:${port}/health/${name}`)).status));
  ({ id } = await until(async () => (await api.read('/v1/agents?label=in=pod&state=running')).items[0]));
  expect([id, await probes()]).toEqual([expect.stringMatching(/^web-0-svc-local-/), [200, 200]]);
  await order('pause', 'paused');
  expect(await probes()).toEqual([200, 503]);
});
