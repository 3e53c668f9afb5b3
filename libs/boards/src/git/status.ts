import { lstat, mkdtemp, readFile, readlink, rm, utimes } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sleep } from '@wakeline/sdk';
import type { Git } from './git.js';

/** The only permission bit that git stores. */
const OWNER_EXECUTE_BIT = 0o100;
/** A file system's clock can lag the system's by a few milliseconds. */
const CLOCK_LAG_MS = 50;

/** One line of `git status`. */
export interface Change {
  /** From the root of the worktree. A folder's path ends in a slash. */
  path: string;
  /** Git's letter for how the index differs from HEAD. A space means no difference. */
  staged: string;
  /** Git's letter for how the file differs from the index. A space means no difference. */
  unstaged: string;
}

export interface StatusOptions {
  untracked: 'no' | 'normal' | 'all';
  /** What does not make a submodule count as changed. By default the repository's settings decide. */
  ignoreSubmodules?: 'untracked' | 'dirty';
}

/**
 * Lists what has changed in a worktree. Git also reports false changes: files that are exactly as a checkout writes
 * them, but that git would store differently, because they were committed against the rules for line endings or past a
 * filter. Such files are left out, and git is made to stop reporting them, so that no `git add --all` picks them up.
 */
export async function listChanges(git: Git, options: StatusOptions): Promise<Change[]> {
  const reported = await readStatus(git, options);
  const modifiedPaths = pathsOf(reported.filter(({ unstaged }) => unstaged === 'M'));
  if (modifiedPaths.length === 0) return reported;

  const root = git.at(await git.read(['rev-parse', '--show-toplevel']));
  const falseChanges = await findSameAsCheckout(root, modifiedPaths);
  if (falseChanges.size === 0) return reported;

  await markClean(root, [...falseChanges]);
  return reported
    .map((change) => (falseChanges.has(change.path) ? { ...change, unstaged: ' ' } : change))
    .filter(({ staged, unstaged }) => staged !== ' ' || unstaged !== ' ');
}

export function isUntracked({ unstaged }: Change): boolean {
  return unstaged === '?';
}

export function pathsOf(changes: readonly Change[]): string[] {
  return changes.map(({ path }) => path);
}

/** Whether both files exist, and git would store them alike. */
export async function areSameFiles(one: string, other: string): Promise<boolean> {
  const [oneStats, otherStats] = await Promise.all([one, other].map((path) => lstat(path).catch(() => undefined)));
  if (oneStats?.isSymbolicLink() && otherStats?.isSymbolicLink()) {
    return (await readlink(one)) === (await readlink(other));
  }
  if (!oneStats?.isFile() || !otherStats?.isFile() || oneStats.size !== otherStats.size) return false;
  if ((oneStats.mode & OWNER_EXECUTE_BIT) !== (otherStats.mode & OWNER_EXECUTE_BIT)) return false;
  return (await readFile(one)).equals(await readFile(other));
}

async function readStatus(git: Git, { untracked, ignoreSubmodules }: StatusOptions): Promise<Change[]> {
  const flags = ['--porcelain', '-z', '--no-renames', `--untracked-files=${untracked}`];
  if (ignoreSubmodules) flags.push(`--ignore-submodules=${ignoreSubmodules}`);
  const entries = await git.readEntries(['--no-optional-locks', 'status', ...flags]);
  // An entry is the two letters, a space and the path.
  return entries.map((entry) => ({ staged: entry.charAt(0), unstaged: entry.charAt(1), path: entry.slice(3) }));
}

/** The paths whose files are the same as a fresh checkout of the index would write. */
async function findSameAsCheckout(git: Git, paths: string[]): Promise<Set<string>> {
  const checkoutDir = await mkdtemp(join(tmpdir(), 'wakeline-checkout-'));
  try {
    // A path that git can't write out, such as one that is being merged, is missing below and so counts as changed.
    await git.tryRun(['checkout-index', '--quiet', `--prefix=${checkoutDir}/`, '-z', '--stdin'], paths.join('\0'));
    const samePaths = new Set<string>();
    for (const path of paths) {
      if (await areSameFiles(join(git.dir, path), join(checkoutDir, path))) samePaths.add(path);
    }
    return samePaths;
  } finally {
    await rm(checkoutDir, { recursive: true, force: true });
  }
}

/**
 * Makes git stop reporting these files. Git trusts a file that has the size and time that the index records, but only
 * if the index was written in a later second than the file.
 */
async function markClean(git: Git, paths: string[]): Promise<void> {
  if (git.options.dryRun) return;
  await git.write(['checkout-index', '--force', '--index', '-z', '--stdin'], paths.join('\0'));
  const indexFile = await git.read(['rev-parse', '--path-format=absolute', '--git-path', 'index']);

  const untilNextSecondMs = 1000 - (Date.now() % 1000);
  await sleep(untilNextSecondMs + CLOCK_LAG_MS);
  const now = new Date();
  await utimes(indexFile, now, now);
}
