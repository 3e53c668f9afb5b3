import { itemBranchOf, messageOf, findNextReadyItem, type BoardItem } from '@wakeline/domain';
import { GitError, type Git } from '../git/git.js';
import { listChanges } from '../git/status.js';
import { assignmentOf, type BoardClient } from '../shared/board-client.js';
import { trySyncLabels } from '../shared/labels.js';
import { checkAgentName } from '../shared/name-clashes.js';
import { checkOutItem, refreshCheckout, type TakenItem } from './checkout.js';
import { reportProgress } from './push-work.js';
import type { AgentWorktree } from './worktree/agent-worktree.js';

interface Assignment {
  item: BoardItem | undefined;
  /** It is false if the agent held the item already. */
  isNew: boolean;
}

/**
 * `wakeline pop`: assigns the board's next item to an agent, and checks out the item's branch. An agent that already
 * holds an item gets that item again. Returns undefined if no item is ready.
 *
 * Without `worktree`, it works in a person's own clone. With `worktree`, all work there must be committed already,
 * since whatever else looks changed is discarded.
 */
export async function pop(
  board: BoardClient,
  agent: string,
  wantedItem?: string,
  worktree?: AgentWorktree,
): Promise<TakenItem | undefined> {
  const { summary, clone } = await board.openClone();
  const { git } = clone;
  const held = await board.findHeldItem({ agent });
  const isOnHeldBranch = held !== undefined && (await git.currentBranch()) === held.branch;
  if (!isOnHeldBranch && !worktree) await checkNoUncommittedChanges(git);
  await clone.fetch();
  checkAgentName(clone, agent);

  const assign = board.options.dryRun ? previewAssignment : requestAssignment;
  const { item, isNew } = await assign(board, agent, held, wantedItem);
  if (!item?.branch) return undefined;
  const taken = { ...item, branch: item.branch, base: clone.baseBranch };

  try {
    const checkOut = (): Promise<void> => checkOutItem(board, clone, taken, { isNew, shouldForce: Boolean(worktree) });
    if (worktree) {
      board.warn(...(await worktree.switchItem(checkOut)));
    } else {
      await checkOut();
      if (!isOnHeldBranch) board.warn(...(await refreshCheckout(git)));
    }
  } catch (error) {
    if (!isNew) throw error;
    await board.send('release', { agent, ...assignmentOf(item) });
    throw new GitError(`The branch ${item.branch} could not be made, so ${agent} stays idle: ${messageOf(error)}`);
  }

  if (!isNew) {
    await reportProgress(board, clone, agent, taken).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
      board.warn(`the commits on ${taken.branch} could not be pushed: ${error.message}`);
    });
  }
  await trySyncLabels(board, summary, clone, item);
  return taken;
}

async function checkNoUncommittedChanges(git: Git): Promise<void> {
  const [change] = await listChanges(git, { untracked: 'no' });
  if (!change) return;
  const advice = 'commit or stash them first, or run `git submodule update` if a submodule is only behind';
  throw new GitError(`There are uncommitted changes, such as to ${change.path}; ${advice}`);
}

/** Sends the command `pop`, and reads the assigned item with its text. */
async function requestAssignment(
  board: BoardClient,
  agent: string,
  held: BoardItem | undefined,
  wantedItem: string | undefined,
): Promise<Assignment> {
  const { client } = board.options;
  await board.options.beforeCall?.();
  const reply = await client.boards.pop(board.id, { agent, item: wantedItem });
  const { item, branch, commit, added, attempts, assignment, event } = reply;
  if (item === null) return { item: undefined, isNew: false };

  // The item's text is older than this pop, so there is mostly no need to wait for the view to catch up. If `added`
  // differs, the view still shows an earlier item with the same id. If `attempts` differs, it lacks the latest failure.
  const stalePage = await client.boards.items(board.id, { item, open: true }, { stale: true });
  let [record] = stalePage.items;
  const isCurrent = record?.added === added && record.attempts === attempts;
  if (!isCurrent) [record] = await board.listItems({ item, brief: false });

  const state = held?.item === item ? held.state : 'assigned';
  // The reply has no event if the agent held the item already.
  return { item: record && { ...record, state, agent, assignment, branch, commit }, isNew: event !== null };
}

/** For a dry run: the item that the command `pop` would assign. */
async function previewAssignment(
  board: BoardClient,
  agent: string,
  held: BoardItem | undefined,
  wantedItem: string | undefined,
): Promise<Assignment> {
  const next = held ?? findNextReadyItem(await board.listItems({ state: 'ready', item: wantedItem, brief: false }));
  return { item: next && { ...next, state: 'assigned', agent, branch: itemBranchOf(agent, next) }, isNew: !held };
}
