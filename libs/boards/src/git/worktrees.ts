import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { sha256 } from '@wakeline/worker';
import type { Clone } from './clone.js';
import type { Git } from './git.js';

function prefixOf({ board }: Clone): string {
  return `wakeline-bundle-${sha256(board).slice(0, 8)}-`;
}

/** Works in a checkout of a commit that is thrown away afterwards. */
export async function inWorktree<T>(clone: Clone, commit: string, work: (git: Git) => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), prefixOf(clone)));
  try {
    await clone.git.write(['worktree', 'add', '--quiet', '--detach', dir, commit]);
    return await work(clone.git.at(dir));
  } finally {
    await discard(clone, dir);
  }
}

/** Removes those that a killed bundler of this board has left. */
export async function discardWorktrees(clone: Clone): Promise<void> {
  for (const line of await clone.git.lines(['worktree', 'list', '--porcelain']))
    if (line.startsWith('worktree ') && basename(line).startsWith(prefixOf(clone)))
      await discard(clone, line.slice('worktree '.length));
}

async function discard({ git }: Clone, dir: string): Promise<void> {
  await git.write(['worktree', 'remove', '--force', '--force', dir]).catch(() => undefined);
  if (!git.options.dryRun) await rm(dir, { recursive: true, force: true }).catch(() => undefined);
}
