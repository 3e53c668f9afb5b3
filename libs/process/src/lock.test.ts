import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Child, defer, tempDir } from '@testing';
import { buildSync } from 'esbuild';
import { takeLock, waitForLock } from './index.js';

const library = join(tempDir(), 'process.cjs');
buildSync({ entryPoints: ['libs/process/src/index.ts'], outfile: library, bundle: true, platform: 'node' });
const OWN_NETWORK = ['unshare', '--map-root-user', '--net'];
const itWithNamespaces = spawnSync(OWN_NETWORK[0], [...OWN_NETWORK.slice(1), 'true']).status === 0 ? it : it.skip;
const itOnLinux = process.platform === 'linux' ? it : it.skip;

const fileOf = (name) => `/tmp/wakeline-${name.split(':')[0]}.lock`;
/** The answer of `waitForLock`, or 'held' if the lock is still held after `forMs`. */
const checkLock = (name, forMs = 20_000) => waitForLock(name, AbortSignal.timeout(forMs)).catch(() => 'held');

/** Starts a process that takes a lock, and then runs the code `afterLocking`. */
async function startHolder(commandPrefix = [], afterLocking = 'setInterval(() => {}, 999)') {
  const script = `require(${JSON.stringify(library)}).takeLock().then((lock) => { console.log(lock.name); ${afterLocking} })`;
  const [program, ...args] = [...commandPrefix, process.execPath, '-e', script];
  const child = new Child(program, args);
  const name = await child.prints(/^(\S+)\n/);
  defer(() => rmSync(fileOf(name), { force: true }));
  return { child, name };
}

it('releases one lock of a process without releasing the others', async () => {
  const first = await takeLock();
  const second = await takeLock();
  const waiting = checkLock(first.name);
  expect(await checkLock(first.name, 200)).toBe('held');
  first.release();
  expect([await waiting, await checkLock(first.name), await checkLock(second.name, 200)]).toEqual([true, true, 'held']);
});

it('stays held while its process is paused, and is free once the process is killed', async () => {
  const { child, name } = await startHolder();
  child.process.kill('SIGSTOP');
  const waiting = checkLock(name);
  expect(await checkLock(name, 200)).toBe('held');
  await child.kill('SIGKILL');
  expect(await waiting).toBe(true);
});

itOnLinux('is seen from another /tmp in the same network namespace, as after a restart within a pod', async () => {
  const { child, name } = await startHolder();
  rmSync(fileOf(name));
  expect(await checkLock(name, 200)).toBe('held');
  await child.kill('SIGKILL');
  expect(await checkLock(name)).toBe(true);
});

itWithNamespaces('is seen from another network namespace only with the same /tmp', async () => {
  const { child, name } = await startHolder(OWN_NETWORK);
  expect(await checkLock(name, 200)).toBe('held');
  await child.kill('SIGKILL');
  expect(await checkLock(name)).toBe(true);
  rmSync(fileOf(name));
  expect(await checkLock(name)).toBe(false);
});

it.each([
  ['lock.release()', true],
  ['lock.release(); process.exit()', true],
  ['throw new Error("a crash")', true],
  ['lock.discard()', false],
])('leaves its file for a successor unless it was discarded, after %s', async (ending, isLeft) => {
  const { child, name } = await startHolder([], ending);
  await child.exited;
  expect(existsSync(fileOf(name))).toBe(isLeft);
});

it('counts a missing file as a free lock on macOS only if the machine has rebooted since', async () => {
  const platform = Object.getOwnPropertyDescriptor(process, 'platform');
  const lockName = (atMs) => ['0'.repeat(16), '0'.repeat(16), '', '', '', atMs].join(':');
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  try {
    expect([await checkLock(lockName(1)), await checkLock(lockName(Date.now()))]).toEqual([true, false]);
  } finally {
    Object.defineProperty(process, 'platform', platform);
  }
});

itOnLinux('is free after a reboot, and cannot be checked from another machine with the same name', async () => {
  const [, token, machine, , network] = (await takeLock()).name.split(':');
  const lockName = (id, atMs) => ['0'.repeat(16), token, id, 'anotherboot', network, atMs].join(':');
  // Without a machine id, as in most containers, a reboot can't be told from another machine.
  expect(await checkLock(lockName(machine, 1))).toBe(machine !== '');
  expect([await checkLock(lockName('another', 1)), await checkLock(lockName(machine, Date.now()))]).toEqual([
    false,
    false,
  ]);
});

it.each(['', 'anything', '../../run/other:x::::1'])('connects to nothing for the name %j', async (name) => {
  expect(await checkLock(name)).toBe(false);
});
