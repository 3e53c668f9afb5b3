import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Clone } from '../git/clone.js';
import { ignoring, untrackedPatterns } from '../git/excludes.js';
import { GitError, type Git } from '../git/git.js';
import { changesIn, isUntracked, pathsOf, type Change } from '../git/status.js';
import { updateSubmodules } from '../git/submodules.js';
import { Baseline } from './baseline.js';
import { commitWork, type Place } from './commit-work.js';
import { SetupFiles, type HiddenChanges } from './setup-files.js';
import { someOf } from './some-of.js';

/** It marks a worktree as set up, and has a pattern for each thing that the setup made. */
const SET_UP = 'wakeline-set-up';
/** It exists while the worktree goes from one item to the next, and names the commit that it came from. */
const SWITCHING = 'wakeline-switching';
const SETUP_COPIES = 'wakeline-setup-files';
const BASELINE = 'wakeline-baseline.json';

/** An agent's own worktree. It lasts from one start to the next, since a crash may leave work in it. */
export class AgentWorktree {
  private constructor(
    readonly git: Git,
    private readonly gitDir: string,
    private readonly setupFiles: SetupFiles,
  ) {}

  static async placeFor({ git, board }: Clone, agent: string): Promise<string> {
    const common = resolve(git.dir, await git.read(['rev-parse', '--git-common-dir']));
    return join(common.endsWith('/.git') ? dirname(common) : common, '.wakeline', 'work', board, agent);
  }

  static async open(clone: Clone, dir: string, agent: string): Promise<AgentWorktree> {
    if (!existsSync(join(dir, '.git'))) {
      await mkdir(dirname(dir), { recursive: true });
      await writeFile(join(dirname(dir), '.gitignore'), '*\n');
      await clone.git.write(['worktree', 'add', '--quiet', '--force', '--detach', dir, clone.tip]);
    }
    const git = await clone.git.at(dir).as(agent);
    const gitDir = await git.read(['rev-parse', '--absolute-git-dir']);
    const patterns = join(gitDir, SET_UP);
    const setupFiles = new SetupFiles(git, join(gitDir, SETUP_COPIES));
    return new AgentWorktree(existsSync(patterns) ? await ignoring(git, patterns) : git, gitDir, setupFiles);
  }

  /** False once it has been set aside. */
  get exists(): boolean {
    return existsSync(this.gitDir);
  }

  get isSetUp(): boolean {
    return existsSync(join(this.gitDir, SET_UP));
  }

  private get baselineFile(): string {
    return join(this.gitDir, BASELINE);
  }

  /** From the next `open`, git ignores what the setup has made. It returns the tracked files whose changes it has undone. */
  async markSetUp(): Promise<string[]> {
    const changed = pathsOf(await changesIn(this.git, { untracked: 'no', ignoreSubmodules: 'untracked' }));
    if (changed.length > 0) {
      await this.git.write(['reset', '--quiet', '--hard']);
      await updateSubmodules(this.git, { force: true });
    }
    await this.setupFiles.replaceCopies();
    const patterns = join(this.gitDir, SET_UP);
    await writeFile(patterns, await untrackedPatterns(this.git));
    // The repository's own ignore files can overrule those patterns, and so leave some of the setup's files in sight.
    await this.saveBaseline(await ignoring(this.git, patterns));
    return changed;
  }

  /** Whether a switch to an item's branch was cut short. No program has run since, so nothing here is work. */
  private get isSwitching(): boolean {
    return existsSync(join(this.gitDir, SWITCHING));
  }

  /** Runs the switch to an item's branch, and prepares the worktree for the program. It gives warnings. */
  async switchBy(switchBranch: () => Promise<void>): Promise<string[]> {
    const marker = join(this.gitDir, SWITCHING);
    if (!this.isSwitching) await writeFile(marker, await this.git.read(['rev-parse', 'HEAD']));
    await switchBranch();
    const warnings = await this.prepare((await readFile(marker, 'utf8')) || 'HEAD');
    await rm(marker);
    return warnings;
  }

  /** Makes the worktree like a fresh checkout that is set up, and records what still looks changed. */
  private async prepare(previous: string): Promise<string[]> {
    const { git } = this;
    const attributes = await git.read([
      'diff-tree',
      '-r',
      '--name-only',
      previous,
      'HEAD',
      '--',
      ':(glob)**/.gitattributes',
    ]);
    if (attributes) {
      // A switch rewrites only the files that differ, so the others still have the old line endings and filters.
      // An index that is read afresh knows no file's size and time, which makes the reset write them all.
      await git.write(['read-tree', 'HEAD']);
      await git.write(['reset', '--quiet', '--hard']);
    }
    const warnings = await updateSubmodules(git, { force: true });
    const { changes, untouched } = await this.look();
    // A leftover may be a submodule that this commit lacks, or files that only an earlier item's .gitignore hid.
    const leftovers = new Set(pathsOf(changes.filter(isUntracked)).filter((path) => !untouched.has(path)));
    if (leftovers.size > 0) {
      const aside = `${git.dir}.leftovers.${Date.now()}`;
      await this.move([...leftovers], aside);
      warnings.push(`what earlier work left in the worktree is moved to ${aside}: ${someOf([...leftovers])}`);
    }
    if (this.isSetUp) {
      await this.setupFiles.restoreMissing();
      // This commit's .gitignore may bring more of the setup's files into sight.
      await this.setupFiles.keepCopies();
    }
    await this.saveBaseline(git);
    return warnings;
  }

  private async saveBaseline(git: Git): Promise<void> {
    const baseline = await Baseline.take(git, pathsOf(await allChanges(git)));
    await baseline.save(this.baselineFile);
  }

  /** What the program has done where git does not look. Its attempt began when the baseline was saved. */
  private async hiddenChanges(): Promise<HiddenChanges> {
    if (!this.isSetUp || !existsSync(this.baselineFile)) return { files: [], inRepositories: [] };
    return this.setupFiles.changesSince((await stat(this.baselineFile)).mtimeMs);
  }

  /** Stages the program's changes among the setup's files. It gives why some can't be committed, if that is so. */
  private async stageHiddenChanges(): Promise<string[]> {
    const { files, inRepositories } = await this.hiddenChanges();
    if (files.length > 0)
      await this.git.write(['update-index', '--add', '--replace', '-z', '--stdin'], files.join('\0'));
    if (inRepositories.length === 0) return [];
    const where = `They are in a git repository of their own, so they can't be committed, and stay in ${this.git.dir}`;
    return [`It wrote ${someOf(inRepositories)}. ${where}`];
  }

  private async look(): Promise<{ baseline: Baseline; changes: Change[]; untouched: Set<string> }> {
    const baseline = await Baseline.read(this.git, this.baselineFile);
    // The files are compared first, since looking for changes may write some of them again.
    const untouched = await baseline.untouched();
    return { baseline, untouched, changes: await allChanges(this.git) };
  }

  /** False too if git can't tell. */
  async isClean(): Promise<boolean> {
    if (this.isSwitching) return false;
    try {
      const { changes, untouched } = await this.look();
      if (changes.some(({ path }) => !untouched.has(path))) return false;
      return (await this.hiddenChanges()).files.length === 0;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      return false;
    }
  }

  /** Commits what the program has left. If that can't count as finished work, it returns the reason. */
  async commit(clone: Clone, place: Place, message: string): Promise<string | undefined> {
    const { git, gitDir } = this;
    const aside = `${git.dir}.${place.item}.${Date.now()}`;
    try {
      if (this.isSwitching) {
        await git.write(['reset', '--quiet', '--hard']);
        return undefined;
      }
      const seen = await this.look();
      const moved = await this.moveRepositories(seen.changes, seen.untouched, aside);
      const hidden = await this.stageHiddenChanges();
      const flaws = await commitWork({ item: place.item, branch: place.branch, ...seen, clone, git, gitDir }, message);
      return [...moved, ...hidden, ...flaws].join('. ') || undefined;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      await this.setAside(clone, place, `${aside}.worktree`);
      return `Its changes could not be committed, and are kept in ${aside}.worktree: ${error.message}`;
    }
  }

  /** Git refuses a repository within the worktree, or commits a link to it and none of its files. */
  private async moveRepositories(changes: Change[], untouched: Set<string>, aside: string): Promise<string[]> {
    const nested = pathsOf(changes.filter(isUntracked)).filter((path) => path.endsWith('/') && !untouched.has(path));
    if (nested.length === 0) return [];
    await this.move(nested, aside);
    return [`It made a git repository in ${someOf(nested)}, which can't be committed, and is kept in ${aside}`];
  }

  private async move(paths: string[], aside: string): Promise<void> {
    for (const path of paths) {
      await mkdir(dirname(join(aside, path)), { recursive: true });
      await rename(resolve(this.git.dir, path), resolve(aside, path));
    }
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

  /** Lets go of the branch, which may be checked out only once. */
  async leave(): Promise<void> {
    await this.git.write(['switch', '--quiet', '--detach']).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
    });
  }
}

/** Changes within a submodule are not among these, since no commit here could hold them. */
function allChanges(git: Git): Promise<Change[]> {
  return changesIn(git, { untracked: 'all', ignoreSubmodules: 'dirty' });
}
