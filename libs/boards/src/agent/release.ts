import { messageOf, type BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import { Git } from '../git/git.js';
import { assignmentOf, type BoardClient } from '../shared/board-client.js';
import { trySyncLabels } from '../shared/labels.js';
import { shortHashOf } from '../shared/messages.js';
import { pushWork } from './push-work.js';

/**
 * `wakeline land --force-free`: frees an agent whatever state its work is in, and makes its item ready again. The
 * commits that this clone has are pushed first, if they can be. Returns the item, if the agent held one.
 */
export async function forceFree(board: BoardClient, agent: string): Promise<BoardItem | undefined> {
  const held = await board.findHeldItem({ agent });
  const opened = await board.openClone().catch(() => undefined);
  const commit = opened && held ? await tryPushLocalCommits(board, opened.clone, held) : undefined;
  await board.send('release', { agent, ...(held && assignmentOf(held)), commit });
  if (!held) return undefined;

  const released = { ...held, state: 'ready', agent: null, commit: commit ?? held.commit } as const;
  if (opened) await trySyncLabels(board, opened.summary, opened.clone, released);
  return released;
}

/**
 * Runs before `wakeline board release`. It pushes and records the item's commits in the current clone, so that the next
 * agent continues from them. If the item's branch is not here, it warns.
 */
export async function pushBeforeRelease(
  board: BoardClient,
  filter: { agent?: string | undefined; item?: string | undefined },
): Promise<void> {
  const held = await board.findHeldItem(filter);
  if (!held?.agent) return;
  const { agent, item, branch } = held;

  // The command may run in any folder, and must not fetch in a clone that has nothing to do with the item.
  const git = new Git(board.options.dir, board.options);
  const localTip = await git.commitOf(`refs/heads/${branch}`).catch(() => undefined);
  const opened = localTip && (await board.openClone().catch(() => undefined));
  if (!opened) {
    const start = held.commit ? shortHashOf(held.commit) : 'the base';
    board.warn(`${branch} is not here, so ${item} continues from ${start}; any other commits stay in ${agent}'s clone`);
    return;
  }

  const commit = await tryPushLocalCommits(board, opened.clone, held);
  if (!commit || commit === held.commit) return;
  await board.send('progress', { agent, ...assignmentOf(held), commit });
  board.report(`${branch} is pushed, and ${item} continues from ${shortHashOf(commit)}`);
}

/**
 * Pushes what the remote lacks of an item's branch, and returns the branch's last commit there. A failure only warns.
 */
async function tryPushLocalCommits(
  board: BoardClient,
  clone: Clone,
  { item, branch }: BoardItem,
): Promise<string | undefined> {
  if (!branch) return undefined;
  try {
    await clone.fetch();
    const remoteTip = clone.remoteBranches.get(branch);
    const localTip = await clone.git.commitOf(`refs/heads/${branch}`);
    if (!localTip) return remoteTip;
    if (remoteTip && (await clone.git.contains(remoteTip, localTip))) return remoteTip;
    return await pushWork(clone, { item, branch });
  } catch (error) {
    board.warn(`its commits could not be pushed, and stay on the local branch: ${messageOf(error)}`);
    return undefined;
  }
}
