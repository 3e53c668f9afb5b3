import type { BoardSummary } from '@wakeline/domain';
import { openForge } from '../forges/open.js';
import type { Clone } from '../git/clone.js';
import { discardWorktrees } from '../git/worktrees.js';
import { advance } from './advance.js';
import type { Board } from './board.js';
import { checkBundleName, checkRepository } from './fitness.js';
import { Issues } from './issues.js';
import { Checker, type CheckOptions } from './checker.js';
import { recover } from './recover.js';
import type { Round } from './round.js';
import { tidy } from './tidy.js';
import type { Troubles } from './troubles.js';

type Tools = Pick<Round, 'forge' | 'checker'> & { issues: Issues | undefined };

/** A bundler's rounds under one lease. They share a clone, a forge and the results of checks. */
export class Session {
  /** The base and the repository that the clone and the tools were opened for. */
  private place: string | undefined;
  private clone: Clone | undefined;
  private tools: Tools | undefined;

  constructor(
    private readonly board: Board,
    private readonly options: CheckOptions & { signal: AbortSignal },
  ) {}

  async round(troubles: Troubles, say: Round['say'], nowMs: number): Promise<void> {
    const { board } = this;
    const summary = await board.summary();
    const isReached = await troubles.attempt('reaching origin', () => this.fetch(summary), 'remote');
    const { clone } = this;
    if (!isReached || !clone) return;
    // The rest of the round can take as long as its checks, and the notice must not outlast the outage by that much.
    if (summary.notices.some(({ key }) => key === 'remote')) await board.send('dismiss', { key: 'remote' });
    const each: Round['each'] = (what, piece) => troubles.attempt(what, piece);
    await each('the round', async () => {
      const { issues, ...tools } = (this.tools ??= await this.openTools(summary, clone));
      await steps({ ...tools, board, summary, clone, each, say }, issues, nowMs);
    });
  }

  private async fetch(summary: BoardSummary): Promise<void> {
    const place = `${summary.base} ${summary.repository}`;
    if (!this.clone || this.place !== place) {
      this.clone = (await this.board.open()).clone;
      this.tools = undefined;
      this.place = place;
    }
    await this.clone.fetch();
  }

  private async openTools(summary: BoardSummary, clone: Clone): Promise<Tools> {
    const { board, options } = this;
    const forge = await openForge(board, summary, clone, board.secrets, board.options);
    await discardWorktrees(clone);
    return {
      forge,
      checker: new Checker(board, clone, forge, options),
      issues: forge.tracker && new Issues(forge.tracker),
    };
  }
}

/** Agents are freed before anything else. Pull requests are looked at before issues, which a merge closes. */
async function steps(round: Round, issues: Issues | undefined, nowMs: number): Promise<void> {
  const { board, clone, each } = round;
  await checkRepository(board, clone);
  await each('recovery', () => recover(round));
  const canBundle = await each('bundling', () => Promise.resolve(checkBundleName(clone)));
  await advance(round, nowMs, canBundle);
  if (issues) await each('reading the issues', () => issues.sync(round));
  await tidy(round);
}
