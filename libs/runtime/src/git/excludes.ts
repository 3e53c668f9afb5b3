import { readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Git } from './git.js';

/** Lines for an ignore file, which match just what is untracked now. A folder with nothing tracked in it is one line. */
export async function untrackedPatterns(git: Git): Promise<string> {
  const paths = await git.read([
    'ls-files',
    '-z',
    '--others',
    '--exclude-standard',
    '--directory',
    '--no-empty-directory',
  ]);
  return paths
    .split('\0')
    .filter(Boolean)
    .map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`)
    .join('');
}

/**
 * The same folder, where git also ignores the patterns in a file. All worktrees share `info/exclude`, so this goes by
 * the environment, which reaches a program's own git too. It takes the place of the user's ignore file, so it has a copy.
 */
export async function ignoring(git: Git, patterns: string): Promise<Git> {
  const env = git.options.env ?? process.env;
  const configured = (await git.attempt(['config', '--path', 'core.excludesFile'])).stdout.trim();
  const users = configured || join(env.XDG_CONFIG_HOME || join(env.HOME ?? '/', '.config'), 'git', 'ignore');
  const own = await readFile(resolve(git.dir, users), 'utf8').catch(() => '');
  const both = `${patterns}.ignore`;
  await writeFile(both, `${own}\n${await readFile(patterns, 'utf8')}`);
  const count = Number(env.GIT_CONFIG_COUNT ?? 0);
  return git.at(git.dir, {
    GIT_CONFIG_COUNT: String(count + 1),
    [`GIT_CONFIG_KEY_${count}`]: 'core.excludesFile',
    [`GIT_CONFIG_VALUE_${count}`]: both,
  });
}
