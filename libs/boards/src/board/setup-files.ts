import { constants } from 'node:fs';
import { cp, lstat, mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../git/git.js';
import { areSameFiles } from '../git/status.js';

/** What a program has done to the files that are hidden from git. */
export interface HiddenChanges {
  /** The files that it has added or edited. */
  files: string[];
  /** The same within a repository of its own, such as one that the setup cloned. No commit here can hold those. */
  inRepositories: string[];
}

/**
 * The files that a worktree's setup has made, and that the repository does not ignore. They are hidden from git, so that
 * no `git add --all` commits them. A copy of each shows whether a program has changed it, and puts it back afterwards.
 */
export class SetupFiles {
  constructor(
    /** At the root of the worktree, with only the repository's and the user's own ignore rules. */
    private readonly git: Git,
    private readonly copies: string,
  ) {}

  /** A setup that ran again after a crash may have made other files than before. */
  async replaceCopies(): Promise<void> {
    await rm(this.copies, { recursive: true, force: true });
    await this.keepCopies();
  }

  /** Copies the files that have no copy yet. No untracked file in the worktree may be a program's. */
  async keepCopies(): Promise<void> {
    for (const path of await this.untracked()) {
      if (!isRepository(path)) await copyIfMissing(join(this.git.dir, path), join(this.copies, path));
    }
  }

  /** Once an item has committed such a file, git deletes it at the switch to the next item. */
  async restoreMissing(): Promise<void> {
    await mkdir(this.copies, { recursive: true });
    await restoreFolder(this.copies, this.git.dir);
  }

  /** A file that was written again with the same content has not changed. */
  async changesSince(startMs: number): Promise<HiddenChanges> {
    const changes: HiddenChanges = { files: [], inRepositories: [] };
    for (const path of await this.untracked()) {
      if (isRepository(path)) changes.inRepositories.push(...(await this.writtenInRepository(path, startMs)));
      else if (await this.hasChanged(path, startMs)) changes.files.push(path);
    }
    return changes;
  }

  private async hasChanged(path: string, startMs: number): Promise<boolean> {
    if (!(await this.wasWritten(path, startMs))) return false;
    return !(await areSameFiles(join(this.git.dir, path), join(this.copies, path)));
  }

  private async writtenInRepository(folder: string, startMs: number): Promise<string[]> {
    const written: string[] = [];
    for (const path of await listFiles(this.git.at(join(this.git.dir, folder)), '--cached')) {
      if (await this.wasWritten(folder + path, startMs)) written.push(folder + path);
    }
    return written;
  }

  /** It goes by the time of the last change of status, which no program can set back. */
  private async wasWritten(path: string, startMs: number): Promise<boolean> {
    const stats = await lstat(join(this.git.dir, path)).catch(() => undefined);
    return stats !== undefined && stats.ctimeMs >= startMs;
  }

  private untracked(): Promise<string[]> {
    return listFiles(this.git, '--others', '--exclude-standard');
  }
}

async function listFiles(git: Git, ...flags: string[]): Promise<string[]> {
  return (await git.read(['ls-files', '-z', ...flags])).split('\0').filter(Boolean);
}

/** Among untracked files, git lists a repository as its folder. */
function isRepository(path: string): boolean {
  return path.endsWith('/');
}

async function restoreFolder(from: string, to: string): Promise<void> {
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const restore = entry.isDirectory() ? restoreFolder : copyIfMissing;
    await restore(join(from, entry.name), join(to, entry.name));
  }
}

/** It also does nothing if a file is in the place of one of the target's folders. */
async function copyIfMissing(from: string, to: string): Promise<void> {
  const isMissing = await lstat(to).then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === 'ENOENT',
  );
  if (isMissing) await cp(from, to, { verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
}
