import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { sha256 } from '@wakeline/worker';
import type { Clone } from './clone.js';
import type { Git } from './git.js';

/**
 * Runs `work` in a checkout of a commit, and then removes that checkout. The bundler builds and checks bundles there.
 */
export async function withTemporaryWorktree<T>(
  clone: Clone,
  commit: string,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), folderPrefixOf(clone)));
  try {
    await clone.git.write(['worktree', 'add', '--quiet', '--detach', dir, commit]);
    return await work(clone.git.at(dir));
  } finally {
    await removeWorktree(clone, dir);
  }
}

/** Removes the temporary worktrees that a killed bundler of this board has left behind. */
export async function removeLeftoverWorktrees(clone: Clone): Promise<void> {
  for (const line of await clone.git.readLines(['worktree', 'list', '--porcelain'])) {
    if (!line.startsWith('worktree ')) continue;
    const dir = line.slice('worktree '.length);
    if (basename(dir).startsWith(folderPrefixOf(clone))) await removeWorktree(clone, dir);
  }
}

/** Each board has its own prefix, so that a bundler removes no worktree of another board's bundler. */
function folderPrefixOf({ boardId }: Clone): string {
  return `wakeline-bundle-${sha256(boardId).slice(0, 8)}-`;
}

async function removeWorktree({ git }: Clone, dir: string): Promise<void> {
  // The second --force also removes a worktree that is locked.
  await git.write(['worktree', 'remove', '--force', '--force', dir]).catch(() => undefined);
  if (!git.options.dryRun) await rm(dir, { recursive: true, force: true }).catch(() => undefined);
}
