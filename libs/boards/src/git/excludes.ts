import { readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Git } from './git.js';

/** Git tries every pattern on every path, so a larger folder gets one pattern, and not one for each file. */
const MAX_NAMED_FILES = 200;

/**
 * Lines for an ignore file, which match what is untracked now. They include what git ignores already, since a later
 * commit may stop ignoring it.
 */
export async function untrackedPatterns(git: Git): Promise<string> {
  const list = async (...flags: string[]): Promise<string[]> =>
    (await git.read(['ls-files', '-z', '--others', ...flags])).split('\0').filter(Boolean);
  const outermost = await list('--directory', '--no-empty-directory');
  const filesIn = new Map(outermost.map((path) => [path, [] as string[]]));
  for (const file of await list()) filesIn.get(outermostOf(file, filesIn))?.push(file);
  return [...filesIn]
    .flatMap(([path, files]) => (files.length > MAX_NAMED_FILES ? [path] : files))
    .map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`)
    .join('');
}

/** The folder among these that a file is in, or else the file itself. */
function outermostOf(file: string, folders: ReadonlyMap<string, unknown>): string {
  for (let end = file.indexOf('/'); end >= 0; end = file.indexOf('/', end + 1)) {
    if (folders.has(file.slice(0, end + 1))) return file.slice(0, end + 1);
  }
  return file;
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
