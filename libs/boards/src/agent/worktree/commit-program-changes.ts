import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Clone } from '../../git/clone.js';
import type { Git } from '../../git/git.js';
import { listChanges, pathsOf, type Change } from '../../git/status.js';
import { isAtUnpushedCommit, listSubmodules } from '../../git/submodules.js';
import { formatPaths } from '../../shared/messages.js';
import type { Baseline } from './baseline.js';

/** The file or folder that git keeps while an operation is unfinished, and that operation's command. */
const OPERATION_BY_MARKER = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};
const PATHS_ON_STDIN = ['--pathspec-from-file=-', '--pathspec-file-nul'];

/** The item that work belongs to, and its branch. With no branch, the work is committed where HEAD is. */
export interface CommitTarget {
  item: string;
  branch: string | undefined;
}

/** What looks changed in a worktree, beside what it was like before the program ran. */
export interface WorktreeChanges {
  baseline: Baseline;
  changes: Change[];
  /** The paths in the baseline that the program has left as they were. */
  untouchedPaths: ReadonlySet<string>;
}

interface CommitContext extends CommitTarget, WorktreeChanges {
  clone: Clone;
  /** Git at the root of the worktree. */
  git: Git;
  gitDir: string;
}

/**
 * Commits what a coding program has changed in an agent's worktree, and nothing else. The program may have run any git
 * command itself. Returns each problem that keeps the work from landing, as a sentence in which "It" is the program.
 */
export async function commitProgramChanges(context: CommitContext, message: string): Promise<string[]> {
  const { clone, git, gitDir, item, changes, untouchedPaths } = context;
  const submoduleWork = await keepWorkInSubmodules(context);
  const problems = submoduleWork.map(({ problem }) => problem);

  const excludedPaths = [...new Set([...untouchedPaths, ...submoduleWork.map(({ path }) => path)])];
  // Git's status has a space for a file that is the same as in the index.
  const unstagedPaths = new Set(pathsOf(changes.filter((change) => change.unstaged !== ' ')));
  const exclusions = excludedPaths.filter((path) => unstagedPaths.has(path)).map((path) => `:(exclude,literal)${path}`);
  await git.write(['add', '--all', ...PATHS_ON_STDIN], ['.', ...exclusions].join('\0'));

  // The commit below can finish a merge whose conflicts are resolved, and no other operation.
  const operation = findUnfinishedOperation(gitDir);
  if (operation && (operation !== 'merge' || (await hasConflictMarkers(git)))) {
    // This commit stays off the branch, where its conflict markers would pass for work.
    const tree = await git.write(['write-tree']);
    const commit = await git.write(['commit-tree', '-p', 'HEAD', tree], message);
    const keptAs = await clone.keepAndArchive(item, commit);
    await git.write([operation, '--abort']);
    return [...problems, `It left a ${operation} unfinished, which is kept as ${keptAs}`];
  }
  if (operation || (await hasStagedChanges(git))) await commitIndex(git, message);

  // An excluded path with no unstaged change is either unchanged, or was staged or committed by the program itself.
  const maybeCommittedPaths = excludedPaths.filter((path) => !unstagedPaths.has(path));
  await revertPaths(context, maybeCommittedPaths);
  const branchProblems = await returnToBranch(context);
  return [...problems, ...branchProblems];
}

/**
 * Saves the program's work in each submodule under a ref in that submodule. A commit of the outer repository can hold
 * neither edits within a submodule, nor a submodule's commit that only this checkout has.
 */
async function keepWorkInSubmodules(context: CommitContext): Promise<{ path: string; problem: string }[]> {
  const { clone, git, item, untouchedPaths } = context;
  const keptWork = [];
  for (const path of await listSubmodules(git)) {
    const submodule = git.at(join(git.dir, path));
    const edits = await listChanges(submodule, { untracked: 'no', ignoreSubmodules: 'dirty' });
    const stashCommit = edits.length > 0 ? await submodule.write(['stash', 'create']) : '';
    const hasUnpushedCommit = !untouchedPaths.has(path) && (await isAtUnpushedCommit(submodule));
    if (!stashCommit && !hasUnpushedCommit) continue;

    const commit = stashCommit || (await submodule.read(['rev-parse', 'HEAD']));
    const ref = clone.keptRefOf(item, commit);
    await submodule.write(['update-ref', ref, commit]);
    const problem = `It left changes in the submodule ${path} that are not pushed to that repository. They are kept there as ${ref}`;
    keptWork.push({ path, problem });
  }
  return keptWork;
}

/**
 * Takes paths that are not work back out of the commits. The program's own `git add --all` also stages what the program
 * never touched, such as a submodule that its merge of the base left behind. Each path gets the content that it has in
 * a merge of the attempt's first commit with as much of the base as the program has merged.
 */
async function revertPaths({ clone, git, baseline }: CommitContext, paths: string[]): Promise<void> {
  if (paths.length === 0) return;

  const { startCommit } = baseline;
  const mergedBase = await git.mergeBaseOf(clone.baseTrackingRef, 'HEAD');
  const expectedTree = mergedBase && (await git.previewMerge(startCommit, mergedBase)).tree;
  const pathspecs = paths.map((path) => `:(literal)${path.replace(/\/$/, '')}`);
  await git.write(['reset', '--quiet', expectedTree || startCommit, ...PATHS_ON_STDIN], pathspecs.join('\0'));
  if (!(await hasStagedChanges(git))) return;

  const hasWorkLeft = await hasStagedChanges(git, startCommit);
  if (hasWorkLeft) await commitIndex(git, `Leave out what the program did not change: ${formatPaths(paths)}`);
  else await git.write(['reset', '--quiet', '--soft', startCommit]);
}

/**
 * Checks the item's branch out again, since many programs switch to a branch of their own. The item's branch takes the
 * program's commits if they continue it. Otherwise they are archived, and that is returned as a problem.
 */
async function returnToBranch({ clone, git, item, branch }: CommitContext): Promise<string[]> {
  if (!branch || (await git.currentBranch()) === branch) return [];

  const switchBranchTo = (commit: string): Promise<string> =>
    git.write(['switch', '--quiet', '--no-track', '--force-create', branch, commit]);
  const head = await git.read(['rev-parse', 'HEAD']);
  const branchTip = await git.commitOf(`refs/heads/${branch}`);
  if (!branchTip || (await git.contains(head, branchTip))) {
    await switchBranchTo(head);
    return [];
  }

  const keptAs = await clone.keepAndArchive(item, head);
  await switchBranchTo(branchTip);
  return [`It left ${branch} for other commits, which are kept as ${keptAs}`];
}

function findUnfinishedOperation(gitDir: string): string | undefined {
  for (const [marker, operation] of Object.entries(OPERATION_BY_MARKER)) {
    if (existsSync(join(gitDir, marker))) return operation;
  }
  return undefined;
}

async function hasConflictMarkers(git: Git): Promise<boolean> {
  const { stdout } = await git.tryRun(['diff', '--cached', '--check']);
  return stdout.includes('leftover conflict marker');
}

async function hasStagedChanges(git: Git, against = 'HEAD'): Promise<boolean> {
  const isSame = await git.succeeds(['diff-index', '--cached', '--quiet', '--ignore-submodules=none', against, '--']);
  return !isSame;
}

async function commitIndex(git: Git, message: string): Promise<void> {
  // Without --allow-empty, git refuses a commit that only moves a submodule which its settings ignore.
  await git.write(['commit', '--quiet', '--no-verify', '--allow-empty', '--file=-'], message);
}
