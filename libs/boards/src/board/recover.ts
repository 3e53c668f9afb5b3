import { isHeld, stuckAfterMs, type BoardItem } from '@wakeline/domain';
import { attemptAt } from './board.js';
import type { Round } from './round.js';
import { deleteAt } from './tidy.js';

type Branched = BoardItem & { branch: string };

/** Notices agents' commits, frees those that have made none for too long, and puts lost branches back. */
export async function recover(round: Round): Promise<void> {
  const { board, clone, each, say } = round;
  const locals = await clone.refs('refs/heads/');
  for (const item of (await board.items({ state: ['assigned', 'working', 'landed', 'bundled'] })) as Branched[]) {
    const { branch, commit } = item;
    if (isHeld(item) && !(await watch(round, item, locals.get(branch)))) continue;
    if (!commit || item.branches[branch] !== commit || clone.branches.has(branch)) continue;
    await each(`restoring ${branch}`, async () => {
      if (!(await clone.obtain(item.item, commit))) return;
      await clone.setBranches({ [branch]: commit });
      say(`${branch} was gone, and is put back`);
    });
  }
}

/** Says whether the item is as it was. */
async function watch(round: Round, held: Branched, local: string | undefined): Promise<boolean> {
  const { board, clone, summary, each, say } = round;
  const { item, branch, since } = held;
  const agent = held.agent ?? '';
  const latest = await latestOf(round, held, local);
  const known =
    latest && held.commit && (await clone.obtain(item, held.commit)) && (await clone.git.contains(held.commit, latest));
  if (latest && !known && !(await isOfEarlierItem(round, held, latest))) {
    await each(`pushing ${branch}`, async () => {
      await clone.save(item, branch, latest);
      await board.send('progress', { agent, ...attemptAt(held), commit: latest });
    });
    return false;
  }
  const abandoned = Date.now() - Date.parse(since) >= summary.abandonAfterMs;
  if (!abandoned && !(await isStuck(round, agent, since))) return true;

  await each(`freeing ${agent}`, async () => {
    const { commit } = held;
    const kept =
      commit &&
      (await clone.obtain(item, commit)) &&
      (await each(`archiving ${branch}`, () => clone.archive([item, commit])));
    const work = kept
      ? `Its commits are kept as ${clone.archiveRef(item, commit)}, and the next agent goes on from them.`
      : commit
        ? ''
        : 'It had made none.';
    const failure =
      `${agent} was freed from ${item}, ${abandoned ? `after no commit since ${since}` : 'as it has failed'}. ${work}`.trim();
    const reply = await board.send('recall', {
      ...attemptAt(held),
      trigger: abandoned ? 'abandoned' : 'stuck',
      failure,
    });
    if (reply && !reply.event) return;
    say(failure, 'warn');
    if (kept) await deleteAt(round, branch, [commit]);
  });
  return false;
}

/** A removed item's branches stay, and a later item with its id can get a branch of the same name. */
async function isOfEarlierItem({ board }: Round, { item, added }: Branched, commit: string): Promise<boolean> {
  const earlier = (await board.items({ item, open: false })).filter((known) => known.added !== added);
  return earlier.some(({ branches }) => Object.values(branches).includes(commit));
}

/** An agent that is not registered, or that this caller may not read, is only ever abandoned. */
async function isStuck({ board, summary }: Round, agent: string, since: string): Promise<boolean> {
  const isOld = (time: string): boolean => Date.now() - Date.parse(time) >= stuckAfterMs(summary);
  const known = isOld(since)
    ? await board.options.client.agents.get(agent, {}, { retryMs: 0 }).catch(() => undefined)
    : undefined;
  return known?.state === 'failed' && isOld(known.updatedAt);
}

/** The newest commit on its branch, here or on the remote, that is not the base's. */
async function latestOf(
  { clone }: Round,
  { branch, commit }: Branched,
  local: string | undefined,
): Promise<string | undefined> {
  const { git } = clone;
  const tips = [...new Set([clone.branches.get(branch), local])].filter((tip) => tip !== undefined);
  if (tips.every((tip) => tip === commit)) return tips[0];
  const [newest] = await git.lines(['rev-list', '--max-count=1', '--date-order', ...tips, `^${clone.tip}`]);
  return newest;
}
