import { branchFor, messageOf, nextItem, type BoardItem } from '@wakeline/domain';
import { isStale, type Clone } from '../git/clone.js';
import { GitError, type Git } from '../git/git.js';
import { changesIn } from '../git/status.js';
import { updateSubmodules } from '../git/submodules.js';
import { attemptAt, HELD, type Board } from './board.js';
import { checkAgentName } from './fitness.js';
import { mirrorNow } from './labels.js';
import type { AgentWorktree } from './agent-worktree.js';

export type Taken = BoardItem & { branch: string; base: string };

/**
 * Takes the next item and checks its branch out; or nothing, if none is ready. An agent that holds one gets that again.
 * An agent's worktree must have had its work committed, since whatever else looks changed in it is discarded.
 */
export async function pop(
  board: Board,
  agent: string,
  wanted?: string,
  worktree?: AgentWorktree,
): Promise<Taken | undefined> {
  const { summary, clone } = await board.open();
  const { git } = clone;
  const [held] = await board.items({ agent, state: HELD });
  const staysOnBranch = held !== undefined && (await git.branch()) === held.branch;
  if (!staysOnBranch && !worktree) await checkClean(git);
  await clone.fetch();
  checkAgentName(clone, agent);
  const { item, fresh } = await assign(board, agent, held, wanted);
  if (!item?.branch) return undefined;
  const taken = { ...item, branch: item.branch, base: clone.base };
  try {
    if (worktree) {
      board.warn(await worktree.switchBy(() => checkOut(board, clone, taken, fresh, ['--force'])));
    } else {
      await checkOut(board, clone, taken, fresh, []);
      if (!staysOnBranch) board.warn(await tidyCheckout(git));
    }
  } catch (error) {
    if (!fresh) throw error;
    await board.send('release', { agent, ...attemptAt(item) });
    throw new GitError(`The branch ${item.branch} could not be made, so ${agent} stays idle: ${messageOf(error)}`);
  }
  if (!fresh)
    await report(board, clone, agent, taken).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
      board.options.say(`the commits on ${taken.branch} could not be pushed: ${error.message}`, 'warn');
    });
  await mirrorNow(board, summary, clone, item);
  return taken;
}

async function checkClean(git: Git): Promise<void> {
  const [change] = await changesIn(git, { untracked: 'no' });
  if (!change) return;
  const advice = 'commit or stash them first, or run `git submodule update` if a submodule is only behind';
  throw new GitError(`There are uncommitted changes, such as to ${change.path}; ${advice}`);
}

/** Leaves nothing that looks changed in a person's clone after a switch, and gives warnings. */
export async function tidyCheckout(git: Git): Promise<string[]> {
  const warnings = await updateSubmodules(git);
  await changesIn(git, { untracked: 'no' });
  return warnings;
}

async function assign(
  board: Board,
  agent: string,
  held: BoardItem | undefined,
  wanted?: string,
): Promise<{ item: BoardItem | undefined; fresh: boolean }> {
  const { client, dryRun, before } = board.options;
  if (dryRun) {
    const next = held ?? nextItem(await board.items({ state: 'ready', item: wanted, brief: false }));
    return { item: next && { ...next, state: 'assigned', agent, branch: branchFor(agent, next) }, fresh: !held };
  }
  await before?.();
  const { item, branch, commit, added, attempts, assignment, event } = await client.boards.pop(board.id, {
    agent,
    item: wanted,
  });
  if (item === null) return { item: undefined, fresh: false };
  // Its text is older than this pop, so on a busy board there is mostly no need to wait for the view.
  let [found] = (await client.boards.items(board.id, { item, open: true }, { stale: true })).items;
  if (found?.added !== added || found.attempts !== attempts) [found] = await board.items({ item, brief: false });
  const state = held?.item === item ? held.state : 'assigned';
  return { item: found && { ...found, state, agent, assignment, branch, commit }, fresh: event !== null };
}

/** From the base, or from what earlier attempts have left. A local branch of that name never loses a commit. */
async function checkOut(
  board: Board,
  clone: Clone,
  { item, branch, commit }: Taken,
  fresh: boolean,
  flags: string[],
): Promise<void> {
  const { git, tip } = clone;
  const other = fresh && clone.inWayOf(branch);
  if (other) throw new GitError(`origin's branch ${other} is in its way`);
  const local = await git.commitOf(`refs/heads/${branch}`);
  const start = commit && (await clone.obtain(item, commit)) ? commit : tip;
  const own = local && !(await git.contains(start, local)) && !(await git.contains(tip, local));
  const goesOn =
    own && (!fresh || (commit ? await git.contains(local, start) : await isUnrecorded(clone, item, local)));
  if (local && (goesOn || (!fresh && (await git.branch()) === branch)))
    return void (await git.write(['switch', '--quiet', ...flags, '--no-guess', branch]));
  if (own) {
    const kept = await clone.keep(item, local);
    board.options.say(`${branch} had commits that ${item} does not go on from. They are kept as ${kept}`, 'warn');
  }
  await git.write(['switch', '--quiet', ...flags, '--no-track', '--force-create', branch, start]);
}

/** Any other archived commit that the item doesn't name is of an earlier item with the same id. */
async function isUnrecorded(clone: Clone, item: string, commit: string): Promise<boolean> {
  return (await clone.isKept(item, commit)) || !(await clone.isArchived(item, commit));
}

/** Pushes the commits on an item's branch, if it has any, and gives the last. */
export async function pushWork(
  clone: Clone,
  { item, branch }: Pick<Taken, 'item' | 'branch'>,
): Promise<string | undefined> {
  const commit = await clone.git.commitOf(`refs/heads/${branch}`);
  if (!commit || (await clone.git.contains(clone.tip, commit))) return undefined;
  await clone.save(item, branch, commit).catch(async (error: unknown) => {
    if (!isStale(error)) throw error;
    await clone.fetch();
    await clone.save(item, branch, commit);
  });
  if (await clone.isKept(item, commit)) await clone.git.write(['update-ref', '-d', clone.keptRef(item, commit)]);
  return commit;
}

/** Commits count against abandonment only once the board knows of them. */
export async function report(board: Board, clone: Clone, agent: string, taken: Taken): Promise<void> {
  const commit = await pushWork(clone, taken);
  if (commit) await board.send('progress', { agent, ...attemptAt(taken), commit });
}
