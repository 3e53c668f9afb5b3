import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Clone } from '../git/clone.js';
import { GitError, type Git } from '../git/git.js';
import type { Taken } from './pop.js';

/** What git leaves in its folder in the middle of each of these. */
const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};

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
    return new Workshop(git, await git.read(['rev-parse', '--absolute-git-dir']));
  }

  get isSetUp(): boolean {
    return existsSync(join(this.gitDir, 'wakeline-set-up'));
  }

  markSetUp(): Promise<void> {
    return writeFile(join(this.gitDir, 'wakeline-set-up'), '');
  }

  /** Commits what the program has left. It gives why that is no finished work, if it isn't. */
  async commit(
    clone: Clone,
    { item, branch }: Pick<Taken, 'item' | 'branch'>,
    message: string,
  ): Promise<string | undefined> {
    const { git } = this;
    const unfinished = Object.entries(UNFINISHED).find(([name]) => existsSync(join(this.gitDir, name)))?.[1];
    await git.write(['add', '--all']);
    const markers =
      unfinished && /leftover conflict marker/.test((await git.attempt(['diff', '--cached', '--check'])).stdout);
    if (unfinished && (markers || unfinished !== 'merge')) {
      // As a commit on the branch, its conflict markers would pass for work.
      const kept = await git.write(['commit-tree', '-p', 'HEAD', await git.write(['write-tree'])], message);
      await clone.archive([item, kept]);
      await git.write([unfinished, '--abort']);
      return `It left a ${unfinished} unfinished, which is kept as ${clone.archiveRef(item, kept)}`;
    }
    if (unfinished || (await git.changes()).length > 0)
      await git.write(['commit', '--quiet', '--no-verify', '--file=-'], message);
    if ((await git.branch()) === branch) return undefined;
    // Many programs make a branch of their own.
    const [head = '', own] = [await git.commitOf('HEAD'), await git.commitOf(`refs/heads/${branch}`)];
    const goesOn = !own || (await git.contains(head, own));
    if (!goesOn) await clone.archive([item, head]);
    await git.write(['switch', '--quiet', '--no-track', '--force-create', branch, goesOn ? head : own]);
    return goesOn
      ? undefined
      : `It left ${branch} for other commits, which are kept as ${clone.archiveRef(item, head)}`;
  }

  /** Lets go of the branch, which may be checked out only once. */
  async leave(): Promise<void> {
    await this.git.write(['switch', '--quiet', '--detach']).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
    });
  }
}
