import { messageOf, type BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import { Git } from '../git/git.js';
import { attemptAt, HELD, type Board } from './board.js';
import { mirrorNow } from './labels.js';
import { pushWork } from './pop.js';

/** Frees an agent whatever state its work is in. Commits that this clone has are pushed first, if they can be. */
export async function forceFree(board: Board, agent: string): Promise<BoardItem | undefined> {
  const [held] = await board.items({ agent, state: HELD });
  const opened = await board.open().catch(() => undefined);
  const commit = opened && held && (await pushLatest(board, opened.clone, held));
  await board.send('release', { agent, ...(held && attemptAt(held)), commit });
  const freed = held && ({ ...held, state: 'ready', agent: null, commit: commit ?? held.commit } as const);
  if (freed && opened) await mirrorNow(board, opened.summary, opened.clone, freed);
  return freed;
}

/** Pushes and records the commits that this folder has of an item about to be given back, or warns that it can't. */
export async function beforeRelease(
  board: Board,
  which: { agent?: string | undefined; item?: string | undefined },
): Promise<void> {
  const { dir, say } = board.options;
  const [held] = await board.items({ ...which, state: HELD });
  if (!held?.agent) return;
  const { agent, item, branch } = held;
  // The command runs anywhere, and must not fetch in a clone that has nothing to do with the item.
  const local = await new Git(dir, board.options).commitOf(`refs/heads/${branch}`).catch(() => undefined);
  const opened = local && (await board.open().catch(() => undefined));
  if (!opened) {
    const from = held.commit ? held.commit.slice(0, 12) : 'the base';
    return say(
      `${branch} is not here, so ${item} goes on from ${from}; any other commits stay in ${agent}'s clone`,
      'warn',
    );
  }
  const commit = await pushLatest(board, opened.clone, held);
  if (!commit || commit === held.commit) return;
  await board.send('progress', { agent, ...attemptAt(held), commit });
  say(`${branch} is pushed, and ${item} goes on from ${commit.slice(0, 12)}`);
}

/** Gives the branch's last commit on the remote, once that has what this clone has. */
async function pushLatest(board: Board, clone: Clone, { item, branch }: BoardItem): Promise<string | undefined> {
  if (!branch) return undefined;
  try {
    await clone.fetch();
    const pushed = clone.branches.get(branch);
    const local = await clone.git.commitOf(`refs/heads/${branch}`);
    const ahead = local && !(pushed && (await clone.git.contains(pushed, local)));
    return ahead ? await pushWork(clone, { item, branch }) : pushed;
  } catch (error) {
    board.options.say(`its commits could not be pushed, and stay on the local branch: ${messageOf(error)}`, 'warn');
    return undefined;
  }
}
