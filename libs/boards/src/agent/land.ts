import { formatCount, isItemHeld, messageOf, WakelineError, type BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import { listChanges, pathsOf } from '../git/status.js';
import { assignmentOf, type BoardClient } from '../shared/board-client.js';
import { trySyncLabels } from '../shared/labels.js';
import { formatConflictAdvice, formatPaths } from '../shared/messages.js';
import { refreshCheckout } from './checkout.js';
import { pushWork } from './push-work.js';

/**
 * The item's id at the start of what follows `<agent>/` in a branch's name. A suffix such as `.2` may come after it.
 */
const LEADING_ITEM_ID = /^[\w-]+/;

/**
 * `wakeline land`: checks the work on the item that an agent holds, pushes it, records its commit on the board, and
 * switches back to the base branch. That frees the agent. The bundler merges the work later.
 *
 * `isAgentWorktree` says that all the work is known to be committed, and that the worktree is to stay at its commit.
 */
export async function land(board: BoardClient, agent: string, { isAgentWorktree = false } = {}): Promise<BoardItem> {
  const { summary, clone } = await board.openClone();
  const itemsOfAgent = await board.listItems({ agent });
  const branch = await clone.git.currentBranch();
  const head = await clone.git.commitOf('HEAD');
  const held = itemsOfAgent.find(isItemHeld);
  await clone.fetch();

  // An earlier `land` may have recorded this commit, and then been interrupted.
  const alreadyLanded = held ? undefined : itemsOfAgent.find((item) => item.branch === branch && item.commit === head);
  if (alreadyLanded) {
    await leaveBranch(board, clone, isAgentWorktree);
    return alreadyLanded;
  }

  if (!held?.branch) throw await keepWorkOfFreedAgent(clone, agent, branch, head);
  if (branch !== held.branch) {
    throw new NotLandableError(
      'wrong_branch',
      `${agent} holds ${held.item}, whose branch is ${held.branch}, and this is ${branch ?? 'no branch'}. Run \`git switch ${held.branch}\``,
    );
  }
  if (!isAgentWorktree) await checkAllCommitted(clone);
  await checkAgainstBase(board, clone, held);

  const commit = (await pushWork(clone, { item: held.item, branch })) ?? '';
  await board.send('land', { agent, ...assignmentOf(held), commit });
  const landed = { ...held, state: 'landed', commit } as const;
  await trySyncLabels(board, summary, clone, landed);
  await leaveBranch(board, clone, isAgentWorktree);
  return landed;
}

/** The work can't land as it is. The message says what to do. */
export class NotLandableError extends WakelineError {
  constructor(reason: string, detail: string) {
    super('conflict', detail, { reason });
  }
}

async function checkAllCommitted({ git }: Clone): Promise<void> {
  const paths = pathsOf(await listChanges(git, { untracked: 'normal' }));
  if (paths.length === 0) return;
  throw new NotLandableError(
    'uncommitted',
    `There are uncommitted changes, to ${formatPaths(paths)}. Commit them, or take them away`,
  );
}

/** Throws if HEAD adds no commit to the base, or conflicts with the base. Being behind the base is only a warning. */
async function checkAgainstBase(board: BoardClient, clone: Clone, { item, agent }: BoardItem): Promise<void> {
  const { git, baseTip, baseBranch } = clone;
  const counts = await git.read(['rev-list', '--left-right', '--count', `${baseTip}...HEAD`]);
  const [commitsBehind = 0, commitsAhead = 0] = counts.split('\t').map(Number);
  if (commitsAhead === 0) {
    const releaseCommand = `\`wakeline board release ${board.id} --agent ${agent}\``;
    throw new NotLandableError(
      'no_commits',
      `There are no commits for ${item}. Commit your work, or give the item back with ${releaseCommand}`,
    );
  }
  if (commitsBehind === 0) return;

  const { conflicts } = await git.previewMerge(baseTip, 'HEAD');
  if (conflicts.length > 0) throw new NotLandableError('conflicts', formatConflictAdvice(baseBranch, conflicts));
  board.warn(`the branch is ${formatCount(commitsBehind, 'commit')} behind ${baseBranch}, with no conflict`);
}

/**
 * For an agent that holds no item. The agent may have been freed while it worked, so any commits on its branch are
 * archived under a permanent ref on the remote. Returns the error to throw.
 */
async function keepWorkOfFreedAgent(
  clone: Clone,
  agent: string,
  branch: string | undefined,
  head: string | undefined,
): Promise<NotLandableError> {
  const prefix = `${agent}/`;
  const item = branch?.startsWith(prefix) ? LEADING_ITEM_ID.exec(branch.slice(prefix.length))?.[0] : undefined;
  if (!item || !head || (await clone.isOnBase(head))) {
    const detail = `${agent} holds no item of ${clone.boardId}. Take one with \`wakeline pop\``;
    return new NotLandableError('not_held', detail);
  }

  const keptAs = await clone.keepAndArchive(item, head);
  return new NotLandableError(
    'not_held',
    `${agent} no longer holds ${item}. Its commits are kept as ${keptAs}. If it is ready, take it again with \`wakeline pop --item ${item}\``,
  );
}

/** Switches away from the item's branch. The work has landed by now, so a failure is only a warning. */
async function leaveBranch(board: BoardClient, clone: Clone, isAgentWorktree: boolean): Promise<void> {
  const { git, baseBranch, baseTrackingRef, baseTip } = clone;
  try {
    if (isAgentWorktree) {
      await git.write(['switch', '--quiet', '--detach']);
      return;
    }

    const localBaseTip = await git.commitOf(`refs/heads/${baseBranch}`);
    const target = localBaseTip ? ['--end-of-options', baseBranch] : ['--track', baseTrackingRef];
    await git.write(['switch', '--quiet', ...target]);

    const isBehindRemote = localBaseTip && localBaseTip !== baseTip && (await git.contains(baseTip, localBaseTip));
    if (isBehindRemote) await git.write(['merge', '--quiet', '--ff-only', baseTip]);
    board.warn(...(await refreshCheckout(git)));
  } catch (error) {
    board.warn(`the agent is free, but this clone could not go back to ${baseBranch}: ${messageOf(error)}`);
  }
}
