import { counted, messageOf, WakelineError, type BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import { changesIn, pathsOf } from '../git/status.js';
import { attemptAt, HELD, type Board } from './board.js';
import { mirrorNow } from './labels.js';
import { pushWork, tidyCheckout } from './pop.js';
import { someOf } from './some-of.js';

/** The work can't land as it is. The message says what to do. */
export class NotLandable extends WakelineError {
  constructor(reason: string, detail: string) {
    super('conflict', detail, { reason });
  }
}

export function conflictAdvice(base: string, files: readonly string[]): string {
  return `It conflicts with ${base} in ${someOf(files)}. Run \`git merge origin/${base}\`, resolve the conflicts, and commit`;
}

/**
 * Checks the agent's work, pushes it, frees the agent and goes back to the base. `inAgentWorktree` says that all the work is
 * known to be committed, and that the worktree is to stay at its commit.
 */
export async function land(board: Board, agent: string, inAgentWorktree = false): Promise<BoardItem> {
  const { summary, clone } = await board.open();
  const { git } = clone;
  const [own, branch, head] = [await board.items({ agent }), await git.branch(), await git.commitOf('HEAD')];
  const held = own.find(({ state }) => HELD.includes(state));
  await clone.fetch();
  // It was recorded, and then this command was cut short.
  const done = held ? undefined : own.find((item) => item.branch === branch && item.commit === head);
  if (done) {
    await leave(board, clone, inAgentWorktree);
    return done;
  }
  if (!held?.branch) throw await notHeld(clone, agent, branch, head);
  if (branch !== held.branch)
    throw new NotLandable(
      'wrong_branch',
      `${agent} holds ${held.item}, whose branch is ${held.branch}, and this is ${branch ?? 'no branch'}. Run \`git switch ${held.branch}\``,
    );
  if (!inAgentWorktree) await checkCommitted(clone);
  await check(board, clone, held);

  const commit = (await pushWork(clone, { item: held.item, branch })) ?? '';
  await board.send('land', { agent, ...attemptAt(held), commit });
  const landed = { ...held, state: 'landed', commit } as const;
  await mirrorNow(board, summary, clone, landed);
  await leave(board, clone, inAgentWorktree);
  return landed;
}

async function checkCommitted({ git }: Clone): Promise<void> {
  const changes = pathsOf(await changesIn(git, { untracked: 'normal' }));
  if (changes.length > 0)
    throw new NotLandable(
      'uncommitted',
      `There are uncommitted changes, to ${someOf(changes)}. Commit them, or take them away`,
    );
}

async function check(board: Board, { git, tip, base }: Clone, { item, agent }: BoardItem): Promise<void> {
  const [behind = 0, ahead = 0] = (await git.read(['rev-list', '--left-right', '--count', `${tip}...HEAD`]))
    .split('\t')
    .map(Number);
  if (ahead === 0) {
    const release = `\`wakeline board release ${board.id} --agent ${agent}\``;
    throw new NotLandable(
      'no_commits',
      `There are no commits for ${item}. Commit your work, or give the item back with ${release}`,
    );
  }
  if (behind === 0) return;
  const { conflicts } = await git.merge(tip, 'HEAD');
  if (conflicts.length > 0) throw new NotLandable('conflicts', conflictAdvice(base, conflicts));
  board.options.say(`the branch is ${counted(behind, 'commit')} behind ${base}, with no conflict`, 'warn');
}

/** An agent that was freed meanwhile must not lose what it did. */
async function notHeld(
  clone: Clone,
  agent: string,
  branch: string | undefined,
  head: string | undefined,
): Promise<NotLandable> {
  const item = branch?.startsWith(`${agent}/`) ? /^[\w-]+/.exec(branch.slice(agent.length + 1))?.[0] : undefined;
  if (!item || !head || (await clone.git.contains(clone.tip, head)))
    return new NotLandable('not_held', `${agent} holds no item of ${clone.board}. Take one with \`wakeline pop\``);
  const kept = `Its commits are kept as ${await clone.keep(item, head)}`;
  return new NotLandable(
    'not_held',
    `${agent} no longer holds ${item}. ${kept}. If it is ready, take it again with \`wakeline pop --item ${item}\``,
  );
}

async function leave(board: Board, { git, base, baseRef, tip }: Clone, inAgentWorktree: boolean): Promise<void> {
  try {
    if (inAgentWorktree) return void (await git.write(['switch', '--quiet', '--detach']));
    const here = await git.commitOf(`refs/heads/${base}`);
    await git.write(['switch', '--quiet', ...(here ? ['--end-of-options', base] : ['--track', baseRef])]);
    if (here && here !== tip && (await git.contains(tip, here)))
      await git.write(['merge', '--quiet', '--ff-only', tip]);
    board.warn(await tidyCheckout(git));
  } catch (error) {
    board.options.say(`the agent is free, but this clone could not go back to ${base}: ${messageOf(error)}`, 'warn');
  }
}
