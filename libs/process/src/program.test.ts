import { mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { node, processState, until } from '@testing';
import { outputOf, Program, runToEnd } from './index.js';

const sh = (script) => ['sh', '-c', script];
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'wakeline-process-')));
afterAll(() => rmSync(folder, { recursive: true }));
const environmentSeenWith = async (options) =>
  JSON.parse(await outputOf(node('console.log(JSON.stringify(process.env))'), options));

describe.each([false, true])('with sharesGroup %s', (sharesGroup) => {
  it.each([
    ['nothing', undefined],
    ['no bytes', ''],
    ['a line', 'héllo\n'],
    ['more than a pipe holds', 'x'.repeat(300_000)],
  ])('lets a program open its streams by name, when its input is %s', async (_, stdin) => {
    const script = 'echo a > /dev/stdout; cat /dev/stdin; echo b > /dev/fd/1; echo c > /dev/stderr; echo d >&2';
    expect(await runToEnd(sh(script), { stdin, sharesGroup })).toMatchObject({
      code: 0,
      stdout: `a\n${stdin ?? ''}b\n`,
      stderr: 'c\nd\n',
    });
  });

  it('stops a program that takes too long', async () => {
    const { failure, signal } = await runToEnd(['sleep', '600'], { timeoutMs: 50, sharesGroup });
    expect([failure, signal]).toEqual(['it did not end within 0.05 s', 'SIGTERM']);
  });
});

it('keeps the streams of programs that start together apart', async () => {
  const inputs = Array.from({ length: 40 }, (_, index) => `input ${index}`);
  expect(await Promise.all(inputs.map((stdin) => outputOf(['cat'], { stdin })))).toEqual(inputs);
});

it('leaks no descriptor, whether or not a program starts or reads its input', async () => {
  const runThreePrograms = async () => {
    await expect(runToEnd(['no-such-program'], { stdin: '' })).rejects.toMatchObject({ code: 'ENOENT' });
    await expect(runToEnd(['echo', '\0'], { stdin: '' })).rejects.toMatchObject({ code: 'ERR_INVALID_ARG_VALUE' });
    await outputOf(['true'], { stdin: 'x'.repeat(300_000) });
  };
  const before = readdirSync('/dev/fd').length;
  for (let count = 0; count < 40; count++) await runThreePrograms();
  // Up to 12 spare pipes wait for the next programs.
  expect(readdirSync('/dev/fd').length - before).toBeLessThanOrEqual(24);
});

it('names the program and quotes its stderr when it fails', async () => {
  await expect(outputOf(sh('echo broken >&2; exit 3'))).rejects.toThrow('sh failed: exit code 3: broken');
});

it('signals the program alone, and ends all that the program started', async () => {
  let output = '';
  const script = 'trap "echo got" USR1; sleep 600 & echo $!; while :; do wait; done';
  const program = await Program.start(sh(script), {
    onStdout: (chunk) => {
      output += chunk;
    },
  });
  const helper = await until(() => parseInt(output));
  program.signal('SIGUSR1');
  await until(() => output.includes('got'));
  expect(processState(helper)).toBe('running');
  expect(await program.stop(5000)).toMatchObject({ signal: 'SIGTERM' });
  expect(processState(helper)).toBe('gone');
});

describe('variables that name a folder or a repository', () => {
  const locations = { OLDPWD: '/before', INIT_CWD: '/ours', GIT_DIR: '/ours/.git', GIT_INDEX_FILE: '.git/index' };
  const env = { ...locations, PWD: '/ours', GIT_AUTHOR_NAME: 'kept' };

  it('are left out in another folder, unless they are meant for the program', async () => {
    const given = await environmentSeenWith({ cwd: folder, env, ownEnv: { GIT_DIR: '/chosen' } });
    expect(given).toMatchObject({ PWD: folder, GIT_AUTHOR_NAME: 'kept', GIT_DIR: '/chosen' });
    expect(Object.keys(locations).filter((name) => name in given)).toEqual(['GIT_DIR']);
  });

  it('are kept in the same folder, where a wrong PWD is corrected and a right one keeps its spelling', async () => {
    expect(await environmentSeenWith({ env })).toMatchObject({ ...locations, PWD: process.cwd() });
    const link = join(folder, 'link');
    symlinkSync(process.cwd(), link);
    expect(await environmentSeenWith({ env: { PWD: link } })).toMatchObject({ PWD: link });
  });
});

it('neither continues a program that may not run, nor wakes it to stop', async () => {
  const program = await Program.start(['sleep', '600']);
  program.mayRun = () => false;
  program.pause();
  await until(() => processState(program.pid) === 'paused');
  program.resume();
  expect(processState(program.pid)).toBe('paused');
  expect(await program.stop(600_000)).toMatchObject({ signal: 'SIGKILL' });
});
