import { BOARD_LIMITS, bundleTimeMs, type BoardBundle, type BoardSummary } from '@wakeline/domain';
import { commandLine } from '../git/git.js';
import { attemptAt } from './board.js';
import { build, bundleBranch, type Landed } from './build.js';
import { contentsOf } from './contents.js';
import { checkRepository } from './fitness.js';
import { conflictAdvice } from './land.js';
import type { Round } from './round.js';
import { Settling } from './settle.js';

/**
 * The items that go together next. Halves go one after another, so that the second is checked on top of the first:
 * two items may each pass, and fail together.
 */
function nextGroup(
  landed: readonly Landed[],
  bundles: readonly BoardBundle[],
  summary: BoardSummary,
  nowMs: number,
): Landed[] {
  const rootOf = ({ group }: { group: string | null }): string | undefined => group?.split(':')[0];
  const busy = bundles.filter(({ state }) => state === 'open').map(rootOf);
  const unblocker = landed.find((item) => item.unblocker && !item.group);
  if (unblocker) return [unblocker];
  const [half] = landed.flatMap((item) => (item.group && !busy.includes(rootOf(item)) ? item.group : [])).sort();
  if (half) return landed.filter(({ group }) => group === half);
  const due = landed.filter(
    (item) => !item.group && bundleTimeMs(item, summary.createdAt, summary.bundleEveryMs) <= nowMs,
  );
  return due.sort((a, b) => Date.parse(a.since) - Date.parse(b.since)).slice(0, BOARD_LIMITS.bundleItems);
}

/** Makes one round's bundles, of what has landed and is due by `nowMs`. It settles each before it makes the next. */
export class Gathering {
  /** The items that could not be bundled. They wait for the next round. */
  private readonly skipped = new Set<string>();

  constructor(private readonly nowMs: number) {}

  all(round: Round): Promise<void> {
    return this.gather(round, () => this.landed(round));
  }

  unblockers(round: Round): Promise<void> {
    return this.gather(round, () => this.landedUnblockers(round));
  }

  async hasUnblocker(round: Round): Promise<boolean> {
    return (await this.landedUnblockers(round)).length > 0;
  }

  private async landed({ board }: Round, filter: { unblocker?: true } = {}): Promise<Landed[]> {
    const landed = (await board.items({ state: 'landed', ...filter })) as Landed[];
    return landed.filter(({ item }) => !this.skipped.has(item));
  }

  /** An unblocker in a half of a split bundle keeps its place in that half. */
  private async landedUnblockers(round: Round): Promise<Landed[]> {
    return (await this.landed(round, { unblocker: true })).filter(({ group }) => !group);
  }

  private async gather(round: Round, candidates: () => Promise<Landed[]>): Promise<void> {
    const { board, summary } = round;
    const { dryRun } = board.options;
    for (;;) {
      const landed = await candidates();
      const bundles = landed.length > 0 ? await board.bundles() : [];
      const group = nextGroup(landed, bundles, summary, this.nowMs);
      if (group.length === 0) return;
      const ids = group.map(({ item }) => item);
      const work = (): Promise<void> => (dryRun ? preview(round, group, bundles) : bundle(round, group));
      const done = await round.each(`bundling ${ids.join(', ')}`, work);
      if (!done || dryRun) for (const id of ids) this.skipped.add(id);
    }
  }
}

async function bundle(round: Round, group: Landed[]): Promise<void> {
  const { board, clone, forge, say } = round;
  const present: Landed[] = [];
  for (const landed of group) {
    const { commit } = landed;
    if (await isPushed(round, landed)) present.push(landed);
    else
      await board.send('recall', {
        ...attemptAt(landed),
        trigger: 'missing',
        failure: `The commit ${commit} was landed, and never pushed`,
      });
  }
  // Work that was landed through the API alone has only its branch.
  await clone.archive(...present.map(({ item, commit }) => [item, commit] as const));
  if (present.length === 0) return;
  const { conflicts, items, ...built } = await build(clone, present);
  if (items.length > 0) await open(round, items, { ...built, conflicted: false });
  for (const [landed, files] of conflicts) {
    const { item, commit } = landed;
    if (present.length > 1) await bundle(round, [landed]);
    else if (forge.tracker)
      await open(round, [landed], { head: commit, base: built.base, commits: { [item]: [commit] }, conflicted: true });
    else {
      await board.send('recall', {
        ...attemptAt(landed),
        trigger: 'conflict',
        failure: board.failure(conflictAdvice(clone.base, files)),
      });
      say(`${item} conflicts with ${clone.base}, and goes back to the agents`);
    }
  }
}

/** It may have landed since this round's fetch, and its look at the repository. */
async function isPushed({ board, clone }: Round, { item, commit }: Landed): Promise<boolean> {
  if (await clone.obtain(item, commit)) return true;
  await checkRepository(board, clone);
  await clone.fetch();
  return clone.obtain(item, commit);
}

function branchOf({ clone }: Round, items: readonly Landed[], bundles: readonly BoardBundle[]): string {
  return bundleBranch(
    items,
    (name) => clone.branches.has(name) || !!clone.inWayOf(name) || bundles.some(({ branch }) => branch === name),
  );
}

/** The record comes before the push and the pull request, so that a crash leaves neither without one. */
async function open(
  round: Round,
  items: Landed[],
  built: { head: string; base: string; commits: Record<string, string[]>; conflicted: boolean },
): Promise<void> {
  const { board, say } = round;
  const branch = branchOf(round, items, await board.bundles());
  const contents = await contentsOf(round, built.head);
  await board.send('bundle', {
    ...built,
    contents,
    branch,
    items: items.map(({ item, commit }) => ({ item, commit })),
  });
  const made = (await board.bundles()).find((known) => known.branch === branch);
  if (!made) return;
  say(`bundle ${made.bundle} is ${branch}`);
  await round.each(`bundle ${made.bundle}`, () => new Settling(round, made).run());
}

/** A dry run makes no commit, so it can't know of a conflict or of how a check would end. */
async function preview(round: Round, items: Landed[], bundles: readonly BoardBundle[]): Promise<void> {
  const { board, clone, forge, checker, summary } = round;
  const tell = (...words: string[]): void => board.options.dryRun?.(commandLine(words));
  const branch = branchOf(round, items, bundles);
  tell('git', 'worktree', 'add', '--detach', 'WORKTREE', clone.tip);
  for (const { commit } of items) tell('git', '-C', 'WORKTREE', 'cherry-pick', '-x', `${clone.tip}..${commit}`);
  tell('git', 'worktree', 'remove', 'WORKTREE');
  tell('git', 'push', 'origin', `HEAD:refs/heads/${branch}`);
  if (forge.tracker)
    return tell(summary.forge, 'propose', branch, 'into', clone.base, ...items.map(({ item }) => item));
  if ((await checker.checks('HEAD')).state !== 'passed' || summary.approval === 'manual') return;
  tell('git', 'push', 'origin', `HEAD:refs/heads/${clone.base}`);
  tell('git', 'push', 'origin', ...[branch, ...items.map((item) => item.branch)].map((name) => `:refs/heads/${name}`));
}
