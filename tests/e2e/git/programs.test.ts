import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { processState, Proxy, startDev, tempDir, until, wakeline } from '@testing';
import { Site } from '@testing/site';
import { Client } from '@wakeline/sdk';

const dev = await startDev();
const client = new Client({ url: dev.url });

/** Starts a command as a git hook in that clone would. */
function fromHook(site, dir, command, ...args) {
  const places = { PWD: dir, GIT_DIR: join(dir, '.git'), GIT_WORK_TREE: dir, GIT_INDEX_FILE: join(dir, '.git/index') };
  return wakeline([command, '--board', site.id, ...args], { ...site.env, ...places, WAKELINE_URL: dev.url }, dir);
}

it("keeps a setup, a program and a check in their worktrees, even if git's variables name the user's own checkout", async () => {
  const site = await Site.open(client, dev.url);
  await client.boards.add(site.id, { item: '1', title: 'Write' });
  const dir = await site.clone('ann');
  const inWorktree = 'test "$(git rev-parse --show-toplevel)" = "$(pwd -P)" && echo here > /dev/stderr';
  const program = `const fs = require('fs');
    fs.writeFileSync(process.env.PWD + '/made.txt', fs.readFileSync('/dev/stdin'))`;
  const work = fromHook(
    site,
    dir,
    'work',
    '--agent',
    'ann',
    '--setup',
    inWorktree,
    '--',
    process.execPath,
    '-e',
    program,
  );
  await until(async () => (await site.states())[1] === 'landed', 20_000);
  expect(await work.kill('SIGTERM')).toBe(0);
  expect([existsSync(join(dir, 'made.txt')), await site.git(dir, 'status', '--short', '--branch')]).toEqual([
    false,
    '## trunk...origin/trunk',
  ]);

  const check = `${inWorktree} && grep Write made.txt`;
  expect(await fromHook(site, site.home, 'bundle', '--check', check).result()).toMatchObject({ code: 0 });
  expect(await site.files()).toEqual(['made.txt', 'shared.txt']);
});

it("lets a user's git hook write to /dev/stderr", async () => {
  const site = await Site.open(client, dev.url);
  await client.boards.add(site.id, { item: '1', title: 'Write' });
  const dir = await site.clone('ann');
  writeFileSync(join(dir, '.git/hooks/pre-push'), '#!/bin/sh -e\necho checked > /dev/stderr\n', { mode: 0o755 });
  await site.cli(dir, 'pop', '--agent', 'ann');
  await site.commit(dir, { 'a.txt': 'a' });
  expect(await site.cli(dir, 'land', '--agent', 'ann')).toMatchObject({ code: 0 });
});

it('keeps work and bundle running through SIGUSR1, SIGUSR2 and a hangup, with no debugger', async () => {
  const site = await Site.open(client, dev.url);
  const commands = [
    site.start(
      await site.clone('bo'),
      'work',
      '--agent',
      'bo',
      '--',
      'sh',
      '-c',
      'echo $WAKELINE_FENCE > "$WAKELINE_ITEM.txt"',
    ),
    site.start(site.home, 'bundle', '--watch', '--check', 'true', '--poll-ms', 200),
  ];
  for (const item of ['1', '2']) {
    await client.boards.add(site.id, { item, title: 'Write' });
    await until(async () => (await site.states())[item] === 'merged', 20_000);
    for (const child of commands) for (const name of ['SIGUSR1', 'SIGUSR2', 'SIGHUP']) child.process.kill(name);
  }
  expect(Number(await site.onRemote('show', 'trunk:2.txt'))).toBe((await client.agents.get('bo')).fence);
  for (const child of commands) {
    expect(await child.kill('SIGTERM')).toBe(0);
    expect(child.stderr).not.toMatch(/debugger|inspector/i);
  }
});

describe('work', () => {
  /** A program that prints its process id, and then waits for the file that the test creates. */
  const WAITER = 'echo "pid $$"; until [ -e "$0" ]; do sleep 0.05; done; echo done > "$WAKELINE_FENCE.txt"';
  let site, dir, go, agent;
  let count = 0;

  beforeEach(async () => {
    site = await Site.open(client, dev.url);
    await client.boards.add(site.id, { item: '1', title: 'Write' });
    agent = `cy${++count}`;
    dir = await site.clone(agent);
    go = join(tempDir(), 'go');
  });

  const start = (script, ...flags) => site.start(dir, 'work', '--agent', agent, ...flags, '--', 'sh', '-c', script, go);
  const lands = () => until(async () => (await site.states())[1] === 'landed');

  async function freezing(ttlMs) {
    const proxy = await Proxy.before(dev.url);
    const child = start(WAITER, '--url', proxy.url, '--ttl-ms', ttlMs, '--when-cut-off', 'freeze');
    return { proxy, child, pid: Number(await child.prints(/pid (\d+)/)) };
  }

  it('freezes its program when it is cut off, and leaves the item and the worktree to its successor', async () => {
    const { proxy, child, pid } = await freezing(2000);
    proxy.breaks(/./);
    const successor = start(`echo half > half.txt; ${WAITER}`);
    await successor.prints(/pid \d+/);
    expect(processState(pid)).toBe('paused');

    proxy.refuses = () => false;
    expect([await child.exited, processState(pid)]).toEqual([1, 'gone']);
    expect((await site.items())[1]).toMatchObject({ state: 'assigned', agent, commit: null });
    writeFileSync(go, '');
    await lands();
    const { commit } = (await site.items())[1];
    expect(await site.onRemote('log', '--format=%s', `trunk..${commit}`)).toBe('Write');
  });

  it('continues its frozen program if the lease has lasted', async () => {
    const { proxy, pid } = await freezing(4000);
    // The heartbeats arrive, and only their answers are lost.
    proxy.loses = () => ({ what: 'reply', lost() {} });
    await until(() => processState(pid) === 'paused');
    writeFileSync(go, '');
    proxy.loses = () => undefined;
    await lands();
  });

  it('begins no second attempt in its worktree while a stop that timed out is still under way', async () => {
    const hook = `#!/bin/sh\nuntil [ -e '${go}' ] || [ ! -d '${dir}' ]; do sleep 0.05; done\n`;
    writeFileSync(join(site.remote.bareDir, 'hooks/pre-receive'), hook, { mode: 0o755 });
    await start(`echo half > half.txt; ${WAITER}`).prints(/pid \d+/);
    const order = (verb, ms) => wakeline(['agent', verb, agent, '--url', dev.url, '--timeout-ms', ms]).result();
    await order('stop', 500);
    // An agent's next hook waits for an aborted one for only 5 s.
    expect(await order('start', 6500)).toMatchObject({ code: 1, stderr: expect.stringContaining('became failed') });
    writeFileSync(go, '');
    expect(await order('start', 30_000)).toMatchObject({ code: 0 });
    await lands();
  });

  it('keeps running when the reader of its output has gone', async () => {
    const child = start(`${WAITER}; echo more`);
    await child.prints(/pid \d+/);
    child.process.stdout.destroy();
    writeFileSync(go, '');
    await lands();
    expect(await child.kill('SIGTERM')).toBe(0);
  });
});
