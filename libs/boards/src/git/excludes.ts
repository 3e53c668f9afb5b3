import { readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Git } from './git.js';

/** Git tries every pattern on every path, so a folder with more files gets one pattern, and not one for each file. */
const MAX_NAMED_FILES = 200;
const SPECIAL_IN_PATTERNS = /[\\*?[ ]/g;

/**
 * Git in the same folder, which also ignores the patterns in a file. An agent's worktree uses this to hide the files
 * that its setup command has created.
 *
 * All worktrees share `info/exclude`, so the patterns are set through the environment, which also reaches the git
 * commands of a coding program.
 */
export async function withIgnorePatterns(git: Git, patternsFile: string): Promise<Git> {
  const env = git.options.env ?? process.env;

  // The setting `core.excludesFile` replaces the user's own ignore file, so the new file starts with a copy of that.
  const { stdout } = await git.tryRun(['config', '--path', 'core.excludesFile']);
  const configHome = env.XDG_CONFIG_HOME || join(env.HOME ?? '/', '.config');
  const userFile = stdout.trim() || join(configHome, 'git', 'ignore');
  const userPatterns = await readFile(resolve(git.dir, userFile), 'utf8').catch(() => '');
  const patterns = await readFile(patternsFile, 'utf8');
  const combinedFile = `${patternsFile}.ignore`;
  await writeFile(combinedFile, `${userPatterns}\n${patterns}`);

  const settingCount = Number(env.GIT_CONFIG_COUNT ?? 0);
  return git.at(git.dir, {
    GIT_CONFIG_COUNT: String(settingCount + 1),
    [`GIT_CONFIG_KEY_${settingCount}`]: 'core.excludesFile',
    [`GIT_CONFIG_VALUE_${settingCount}`]: combinedFile,
  });
}

/**
 * The text of an ignore file that matches all that is untracked now. It includes what git ignores already, since a
 * later commit may stop ignoring that.
 */
export async function untrackedPatternsOf(git: Git): Promise<string> {
  const listUntracked = (...flags: string[]): Promise<string[]> =>
    git.readEntries(['ls-files', '-z', '--others', ...flags]);

  const outermostPaths = await listUntracked('--directory', '--no-empty-directory');
  const filesByPath = new Map(outermostPaths.map((path) => [path, [] as string[]]));
  for (const file of await listUntracked()) filesByPath.get(outermostPathOf(file, filesByPath))?.push(file);

  const paths = [...filesByPath].flatMap(([path, files]) => (files.length > MAX_NAMED_FILES ? [path] : files));
  return paths.map((path) => `${patternOf(path)}\n`).join('');
}

/** The outermost of these folders that a file is in, or else the file itself. */
function outermostPathOf(file: string, folders: ReadonlyMap<string, unknown>): string {
  for (let slash = file.indexOf('/'); slash >= 0; slash = file.indexOf('/', slash + 1)) {
    const folder = file.slice(0, slash + 1);
    if (folders.has(folder)) return folder;
  }
  return file;
}

/** A pattern can't hold a line break, so a wildcard stands in for it. */
function patternOf(path: string): string {
  const escaped = path.replace(SPECIAL_IN_PATTERNS, '\\$&');
  return `/${escaped.replace(/[\r\n]/g, '?')}`;
}
