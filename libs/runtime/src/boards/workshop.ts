import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Clone } from '../git/clone.js';
import { ignoring, untrackedPatterns } from '../git/excludes.js';
import { GitError, type Git } from '../git/git.js';
import { someOf } from './land.js';

/** What git leaves in its folder in the middle of each of these. */
const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};

/** It marks a worktree as set up, and has a pattern for each thing that the setup made. */
const SET_UP = 'wakeline-set-up';

/** With no branch, the work is committed where HEAD is. */
interface Place {
  item: string;
  branch: string | undefined;
}

/** An agent's own worktree. It lasts from one start to the next, since a crash may leave work in it. */
export class Workshop {
  private constructor(
    readonly git: Git,
    private readonly gitDir: string,
  ) {}

  static async placeFor({ git, board }: Clone, agent: string): Promise<string> {
    const common = resolve(git.dir, await git.read(['rev-parse', '--git-common-dir']));
    return join(common.endsWith('/.git') ? dirname(common) : common, '.wakeline', 'work', board, agent);
  }

  static async open(clone: Clone, dir: string, agent: string): Promise<Workshop> {
    if (!existsSync(join(dir, '.git'))) {
      await mkdir(dirname(dir), { recursive: true });
      await writeFile(join(dirname(dir), '.gitignore'), '*\n');
      await clone.git.write(['worktree', 'add', '--quiet', '--force', '--detach', dir, clone.tip]);
    }
    const git = await clone.git.at(dir).as(agent);
    const gitDir = await git.read(['rev-parse', '--absolute-git-dir']);
    const patterns = join(gitDir, SET_UP);
    return new Workshop(existsSync(patterns) ? await ignoring(git, patterns) : git, gitDir);
  }

  /** False once it has been set aside. */
  get exists(): boolean {
    return existsSync(this.gitDir);
  }

  get isSetUp(): boolean {
    return existsSync(join(this.gitDir, SET_UP));
  }

  /** From the next `open`, git ignores what the setup has made. It gives the tracked files that it had to put back. */
  async markSetUp(): Promise<string[]> {
    const changed = (await this.git.changes(false)).map((line) => line.slice(3));
    if (changed.length > 0) await this.git.write(['reset', '--quiet', '--hard']);
    await writeFile(join(this.gitDir, SET_UP), await untrackedPatterns(this.git));
    return changed;
  }

  /** False too if git can't tell. */
  async isClean(): Promise<boolean> {
    return (await this.git.changes().catch(() => undefined))?.length === 0;
  }

  /** Commits what the program has left. It gives why that is no finished work, if it isn't. */
  async commit(clone: Clone, place: Place, message: string): Promise<string | undefined> {
    const aside = `${this.git.dir}.${place.item}.${Date.now()}`;
    try {
      const moved = await this.moveRepositories(aside);
      return [moved, await this.commitAll(clone, place, message)].filter(Boolean).join('. ') || undefined;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      await this.setAside(clone, place, `${aside}.worktree`);
      return `Its changes could not be committed, and are kept in ${aside}.worktree: ${error.message}`;
    }
  }

  /** Git refuses a repository within the worktree, or commits a link to it and none of its files. */
  private async moveRepositories(aside: string): Promise<string | undefined> {
    const untracked = await this.git.read(['ls-files', '-z', '--others', '--exclude-standard']);
    const nested = untracked.split('\0').filter((path) => path.endsWith('/'));
    for (const path of nested) {
      await mkdir(dirname(join(aside, path)), { recursive: true });
      await rename(resolve(this.git.dir, path), resolve(aside, path));
    }
    if (nested.length === 0) return undefined;
    return `It made a git repository in ${someOf(nested)}, which can't be committed, and is kept in ${aside}`;
  }

  /** Makes way for a new worktree. Git's own folder goes along, as it may hold submodules' commits. */
  private async setAside(clone: Clone, { item }: Place, aside: string): Promise<void> {
    const head = await this.git.commitOf('HEAD');
    if (head && !(await clone.git.contains(clone.tip, head))) await clone.keepHere(item, head);
    await rename(this.gitDir, `${aside}.git`);
    await rename(this.git.dir, aside);
    // It names a folder that the next worktree will have.
    await rm(join(aside, '.git'), { force: true });
  }

  private async commitAll(clone: Clone, { item, branch }: Place, message: string): Promise<string | undefined> {
    const { git } = this;
    const unfinished = Object.entries(UNFINISHED).find(([name]) => existsSync(join(this.gitDir, name)))?.[1];
    await git.write(['add', '--all']);
    const markers =
      unfinished && /leftover conflict marker/.test((await git.attempt(['diff', '--cached', '--check'])).stdout);
    if (unfinished && (markers || unfinished !== 'merge')) {
      // As a commit on the branch, its conflict markers would pass for work.
      const commit = await git.write(['commit-tree', '-p', 'HEAD', await git.write(['write-tree'])], message);
      const kept = await clone.keep(item, commit);
      await git.write([unfinished, '--abort']);
      return `It left a ${unfinished} unfinished, which is kept as ${kept}`;
    }
    if (unfinished || (await git.changes()).length > 0)
      await git.write(['commit', '--quiet', '--no-verify', '--file=-'], message);
    if (!branch || (await git.branch()) === branch) return undefined;
    // Many programs make a branch of their own.
    const [head = '', own] = [await git.commitOf('HEAD'), await git.commitOf(`refs/heads/${branch}`)];
    const goesOn = !own || (await git.contains(head, own));
    const kept = goesOn ? undefined : await clone.keep(item, head);
    await git.write(['switch', '--quiet', '--no-track', '--force-create', branch, goesOn ? head : own]);
    return kept && `It left ${branch} for other commits, which are kept as ${kept}`;
  }

  /** Lets go of the branch, which may be checked out only once. */
  async leave(): Promise<void> {
    await this.git.write(['switch', '--quiet', '--detach']).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
    });
  }
}
