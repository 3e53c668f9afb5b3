import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Child, defer, tempDir } from '@testing';
import { buildSync } from 'esbuild';
import { takeLock, waitForLock } from './index.js';

const library = join(tempDir(), 'process.cjs');
buildSync({ entryPoints: ['libs/process/src/index.ts'], outfile: library, bundle: true, platform: 'node' });
const OWN_NETWORK = ['unshare', '--map-root-user', '--net'];
const withNamespaces = spawnSync(OWN_NETWORK[0], [...OWN_NETWORK.slice(1), 'true']).status === 0 ? it : it.skip;
const onLinux = process.platform === 'linux' ? it : it.skip;

const fileOf = (name) => `/tmp/wakeline-${name.split(':')[0]}.lock`;
const look = (name, forMs = 20_000) => waitForLock(name, AbortSignal.timeout(forMs)).catch(() => 'held');

async function holder(within = [], then = 'setInterval(() => {}, 999)') {
  const script = `require(${JSON.stringify(library)}).takeLock().then((lock) => { console.log(lock.name); ${then} })`;
  const [program, ...args] = [...within, process.execPath, '-e', script];
  const child = new Child(program, args);
  const name = await child.prints(/^(\S+)\n/);
  defer(() => rmSync(fileOf(name), { force: true }));
  return { child, name };
}

it('frees each lock of a process by itself', async () => {
  const [first, second] = [await takeLock(), await takeLock()];
  const waiting = look(first.name);
  expect(await look(first.name, 200)).toBe('held');
  first.release();
  expect([await waiting, await look(first.name), await look(second.name, 200)]).toEqual([true, true, 'held']);
});

it('holds while its process stands still, and is free once that is killed', async () => {
  const { child, name } = await holder();
  child.process.kill('SIGSTOP');
  const waiting = look(name);
  expect(await look(name, 200)).toBe('held');
  await child.kill('SIGKILL');
  expect(await waiting).toBe(true);
});

onLinux('is seen from another /tmp in the same network namespace, as after a restart within a pod', async () => {
  const { child, name } = await holder();
  rmSync(fileOf(name));
  expect(await look(name, 200)).toBe('held');
  await child.kill('SIGKILL');
  expect(await look(name)).toBe(true);
});

withNamespaces('is seen from another network namespace only with the same /tmp', async () => {
  const { child, name } = await holder(OWN_NETWORK);
  expect(await look(name, 200)).toBe('held');
  await child.kill('SIGKILL');
  expect(await look(name)).toBe(true);
  rmSync(fileOf(name));
  expect(await look(name)).toBe(false);
});

it.each([
  ['lock.release()', true],
  ['lock.release(); process.exit()', true],
  ['throw new Error("a crash")', true],
  ['lock.discard()', false],
])('leaves its file for a successor unless it was discarded, after %s', async (ending, isLeft) => {
  const { child, name } = await holder([], ending);
  await child.exited;
  expect(existsSync(fileOf(name))).toBe(isLeft);
});

it('takes a missing file for a reboot on macOS only if there has been one', async () => {
  const platform = Object.getOwnPropertyDescriptor(process, 'platform');
  const taken = (atMs) => ['0'.repeat(16), '0'.repeat(16), '', '', '', atMs].join(':');
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  try {
    expect([await look(taken(1)), await look(taken(Date.now()))]).toEqual([true, false]);
  } finally {
    Object.defineProperty(process, 'platform', platform);
  }
});

onLinux('is free after a reboot, and out of sight on another machine with the same name', async () => {
  const [, token, machine, , network] = (await takeLock()).name.split(':');
  const taken = (id, atMs) => ['0'.repeat(16), token, id, 'anotherboot', network, atMs].join(':');
  // Without a machine id, as in most containers, a reboot can't be told from another machine.
  expect(await look(taken(machine, 1))).toBe(machine !== '');
  expect([await look(taken('another', 1)), await look(taken(machine, Date.now()))]).toEqual([false, false]);
});

it.each(['', 'anything', '../../run/other:x::::1'])('connects to nothing for the name %j', async (name) => {
  expect(await look(name)).toBe(false);
});
