import type { BoardSummary } from '@wakeline/domain';
import { openForge } from '../forges/open-forge.js';
import type { Clone } from '../git/clone.js';
import { removeLeftoverWorktrees } from '../git/temporary-worktrees.js';
import type { BoardClient } from '../shared/board-client.js';
import type { Reporter } from '../shared/board-options.js';
import { checkBundlePrefixIsFree } from '../shared/name-clashes.js';
import { advanceBundles } from './advance-bundles.js';
import { checkRepository } from './check-repository.js';
import { Checker, type CheckOptions } from './checker.js';
import { IssueSync } from './issue-sync.js';
import { recoverItems } from './recover-items.js';
import type { RoundErrors } from './round-errors.js';
import type { Round } from './round.js';
import { tidyClosed } from './tidy.js';

/** The objects that last from one round to the next, with what they have cached. */
type SessionDependencies = Pick<Round, 'forge' | 'checker'> & { issueSync: IssueSync | undefined };

/** Runs a bundler's rounds under one lease. The rounds share a clone, a forge and the results of checks. */
export class BundlerSession {
  /** The board's base and repository when the clone was opened. If either changes, everything is opened again. */
  private openedFor: string | undefined;
  private clone: Clone | undefined;
  private dependencies: SessionDependencies | undefined;

  constructor(
    private readonly board: BoardClient,
    private readonly options: CheckOptions & { signal: AbortSignal },
  ) {}

  /** Runs one round, which bundles the work that is due by `dueByMs`. It collects what fails in `errors`. */
  async runRound(errors: RoundErrors, report: Reporter, dueByMs: number): Promise<void> {
    const { board } = this;
    const summary = await board.summary();
    const hasFetched = await errors.tryStep('reaching origin', () => this.openAndFetch(summary), 'remote');
    const { clone } = this;
    if (!hasFetched || !clone) return;

    // The rest of the round can take as long as its checks, and the notice must not outlast the outage by that much.
    if (summary.notices.some(({ key }) => key === 'remote')) await board.send('dismiss', { key: 'remote' });

    const tryStep: Round['tryStep'] = (stepName, step) => errors.tryStep(stepName, step);
    await tryStep('the round', async () => {
      this.dependencies ??= await this.openDependencies(summary, clone);
      const { forge, checker, issueSync } = this.dependencies;
      await runSteps({ board, summary, clone, forge, checker, tryStep, report }, issueSync, dueByMs);
    });
  }

  private async openAndFetch(summary: BoardSummary): Promise<void> {
    const baseAndRepository = `${summary.base} ${summary.repository}`;
    if (!this.clone || this.openedFor !== baseAndRepository) {
      const { clone } = await this.board.openClone();
      this.clone = clone;
      this.dependencies = undefined;
      this.openedFor = baseAndRepository;
    }
    await this.clone.fetch();
  }

  private async openDependencies(summary: BoardSummary, clone: Clone): Promise<SessionDependencies> {
    const { board, options } = this;
    const forge = await openForge(board, summary, clone, board.secrets, board.options);
    await removeLeftoverWorktrees(clone);
    return {
      forge,
      checker: new Checker(board, clone, forge, options),
      issueSync: forge.tracker && new IssueSync(forge.tracker),
    };
  }
}

/** The steps of a round. Agents are freed first. Bundles come before issues, because a merge closes issues. */
async function runSteps(round: Round, issueSync: IssueSync | undefined, dueByMs: number): Promise<void> {
  const { board, clone, tryStep } = round;
  await checkRepository(board, clone);
  await tryStep('recovery', () => recoverItems(round));
  const mayCreateBundles = await tryStep('bundling', () => checkBundlePrefixIsFree(clone));
  await advanceBundles(round, dueByMs, mayCreateBundles);
  if (issueSync) await tryStep('reading the issues', () => issueSync.sync(round));
  await tidyClosed(round);
}
