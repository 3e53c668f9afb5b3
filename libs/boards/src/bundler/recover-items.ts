import { isItemHeld, stuckAfterMs, type BoardItem } from '@wakeline/domain';
import { assignmentOf } from '../shared/board-client.js';
import type { Round } from './round.js';
import { deleteBranchIfUnmoved } from './tidy.js';

type ItemWithBranch = BoardItem & { branch: string };

/**
 * The step of a bundler's round that keeps work from being lost or stuck. It records commits that agents have not
 * reported, frees agents that have made no commit for too long, and puts back branches that are gone from the remote.
 */
export async function recoverItems(round: Round): Promise<void> {
  const { board, clone } = round;
  const localBranches = await clone.listRefs('refs/heads/');
  const items = (await board.listItems({ state: ['assigned', 'working', 'landed', 'bundled'] })) as ItemWithBranch[];
  for (const item of items) {
    if (isItemHeld(item)) {
      const result = await superviseHeldItem(round, item, localBranches.get(item.branch));
      if (result === 'changed') continue;
    }
    await restoreMissingBranch(round, item);
  }
}

/** Records the agent's new commit if it has one, or else frees the agent if it has been silent for too long. */
async function superviseHeldItem(
  round: Round,
  held: ItemWithBranch,
  localTip: string | undefined,
): Promise<'changed' | 'unchanged'> {
  const { board, clone, summary, tryStep } = round;
  const { item, branch, since } = held;
  const agent = held.agent ?? '';

  const newest = await findNewestCommit(round, held, localTip);
  if (newest && !(await isRecorded(round, held, newest)) && !(await isOfEarlierItem(round, held, newest))) {
    await tryStep(`pushing ${branch}`, async () => {
      await clone.pushItemBranch(item, branch, newest);
      await board.send('progress', { agent, ...assignmentOf(held), commit: newest });
    });
    return 'changed';
  }

  // `since` is when the item came to its state, or got its latest commit.
  const isAbandoned = Date.now() - Date.parse(since) >= summary.abandonAfterMs;
  if (!isAbandoned && !(await isAgentStuck(round, agent, since))) return 'unchanged';
  await tryStep(`freeing ${agent}`, () => freeAgent(round, held, agent, isAbandoned ? 'abandoned' : 'stuck'));
  return 'changed';
}

/**
 * Archives the item's commit under a permanent ref on the remote, takes the item back from its agent, and deletes the
 * agent's branch.
 */
async function freeAgent(
  round: Round,
  held: ItemWithBranch,
  agent: string,
  trigger: 'abandoned' | 'stuck',
): Promise<void> {
  const { board, clone, tryStep, report } = round;
  const { item, branch, commit, since } = held;
  const isArchived =
    commit &&
    (await clone.ensureCommit(item, commit)) &&
    (await tryStep(`archiving ${branch}`, () => clone.archive([item, commit])));

  const cause = trigger === 'abandoned' ? `after no commit since ${since}` : 'as it has failed';
  let failure = `${agent} was freed from ${item}, ${cause}.`;
  if (isArchived) {
    failure += ` Its commits are kept as ${clone.archiveRefOf(item, commit)}, and the next agent goes on from them.`;
  } else if (!commit) {
    failure += ' It had made none.';
  }

  const reply = await board.send('recall', { ...assignmentOf(held), trigger, failure });
  // A reply with no event means that the item has changed meanwhile, so the board did not take it back.
  if (reply && !reply.event) return;
  report(failure, 'warn');
  if (isArchived) await deleteBranchIfUnmoved(round, branch, [commit]);
}

async function restoreMissingBranch({ clone, tryStep, report }: Round, item: ItemWithBranch): Promise<void> {
  const { branch, commit } = item;
  const wasPushed = commit && item.branches[branch] === commit;
  if (!wasPushed || clone.remoteBranches.has(branch)) return;

  await tryStep(`restoring ${branch}`, async () => {
    if (!(await clone.ensureCommit(item.item, commit))) return;
    await clone.setRemoteBranches({ [branch]: commit });
    report(`${branch} was gone, and is put back`);
  });
}

/** The newest commit on the item's branch, in this clone or on the remote, that the base does not have. */
async function findNewestCommit(
  { clone }: Round,
  { branch, commit }: ItemWithBranch,
  localTip: string | undefined,
): Promise<string | undefined> {
  const tips = [...new Set([clone.remoteBranches.get(branch), localTip])].filter((tip) => tip !== undefined);
  if (tips.every((tip) => tip === commit)) return tips[0];

  const [newest] = await clone.git.readLines([
    'rev-list',
    '--max-count=1',
    '--date-order',
    ...tips,
    `^${clone.baseTip}`,
  ]);
  return newest;
}

/** Whether the commit that the board has recorded for the item is this commit, or continues from it. */
async function isRecorded({ clone }: Round, held: ItemWithBranch, commit: string): Promise<boolean> {
  if (!held.commit || !(await clone.ensureCommit(held.item, held.commit))) return false;
  return clone.git.contains(held.commit, commit);
}

/** A removed item's branches stay, and a later item with the same id can get a branch of the same name. */
async function isOfEarlierItem({ board }: Round, { item, added }: ItemWithBranch, commit: string): Promise<boolean> {
  const itemsWithSameId = await board.listItems({ item, open: false });
  const earlierItems = itemsWithSameId.filter((other) => other.added !== added);
  return earlierItems.some(({ branches }) => Object.values(branches).includes(commit));
}

/**
 * Whether the agent has been in the state `failed` for too long. An agent that is not registered, or that the bundler
 * may not read, is never stuck. It is freed only once its item is abandoned.
 */
async function isAgentStuck({ board, summary }: Round, agent: string, itemSince: string): Promise<boolean> {
  const isLongAgo = (time: string): boolean => Date.now() - Date.parse(time) >= stuckAfterMs(summary);
  if (!isLongAgo(itemSince)) return false;

  const registered = await board.options.client.agents.get(agent, {}, { retryMs: 0 }).catch(() => undefined);
  return registered?.state === 'failed' && isLongAgo(registered.updatedAt);
}
