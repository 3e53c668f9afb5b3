import { WakelineError } from '@wakeline/domain';
import type { CommandLine } from '@wakeline/worker';
import type { Clone } from '../../git/clone.js';
import { assignmentOf, BoardClient } from '../../shared/board-client.js';
import { formatPaths } from '../../shared/messages.js';
import type { TakenItem } from '../checkout.js';
import { pop } from '../pop.js';
import { AgentWorktree } from '../worktree/agent-worktree.js';
import { deliverWork, joinSentences, NO_CHANGES, type UnlandedWork } from './deliver-work.js';
import { runInWorktree, runProgramOnItem, type ProgramRun } from './run-program.js';
import type { WorkContext, WorkOptions } from './work-options.js';

const MAX_SETUP_OUTPUT_CHARS = 1000;
/** Captures the item's id in the name of a branch, `<agent>/<item>`. */
const ITEM_IN_BRANCH = /\/([\w-]+)/;

/** How one turn of the work loop ended. `idle` means that the agent took no item. */
export type ItemResult = 'idle' | 'landed' | 'failed';

interface FailedAttempt extends ProgramRun, UnlandedWork {
  /** What was wrong with the program's run or its changes. It is empty if only the landing failed. */
  problem: string;
}

/** Runs an agent's attempts at items in the agent's worktree, one at a time, for the loop of `wakeline work`. */
export class ItemRunner {
  private readonly context: WorkContext;

  private constructor(clone: Clone, worktree: AgentWorktree, options: WorkOptions) {
    const board = new BoardClient({ ...options, dir: worktree.git.dir, env: worktree.git.options.env });
    this.context = { board, clone, worktree, options };
  }

  /** Opens the agent's worktree, and runs the setup if that is still needed. An abort can leave it not set up. */
  static async open(clone: Clone, dir: string, options: WorkOptions, signal: AbortSignal): Promise<ItemRunner> {
    const worktree = await AgentWorktree.open(clone, dir, options.agent);
    const runner = new ItemRunner(clone, worktree, options);
    if (!options.setup || worktree.isSetUp || signal.aborted) return runner;

    await runner.runSetup(options.setup, signal);
    // Git ignores the setup's files only in a worktree that is opened after the setup.
    return ItemRunner.open(clone, dir, options, signal);
  }

  /** It is false once a broken worktree has been moved aside. The caller must then open a new runner. */
  get hasWorktree(): boolean {
    return this.context.worktree.exists;
  }

  /** Pops an item, if the agent may and one is ready, and makes one attempt at that item. */
  async runNextItem(signal: AbortSignal): Promise<ItemResult> {
    const { board, worktree, options } = this.context;
    const { agent } = options;
    const held = await board.findHeldItem({ agent });
    if (!options.mayPop()) return 'idle';
    if (!held && (await board.summary()).ready === 0) return 'idle';

    await this.saveInterruptedWork(held?.branch);
    if (!worktree.exists) return 'failed';

    const taken = await pop(board, agent, undefined, worktree);
    if (!taken) return 'idle';
    board.report(`${agent} has ${taken.item}: ${taken.title}`);
    return this.attemptItem(taken, signal);
  }

  /** Runs the program, commits its changes, and lands them. If that fails, the item goes back to the board. */
  private async attemptItem(taken: TakenItem, signal: AbortSignal): Promise<ItemResult> {
    const { board, clone, worktree, options } = this.context;
    const startCommit = await worktree.git.commitOf('HEAD');
    const run = await runProgramOnItem(this.context, taken, signal);

    // Git refuses a commit message that has a NUL.
    const message = run.failure ? `Unfinished work on ${taken.item}` : taken.title.replaceAll('\0', '');
    const commitProblem = await worktree.commitWork(clone, taken, message);
    let problem = joinSentences(run.failure && `The program failed: ${run.failure}`, commitProblem);
    // Only new commits count. Those of an earlier attempt are on the branch too, and were not good enough.
    if (!problem && (await worktree.git.commitOf('HEAD')) === startCommit) problem = NO_CHANGES;

    const unlanded = await deliverWork(this.context, taken, problem, signal);
    if (!unlanded) {
      board.report(`${options.agent} has landed ${taken.item}`);
      return 'landed';
    }

    await this.giveItemBack(taken, { ...run, ...unlanded, problem }, signal);
    return 'failed';
  }

  /**
   * Releases an item whose work did not land. It throws if the program can't be started, since no item would fare
   * better.
   */
  private async giveItemBack(taken: TakenItem, attempt: FailedAttempt, signal: AbortSignal): Promise<void> {
    const { failure, output, logFile, problem, reason, commit } = attempt;
    const { board, clone, worktree, options } = this.context;
    const { agent } = options;
    const { item } = taken;
    const isStillHeld = (await board.findHeldItem({ agent, item })) !== undefined;
    if (commit && !isStillHeld) await clone.keepLocally(item, commit);

    // These first words of the failure come from `runCommandLine`. E2BIG means that this item's text is too long for an
    // argument, so the program may well start for other items.
    const isNotStartable = failure?.startsWith('it could not be started') && !/E2BIG/.test(failure);
    // A stop excuses the attempt, unless the program had already finished and its work had a problem.
    const wasStopped = signal.aborted && (failure !== undefined || !problem);
    // A release with no failure costs the item no attempt.
    const isItemAtFault = !wasStopped && !isNotStartable;
    await board.send('release', {
      agent,
      ...assignmentOf(taken),
      commit,
      failure: isItemAtFault ? board.formatFailure(reason, output) : undefined,
    });
    await worktree.leaveBranch();

    if (isNotStartable) {
      const advice = `It runs in the worktree ${worktree.git.dir}, so it must be committed, on the PATH, or given by its absolute path`;
      const detail = /ENOENT/.test(reason) ? joinSentences(reason, advice) : reason;
      throw new WakelineError('validation', detail, { reason: 'not_startable' });
    }
    const ending = isStillHeld ? 'gave back' : 'no longer holds';
    board.warn(`${agent} ${ending} ${item}. ${reason}. Its output is in ${logFile}`);
  }

  private async runSetup(setup: CommandLine, signal: AbortSignal): Promise<void> {
    const { board, worktree, options } = this.context;
    // Files that a crash has left of an item must not be taken for the setup's files.
    if (await worktree.git.currentBranch()) await this.saveInterruptedWork(undefined);
    if (!worktree.exists) return;

    const { failure, output } = await runInWorktree(this.context, setup, signal, { onOutput: options.onOutput });
    if (failure) {
      if (signal.aborted) return;
      const detail = board.formatFailure(`The setup failed: ${failure}`, output.slice(-MAX_SETUP_OUTPUT_CHARS));
      throw new WakelineError('conflict', detail);
    }

    const revertedPaths = await worktree.markSetUp();
    if (revertedPaths.length > 0) {
      board.warn(`the setup's changes to tracked files are undone: ${formatPaths(revertedPaths)}`);
    }
  }

  /**
   * Commits what a crash has left in the worktree. If the agent still holds an item, the commit goes on `heldBranch`,
   * and the next attempt continues from it. Otherwise the commit is archived under a permanent ref on the remote.
   */
  private async saveInterruptedWork(heldBranch: string | null | undefined): Promise<void> {
    const { board, clone, worktree } = this.context;
    const currentBranch = await worktree.git.currentBranch();
    // An attempt that ends in order detaches HEAD, so a branch that is still checked out shows an interruption.
    if (!currentBranch && (await worktree.isClean())) return;

    const branch = heldBranch ?? currentBranch;
    const item = ITEM_IN_BRANCH.exec(branch ?? '')?.[1] ?? 'unknown';
    const problem = await worktree.commitWork(clone, { item, branch }, `Unfinished work on ${item}`);
    if (problem) board.warn(`an earlier attempt at ${item} was interrupted. ${problem}`);
    if (heldBranch || !worktree.exists) return;

    const head = await worktree.git.commitOf('HEAD');
    if (head && !(await clone.isOnBase(head))) {
      const keptAs = await clone.keepAndArchive(item, head);
      board.warn(`unfinished work on ${item} is kept as ${keptAs}`);
    }
    await worktree.leaveBranch();
  }
}
