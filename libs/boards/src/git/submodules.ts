import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GitError, type Git } from './git.js';

/** The mode of a submodule's entry in the index. */
const GITLINK_MODE = '160000';

/** The paths of the submodules that are checked out in a worktree. `git` must be at its root. */
export async function listSubmodules(git: Git): Promise<string[]> {
  if (!existsSync(join(git.dir, '.gitmodules'))) return [];
  const entries = await git.readEntries(['ls-files', '--stage', '-z']);
  const paths = entries
    .filter((entry) => entry.startsWith(GITLINK_MODE))
    .map((entry) => entry.slice(entry.indexOf('\t') + 1));
  return [...new Set(paths)].filter((path) => existsSync(join(git.dir, path, '.git')));
}

/**
 * Moves each submodule that is checked out to the commit that HEAD names. A switch of branches leaves submodules at
 * their old commits, and the next `git commit --all` would then undo another person's update of a submodule.
 * Returns a warning for each submodule that could not be moved.
 */
export async function updateSubmodules(anywhereInWorktree: Git, { force = false } = {}): Promise<string[]> {
  const git = anywhereInWorktree.at(await anywhereInWorktree.read(['rev-parse', '--show-toplevel']));
  const flags = ['--quiet', '--checkout', '--recursive', ...(force ? ['--force'] : [])];
  const warnings: string[] = [];
  for (const path of await listSubmodules(git)) {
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
export async function isAtUnpushedCommit(submodule: Git): Promise<boolean> {
  const publishedRefs = ['--remotes', '--tags', 'FETCH_HEAD'];
  const unpushed = await submodule.read([
    'rev-list',
    '--max-count=1',
    '--ignore-missing',
    'HEAD',
    '--not',
    ...publishedRefs,
  ]);
  return unpushed !== '';
}
