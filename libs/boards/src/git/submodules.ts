import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GitError, type Git } from './git.js';

const GITLINK_MODE = '160000';

/** The paths of the submodules that are checked out in a worktree. `git` must be at its root. */
export async function submodulesOf(git: Git): Promise<string[]> {
  if (!existsSync(join(git.dir, '.gitmodules'))) return [];
  const entries = (await git.read(['ls-files', '--stage', '-z'])).split('\0');
  const paths = entries
    .filter((entry) => entry.startsWith(GITLINK_MODE))
    .map((entry) => entry.slice(entry.indexOf('\t') + 1));
  return [...new Set(paths)].filter((path) => existsSync(join(git.dir, path, '.git')));
}

/**
 * Moves each submodule that is checked out to the commit that HEAD names. A switch of branches leaves it behind, and the
 * next `git commit --all` would then undo whoever moved it. It gives a warning for each submodule that stays behind.
 */
export async function updateSubmodules(inWorktree: Git, { force = false } = {}): Promise<string[]> {
  const git = inWorktree.at(await inWorktree.read(['rev-parse', '--show-toplevel']));
  const flags = ['--quiet', '--checkout', '--recursive', ...(force ? ['--force'] : [])];
  const warnings: string[] = [];
  for (const path of await submodulesOf(git)) {
    try {
      await git.write(['submodule', 'update', ...flags, '--', `:(literal)${path}`]);
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      warnings.push(`the submodule ${path} could not be updated: ${error.message}`);
    }
  }
  return warnings;
}

/** Whether a submodule is at a commit that was made in it and never pushed, which nobody else could check out. */
export async function isAtLocalCommit(submodule: Git): Promise<boolean> {
  const known = ['--remotes', '--tags', 'FETCH_HEAD'];
  return (await submodule.read(['rev-list', '--max-count=1', '--ignore-missing', 'HEAD', '--not', ...known])) !== '';
}
