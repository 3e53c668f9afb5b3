import { constants } from 'node:fs';
import { cp, lstat, mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../../git/git.js';
import { areSameFiles } from '../../git/status.js';

/** What a coding program has done among the files that are hidden from git. */
export interface HiddenChanges {
  /** The files that the program has added or edited. */
  files: string[];
  /** Such files within a nested repository, such as one that the setup cloned. No commit here can hold them. */
  filesInRepositories: string[];
}

/**
 * The files that the setup command has created in an agent's worktree, and that the repository does not ignore. They
 * are hidden from git, so that no `git add --all` commits them. This class keeps a copy of each file, to see whether a
 * coding program has changed the file, and to restore the file for the next item.
 */
export class SetupFiles {
  constructor(
    /** Git at the root of the worktree, with only the repository's and the user's own ignore rules. */
    private readonly git: Git,
    private readonly copiesDir: string,
  ) {}

  /** Starts the copies afresh, since a setup that ran again after a crash may have created other files than before. */
  async replaceCopies(): Promise<void> {
    await rm(this.copiesDir, { recursive: true, force: true });
    await this.copyNewFiles();
  }

  /** Copies each untracked file that has no copy yet. Call it only when no untracked file is a program's work. */
  async copyNewFiles(): Promise<void> {
    for (const path of await this.listUntracked()) {
      if (!isRepository(path)) await copyIfMissing(join(this.git.dir, path), join(this.copiesDir, path));
    }
  }

  /** Once an item has committed one of the setup's files, git deletes that file at the switch to the next item. */
  async restoreMissing(): Promise<void> {
    await mkdir(this.copiesDir, { recursive: true });
    await restoreFolder(this.copiesDir, this.git.dir);
  }

  async findChangesSince(startMs: number): Promise<HiddenChanges> {
    const changes: HiddenChanges = { files: [], filesInRepositories: [] };
    for (const path of await this.listUntracked()) {
      if (isRepository(path)) changes.filesInRepositories.push(...(await this.findWrittenInRepository(path, startMs)));
      else if (await this.hasChangedSince(path, startMs)) changes.files.push(path);
    }
    return changes;
  }

  /** A file that was written again with the same content has not changed. */
  private async hasChangedSince(path: string, startMs: number): Promise<boolean> {
    if (!(await this.wasWrittenSince(path, startMs))) return false;
    return !(await areSameFiles(join(this.git.dir, path), join(this.copiesDir, path)));
  }

  private async findWrittenInRepository(folder: string, startMs: number): Promise<string[]> {
    const repository = this.git.at(join(this.git.dir, folder));
    const writtenPaths: string[] = [];
    for (const file of await repository.readEntries(['ls-files', '-z', '--cached'])) {
      const path = folder + file;
      if (await this.wasWrittenSince(path, startMs)) writtenPaths.push(path);
    }
    return writtenPaths;
  }

  /** It uses the file's ctime, because a program can set the mtime back. */
  private async wasWrittenSince(path: string, startMs: number): Promise<boolean> {
    const stats = await lstat(join(this.git.dir, path)).catch(() => undefined);
    return stats !== undefined && stats.ctimeMs >= startMs;
  }

  private listUntracked(): Promise<string[]> {
    return this.git.readEntries(['ls-files', '-z', '--others', '--exclude-standard']);
  }
}

/** Among untracked files, git lists a nested repository as its folder. */
function isRepository(path: string): boolean {
  return path.endsWith('/');
}

async function restoreFolder(from: string, to: string): Promise<void> {
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const restore = entry.isDirectory() ? restoreFolder : copyIfMissing;
    await restore(join(from, entry.name), join(to, entry.name));
  }
}

/** It also copies nothing if a file stands where one of the target's parent folders should be. */
async function copyIfMissing(from: string, to: string): Promise<void> {
  const isMissing = await lstat(to).then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === 'ENOENT',
  );
  if (isMissing) await cp(from, to, { verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
}
