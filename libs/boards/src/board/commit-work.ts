import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Clone } from '../git/clone.js';
import type { Git } from '../git/git.js';
import { changesIn, pathsOf, type Change } from '../git/status.js';
import { isAtLocalCommit, submodulesOf } from '../git/submodules.js';
import type { Baseline } from './baseline.js';
import { someOf } from './some-of.js';

/** The file or folder that git keeps during an operation, and that operation's command. */
const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};
const PATHS_ON_STDIN = ['--pathspec-from-file=-', '--pathspec-file-nul'];

/** With no branch, the work is committed where HEAD is. */
export interface Place {
  item: string;
  branch: string | undefined;
}

export interface Attempt extends Place {
  clone: Clone;
  /** At the root of the worktree. */
  git: Git;
  gitDir: string;
  baseline: Baseline;
  /** What looks changed, and the paths that the program has left as they were. */
  changes: Change[];
  untouched: ReadonlySet<string>;
}

/** Commits what the program has changed, and nothing else. It returns each reason why the work can't land. */
export async function commitWork(attempt: Attempt, message: string): Promise<string[]> {
  const { clone, git, gitDir, item, changes } = attempt;
  const inSubmodules = await keepWorkInSubmodules(attempt);
  const flaws = inSubmodules.map(({ flaw }) => flaw);
  const notWork = new Set([...attempt.untouched, ...inSubmodules.map(({ path }) => path)]);
  const unstaged = new Set(pathsOf(changes.filter((change) => change.unstaged !== ' ')));
  const excluded = [...notWork].filter((path) => unstaged.has(path)).map((path) => `:(exclude,literal)${path}`);
  await git.write(['add', '--all', ...PATHS_ON_STDIN], ['.', ...excluded].join('\0'));

  const unfinished = Object.entries(UNFINISHED).find(([name]) => existsSync(join(gitDir, name)))?.[1];
  if (unfinished && (unfinished !== 'merge' || (await hasConflictMarkers(git)))) {
    // As a commit on the branch, its conflict markers would pass for work.
    const commit = await git.write(['commit-tree', '-p', 'HEAD', await git.write(['write-tree'])], message);
    const kept = await clone.keep(item, commit);
    await git.write([unfinished, '--abort']);
    return [...flaws, `It left a ${unfinished} unfinished, which is kept as ${kept}`];
  }
  if (unfinished || (await hasStagedChanges(git))) await commit(git, message);
  const maybeStaged = [...notWork].filter((path) => !unstaged.has(path));
  await undoStaged(attempt, maybeStaged);
  return [...flaws, ...(await returnToBranch(attempt))];
}

/** A commit of this repository can hold neither changes within a submodule, nor a commit that only this checkout has. */
async function keepWorkInSubmodules({
  clone,
  git,
  item,
  untouched,
}: Attempt): Promise<{ path: string; flaw: string }[]> {
  const found = [];
  for (const path of await submodulesOf(git)) {
    const submodule = git.at(join(git.dir, path));
    const edits = await changesIn(submodule, { untracked: 'no', ignoreSubmodules: 'dirty' });
    const stashed = edits.length > 0 ? await submodule.write(['stash', 'create']) : '';
    const isLocal = !untouched.has(path) && (await isAtLocalCommit(submodule));
    if (!stashed && !isLocal) continue;
    const commit = stashed || (await submodule.read(['rev-parse', 'HEAD']));
    const ref = clone.keptRef(item, commit);
    await submodule.write(['update-ref', ref, commit]);
    const flaw = `It left changes in the submodule ${path} that are not pushed to that repository. They are kept there as ${ref}`;
    found.push({ path, flaw });
  }
  return found;
}

/**
 * The program's own `git add --all` also stages what it never touched, such as a submodule that its merge of the base
 * left behind. Those paths go back to what the attempt's start and the base, as far as it was merged, make them.
 */
async function undoStaged({ clone, git, baseline }: Attempt, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const merged = (await git.attempt(['merge-base', clone.baseRef, 'HEAD'])).stdout.trim();
  const expected = merged ? (await git.merge(baseline.start, merged)).tree : '';
  const pathspecs = paths.map((path) => `:(literal)${path.replace(/\/$/, '')}`);
  await git.write(['reset', '--quiet', expected || baseline.start, ...PATHS_ON_STDIN], pathspecs.join('\0'));
  if (!(await hasStagedChanges(git))) return;
  const isNothingLeft = !(await hasStagedChanges(git, baseline.start));
  if (isNothingLeft) await git.write(['reset', '--quiet', '--soft', baseline.start]);
  else await commit(git, `Leave out what the program did not change: ${someOf(paths)}`);
}

/** Checks the item's branch out again, since many programs switch to a branch of their own. */
async function returnToBranch({ clone, git, item, branch }: Attempt): Promise<string[]> {
  if (!branch || (await git.branch()) === branch) return [];
  const head = await git.read(['rev-parse', 'HEAD']);
  const own = await git.commitOf(`refs/heads/${branch}`);
  const goesOn = !own || (await git.contains(head, own));
  const kept = goesOn ? undefined : await clone.keep(item, head);
  await git.write(['switch', '--quiet', '--no-track', '--force-create', branch, goesOn ? head : own]);
  return kept ? [`It left ${branch} for other commits, which are kept as ${kept}`] : [];
}

async function hasConflictMarkers(git: Git): Promise<boolean> {
  return /leftover conflict marker/.test((await git.attempt(['diff', '--cached', '--check'])).stdout);
}

async function hasStagedChanges(git: Git, against = 'HEAD'): Promise<boolean> {
  const { code } = await git.attempt(['diff-index', '--cached', '--quiet', '--ignore-submodules=none', against, '--']);
  return code !== 0;
}

async function commit(git: Git, message: string): Promise<void> {
  // Without --allow-empty, git refuses a commit that only moves a submodule which its settings ignore.
  await git.write(['commit', '--quiet', '--no-verify', '--allow-empty', '--file=-'], message);
}
