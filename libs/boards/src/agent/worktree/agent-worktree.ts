import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Clone } from '../../git/clone.js';
import { untrackedPatternsOf, withIgnorePatterns } from '../../git/excludes.js';
import { GitError, type Git } from '../../git/git.js';
import { isUntracked, listChanges, pathsOf, type Change } from '../../git/status.js';
import { updateSubmodules } from '../../git/submodules.js';
import { formatPaths } from '../../shared/messages.js';
import { Baseline } from './baseline.js';
import { commitProgramChanges, type CommitTarget, type WorktreeChanges } from './commit-program-changes.js';
import { SetupFiles, type HiddenChanges } from './setup-files.js';

// These four are kept in the worktree's own git folder, where no commit can include them.
/** This file marks a worktree as set up. It has an ignore pattern for each thing that the setup created. */
const SETUP_PATTERNS_FILE = 'wakeline-set-up';
/** This file exists while the worktree switches from one item to the next. It names the commit before the switch. */
const SWITCH_MARKER_FILE = 'wakeline-switching';
const SETUP_COPIES_FOLDER = 'wakeline-setup-files';
const BASELINE_FILE = 'wakeline-baseline.json';

/**
 * The git worktree in which `wakeline work` runs an agent's coding program. Its job is to tell the program's changes
 * from all else that looks changed, such as the files of the setup command, and to commit only the program's changes.
 * It lasts from one start of the agent to the next, since a crash may leave work in it.
 */
export class AgentWorktree {
  private constructor(
    readonly git: Git,
    private readonly gitDir: string,
    private readonly setupFiles: SetupFiles,
  ) {}

  /** The folder `.wakeline/work/<board>/<agent>` of the clone, which may be bare. */
  static async folderOf({ git, boardId }: Clone, agent: string): Promise<string> {
    const commonDir = resolve(git.dir, await git.read(['rev-parse', '--git-common-dir']));
    const cloneDir = commonDir.endsWith('/.git') ? dirname(commonDir) : commonDir;
    return join(cloneDir, '.wakeline', 'work', boardId, agent);
  }

  /** Opens the worktree in `dir`, and creates it first if there is none. */
  static async open(clone: Clone, dir: string, agent: string): Promise<AgentWorktree> {
    if (!existsSync(join(dir, '.git'))) {
      await mkdir(dirname(dir), { recursive: true });
      // This hides the agents' worktrees from git in the clone around them.
      await writeFile(join(dirname(dir), '.gitignore'), '*\n');
      await clone.git.write(['worktree', 'add', '--quiet', '--force', '--detach', dir, clone.baseTip]);
    }

    const plainGit = await clone.git.at(dir).withFallbackIdentity(agent);
    const gitDir = await plainGit.read(['rev-parse', '--absolute-git-dir']);
    const setupFiles = new SetupFiles(plainGit, join(gitDir, SETUP_COPIES_FOLDER));
    const patternsFile = join(gitDir, SETUP_PATTERNS_FILE);
    const git = existsSync(patternsFile) ? await withIgnorePatterns(plainGit, patternsFile) : plainGit;
    return new AgentWorktree(git, gitDir, setupFiles);
  }

  /** It is false once the worktree has been moved aside, because git could not commit in it. */
  get exists(): boolean {
    return existsSync(this.gitDir);
  }

  get isSetUp(): boolean {
    return existsSync(join(this.gitDir, SETUP_PATTERNS_FILE));
  }

  /** Whether a switch to an item's branch was interrupted. No program has run since, so no change here is work. */
  private get isMidSwitch(): boolean {
    return existsSync(join(this.gitDir, SWITCH_MARKER_FILE));
  }

  private get baselineFile(): string {
    return join(this.gitDir, BASELINE_FILE);
  }

  /**
   * Records that the setup has run. From the next `open`, git ignores the files that the setup created. The setup's
   * changes to tracked files are undone, and those files' paths are returned.
   */
  async markSetUp(): Promise<string[]> {
    const changedPaths = pathsOf(await listChanges(this.git, { untracked: 'no', ignoreSubmodules: 'untracked' }));
    if (changedPaths.length > 0) {
      await this.git.write(['reset', '--quiet', '--hard']);
      await updateSubmodules(this.git, { force: true });
    }

    await this.setupFiles.replaceCopies();
    const patternsFile = join(this.gitDir, SETUP_PATTERNS_FILE);
    await writeFile(patternsFile, await untrackedPatternsOf(this.git));
    // The repository's own ignore files can overrule those patterns, and so leave some of the setup's files visible.
    await this.saveBaseline(await withIgnorePatterns(this.git, patternsFile));
    return changedPaths;
  }

  /** Calls `checkOutBranch`, and then prepares the worktree for the program. Returns any warnings. */
  async switchItem(checkOutBranch: () => Promise<void>): Promise<string[]> {
    const markerFile = join(this.gitDir, SWITCH_MARKER_FILE);
    if (!this.isMidSwitch) await writeFile(markerFile, await this.git.read(['rev-parse', 'HEAD']));
    await checkOutBranch();

    const previousCommit = (await readFile(markerFile, 'utf8')) || 'HEAD';
    const warnings = await this.prepareForProgram(previousCommit);
    await rm(markerFile);
    return warnings;
  }

  /** Whether the worktree has no uncommitted work. It is also false if git can't tell. */
  async isClean(): Promise<boolean> {
    if (this.isMidSwitch) return false;
    try {
      const { changes, untouchedPaths } = await this.inspectChanges();
      if (changes.some(({ path }) => !untouchedPaths.has(path))) return false;
      const hidden = await this.findHiddenChanges();
      return hidden.files.length === 0;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      return false;
    }
  }

  /** Commits what the program has changed. If the result can't count as finished work, it returns the reason. */
  async commitWork(clone: Clone, { item, branch }: CommitTarget, message: string): Promise<string | undefined> {
    const { git, gitDir } = this;
    const asideDir = `${git.dir}.${item}.${Date.now()}`;
    try {
      if (this.isMidSwitch) {
        await git.write(['reset', '--quiet', '--hard']);
        return undefined;
      }

      const inspected = await this.inspectChanges();
      const repositoryProblems = await this.moveNestedRepositories(inspected, asideDir);
      const hiddenProblems = await this.stageHiddenChanges();
      const commitProblems = await commitProgramChanges({ item, branch, ...inspected, clone, git, gitDir }, message);
      return [...repositoryProblems, ...hiddenProblems, ...commitProblems].join('. ') || undefined;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      await this.moveWorktreeAside(clone, item, `${asideDir}.worktree`);
      return `Its changes could not be committed, and are kept in ${asideDir}.worktree: ${error.message}`;
    }
  }

  /** Detaches HEAD, because git lets only one worktree have a branch checked out. */
  async leaveBranch(): Promise<void> {
    await this.git.write(['switch', '--quiet', '--detach']).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
    });
  }

  /** Makes the worktree like a fresh checkout that is set up, and records what still looks changed. */
  private async prepareForProgram(previousCommit: string): Promise<string[]> {
    const { git } = this;
    await this.rewriteFilesIfAttributesChanged(previousCommit);
    const warnings = await updateSubmodules(git, { force: true });

    // A leftover may be a submodule that this commit lacks, or files that only an earlier item's .gitignore hid.
    const leftovers = [...new Set(newUntrackedPathsOf(await this.inspectChanges()))];
    if (leftovers.length > 0) {
      const asideDir = `${git.dir}.leftovers.${Date.now()}`;
      await this.movePaths(leftovers, asideDir);
      warnings.push(`what earlier work left in the worktree is moved to ${asideDir}: ${formatPaths(leftovers)}`);
    }

    if (this.isSetUp) {
      await this.setupFiles.restoreMissing();
      // This commit's .gitignore may hide fewer of the setup's files.
      await this.setupFiles.copyNewFiles();
    }
    await this.saveBaseline(git);
    return warnings;
  }

  /** A switch rewrites only the files that differ, so the others would keep the old line endings and filters. */
  private async rewriteFilesIfAttributesChanged(previousCommit: string): Promise<void> {
    const { git } = this;
    const pathspec = ':(glob)**/.gitattributes';
    const changedFiles = await git.read(['diff-tree', '-r', '--name-only', previousCommit, 'HEAD', '--', pathspec]);
    if (!changedFiles) return;

    // An index that is read afresh knows no file's size and time, which makes the reset write every file.
    await git.write(['read-tree', 'HEAD']);
    await git.write(['reset', '--quiet', '--hard']);
  }

  private async saveBaseline(git: Git): Promise<void> {
    const changedPaths = pathsOf(await listCommittableChanges(git));
    const baseline = await Baseline.capture(git, changedPaths);
    await baseline.save(this.baselineFile);
  }

  private async inspectChanges(): Promise<WorktreeChanges> {
    const baseline = await Baseline.load(this.git, this.baselineFile);
    // The baseline is compared first, since listing the changes may write some files again.
    const untouchedPaths = await baseline.findUntouchedPaths();
    const changes = await listCommittableChanges(this.git);
    return { baseline, untouchedPaths, changes };
  }

  /** What the program has changed among the setup's files, which git ignores. */
  private async findHiddenChanges(): Promise<HiddenChanges> {
    if (!this.isSetUp || !existsSync(this.baselineFile)) return { files: [], filesInRepositories: [] };
    // The attempt began when the baseline was saved.
    const { mtimeMs } = await stat(this.baselineFile);
    return this.setupFiles.findChangesSince(mtimeMs);
  }

  /** Stages the program's changes among the setup's files. Returns a problem if some of them can't be committed. */
  private async stageHiddenChanges(): Promise<string[]> {
    const { files, filesInRepositories } = await this.findHiddenChanges();
    if (files.length > 0) {
      await this.git.write(['update-index', '--add', '--replace', '-z', '--stdin'], files.join('\0'));
    }
    if (filesInRepositories.length === 0) return [];

    const reason = `They are in a git repository of their own, so they can't be committed, and stay in ${this.git.dir}`;
    return [`It wrote ${formatPaths(filesInRepositories)}. ${reason}`];
  }

  /**
   * Moves out any git repository that the program created in the worktree, and returns that as a problem. Git would
   * refuse such a repository, or commit a link to it and none of its files.
   */
  private async moveNestedRepositories(inspected: WorktreeChanges, asideDir: string): Promise<string[]> {
    // Git lists every untracked file by itself, and only a repository as a folder.
    const repositories = newUntrackedPathsOf(inspected).filter((path) => path.endsWith('/'));
    if (repositories.length === 0) return [];

    await this.movePaths(repositories, asideDir);
    return [
      `It made a git repository in ${formatPaths(repositories)}, which can't be committed, and is kept in ${asideDir}`,
    ];
  }

  private async movePaths(paths: string[], targetDir: string): Promise<void> {
    for (const path of paths) {
      await mkdir(dirname(join(targetDir, path)), { recursive: true });
      await rename(resolve(this.git.dir, path), resolve(targetDir, path));
    }
  }

  /** Makes way for a new worktree. The worktree's git folder moves too, as it may hold submodules' commits. */
  private async moveWorktreeAside(clone: Clone, item: string, targetDir: string): Promise<void> {
    const head = await this.git.commitOf('HEAD');
    if (head && !(await clone.isOnBase(head))) await clone.keepLocally(item, head);

    await rename(this.gitDir, `${targetDir}.git`);
    await rename(this.git.dir, targetDir);
    // The file `.git` points to the old path of the git folder, which the next worktree will use.
    await rm(join(targetDir, '.git'), { force: true });
  }
}

/** Changes within a submodule are left out, since no commit of this repository could hold them. */
function listCommittableChanges(git: Git): Promise<Change[]> {
  return listChanges(git, { untracked: 'all', ignoreSubmodules: 'dirty' });
}

/** The untracked paths that are new, or have changed, since the baseline. */
function newUntrackedPathsOf({ changes, untouchedPaths }: WorktreeChanges): string[] {
  return pathsOf(changes.filter(isUntracked)).filter((path) => !untouchedPaths.has(path));
}
