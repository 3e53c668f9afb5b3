import type { BoardBundle } from '@wakeline/domain';
import { formatCommandLine } from '../../git/command-line.js';
import { assignmentOf } from '../../shared/board-client.js';
import { formatConflictAdvice } from '../../shared/messages.js';
import { checkRepository } from '../check-repository.js';
import { buildBundle } from '../commits/build.js';
import { readBundleContents } from '../commits/contents.js';
import type { LandedItem, Round } from '../round.js';
import { settleBundle } from '../settle/settle-bundle.js';
import { bundleBranchName } from './branch-name.js';

/** The commits of a new bundle, as the command `bundle` takes them. */
interface BundleCommits {
  head: string;
  base: string;
  commits: Record<string, string[]>;
  /** Whether the bundle is one item that conflicts with the base. */
  conflicted: boolean;
}

/**
 * Creates a bundle of landed items, and takes it as far toward its merge as it can go. An item that conflicts is left
 * out, and is then tried by itself. An item whose commit was never pushed goes back to the agents.
 */
export async function createBundle(round: Round, candidates: LandedItem[]): Promise<void> {
  const { clone } = round;
  const pushedItems = await recallUnpushedItems(round, candidates);
  // Work that was landed through the API alone has only its branch, and no permanent archive ref on the remote yet.
  await clone.archive(...pushedItems.map(({ item, commit }) => [item, commit] as const));
  if (pushedItems.length === 0) return;

  const { head, base, commits, items, conflicts } = await buildBundle(clone, pushedItems);
  if (items.length > 0) await recordAndSettle(round, items, { head, base, commits, conflicted: false });

  for (const [item, files] of conflicts) {
    if (pushedItems.length > 1) await createBundle(round, [item]);
    else await handleConflictWithBase(round, item, base, files);
  }
}

/**
 * For a dry run: reports the operations. It creates no commit, so it can't know of a conflict or of a check's result.
 */
export async function previewBundle(round: Round, items: LandedItem[], bundles: readonly BoardBundle[]): Promise<void> {
  const { board, clone, forge, checker, summary } = round;
  // `dryRun` is the function that prints an operation.
  const printCommand = (...words: string[]): void => board.options.dryRun?.(formatCommandLine(words));
  const branch = chooseBranchName(round, items, bundles);

  printCommand('git', 'worktree', 'add', '--detach', 'WORKTREE', clone.baseTip);
  for (const { commit } of items) {
    printCommand('git', '-C', 'WORKTREE', 'cherry-pick', '-x', `${clone.baseTip}..${commit}`);
  }
  printCommand('git', 'worktree', 'remove', 'WORKTREE');
  printCommand('git', 'push', 'origin', `HEAD:refs/heads/${branch}`);
  if (forge.tracker) {
    printCommand(summary.forge, 'propose', branch, 'into', clone.baseBranch, ...items.map(({ item }) => item));
    return;
  }

  const { state } = await checker.check('HEAD');
  if (state !== 'passed' || summary.approval === 'manual') return;
  const mergedBranches = [branch, ...items.map((item) => item.branch)];
  printCommand('git', 'push', 'origin', `HEAD:refs/heads/${clone.baseBranch}`);
  printCommand('git', 'push', 'origin', ...mergedBranches.map((name) => `:refs/heads/${name}`));
}

/** Gives each item whose commit can't be found back to the agents, and returns the other items. */
async function recallUnpushedItems(round: Round, items: LandedItem[]): Promise<LandedItem[]> {
  const pushedItems: LandedItem[] = [];
  for (const item of items) {
    if (await isPushed(round, item)) {
      pushedItems.push(item);
    } else {
      const failure = `The commit ${item.commit} was landed, and never pushed`;
      await round.board.send('recall', { ...assignmentOf(item), trigger: 'missing', failure });
    }
  }
  return pushedItems;
}

async function isPushed({ board, clone }: Round, { item, commit }: LandedItem): Promise<boolean> {
  if (await clone.ensureCommit(item, commit)) return true;
  // The item may have landed after this round fetched and checked the repository, so both are done again.
  await checkRepository(board, clone);
  await clone.fetch();
  return clone.ensureCommit(item, commit);
}

/**
 * On a forge, which has a `tracker`, the item gets a pull request, where a person can resolve the conflict. On plain
 * git, the item goes back to the agents.
 */
async function handleConflictWithBase(round: Round, landed: LandedItem, base: string, files: string[]): Promise<void> {
  const { board, clone, forge, report } = round;
  const { item, commit } = landed;
  if (forge.tracker) {
    await recordAndSettle(round, [landed], { head: commit, base, commits: { [item]: [commit] }, conflicted: true });
    return;
  }

  const failure = board.formatFailure(formatConflictAdvice(clone.baseBranch, files));
  await board.send('recall', { ...assignmentOf(landed), trigger: 'conflict', failure });
  report(`${item} conflicts with ${clone.baseBranch}, and goes back to the agents`);
}

/** The board records the bundle first, so that a crash leaves no branch or pull request that the board doesn't know. */
async function recordAndSettle(round: Round, items: LandedItem[], built: BundleCommits): Promise<void> {
  const { board, report, tryStep } = round;
  const branch = chooseBranchName(round, items, await board.listBundles());
  const contents = await readBundleContents(round, built.head);
  await board.send('bundle', {
    ...built,
    contents,
    branch,
    items: items.map(({ item, commit }) => ({ item, commit })),
  });

  const bundles = await board.listBundles();
  const created = bundles.find((bundle) => bundle.branch === branch);
  if (!created) return;
  report(`bundle ${created.bundle} is ${branch}`);
  await tryStep(`bundle ${created.bundle}`, () => settleBundle(round, created));
}

function chooseBranchName({ clone }: Round, items: readonly LandedItem[], bundles: readonly BoardBundle[]): string {
  const isTaken = (name: string): boolean =>
    clone.remoteBranches.has(name) ||
    clone.findClashingBranch(name) !== undefined ||
    bundles.some(({ branch }) => branch === name);
  return bundleBranchName(items, isTaken);
}
