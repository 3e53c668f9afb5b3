import { lstat, mkdtemp, readFile, readlink, rm, utimes } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pause } from '@wakeline/sdk';
import type { Git } from './git.js';

const OWNER_MAY_RUN = 0o100;
/** A file system's clock can lag the system's by a few milliseconds. */
const CLOCK_LAG_MS = 50;

export interface Change {
  /** From the root of the worktree. A folder's ends in a slash. */
  path: string;
  /** Git's letters for how the index differs from HEAD, and the file from the index. A space means that it doesn't. */
  staged: string;
  unstaged: string;
}

export interface StatusOptions {
  untracked: 'no' | 'normal' | 'all';
  /** What does not make a submodule count as changed. By default the repository's settings decide. */
  ignoreSubmodules?: 'untracked' | 'dirty';
}

export function isUntracked({ unstaged }: Change): boolean {
  return unstaged === '?';
}

export function pathsOf(changes: readonly Change[]): string[] {
  return changes.map(({ path }) => path);
}

/**
 * What has changed in a worktree. Git also reports false changes: files that are exactly as a checkout writes them, but
 * that it would store differently, because they were committed against the rules for line endings or past a filter.
 * Those are left out, and git is made to stop reporting them, so that nobody's `git add --all` picks them up.
 */
export async function changesIn(git: Git, options: StatusOptions): Promise<Change[]> {
  const reported = await status(git, options);
  const modified = pathsOf(reported.filter(({ unstaged }) => unstaged === 'M'));
  if (modified.length === 0) return reported;
  const root = git.at(await git.read(['rev-parse', '--show-toplevel']));
  const untouched = await sameAsCheckout(root, modified);
  if (untouched.size === 0) return reported;
  await markClean(root, [...untouched]);
  return reported
    .map((change) => (untouched.has(change.path) ? { ...change, unstaged: ' ' } : change))
    .filter(({ staged, unstaged }) => staged !== ' ' || unstaged !== ' ');
}

async function status(git: Git, { untracked, ignoreSubmodules }: StatusOptions): Promise<Change[]> {
  const flags = ['--porcelain', '-z', '--no-renames', `--untracked-files=${untracked}`];
  if (ignoreSubmodules) flags.push(`--ignore-submodules=${ignoreSubmodules}`);
  const entries = (await git.read(['--no-optional-locks', 'status', ...flags])).split('\0').filter(Boolean);
  return entries.map((entry) => ({ staged: entry.charAt(0), unstaged: entry.charAt(1), path: entry.slice(3) }));
}

async function sameAsCheckout(git: Git, paths: string[]): Promise<Set<string>> {
  const dir = await mkdtemp(join(tmpdir(), 'wakeline-checkout-'));
  try {
    // A path that git can't write out, such as one that is being merged, is missing below and so counts as changed.
    await git.attempt(['checkout-index', '--quiet', `--prefix=${dir}/`, '-z', '--stdin'], paths.join('\0'));
    const same = new Set<string>();
    for (const path of paths) {
      if (await areSameFiles(join(git.dir, path), join(dir, path))) same.add(path);
    }
    return same;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** Whether both exist, and git would store them alike. */
export async function areSameFiles(one: string, other: string): Promise<boolean> {
  const [a, b] = await Promise.all([one, other].map((path) => lstat(path).catch(() => undefined)));
  if (a?.isSymbolicLink() && b?.isSymbolicLink()) return (await readlink(one)) === (await readlink(other));
  if (!a?.isFile() || !b?.isFile() || a.size !== b.size) return false;
  if ((a.mode & OWNER_MAY_RUN) !== (b.mode & OWNER_MAY_RUN)) return false;
  return (await readFile(one)).equals(await readFile(other));
}

/** Git trusts a file that has the size and time that the index records, if the index was written in a later second. */
async function markClean(git: Git, paths: string[]): Promise<void> {
  if (git.options.dryRun) return;
  await git.write(['checkout-index', '--force', '--index', '-z', '--stdin'], paths.join('\0'));
  const index = await git.read(['rev-parse', '--path-format=absolute', '--git-path', 'index']);
  await pause(1000 - (Date.now() % 1000) + CLOCK_LAG_MS);
  const now = new Date();
  await utimes(index, now, now);
}
