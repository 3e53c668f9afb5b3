import { sliceText, messageOf } from '@wakeline/domain';
import { isRefusedPush, isStalePush } from '../../git/clone.js';
import type { BoardClient } from '../../shared/board-client.js';

const MAX_PROBLEM_CHARS = 900;

/**
 * Keeps a notice on the board while an agent's machine can't reach the git remote. The bundler can't report that,
 * because its own machine may well reach the remote.
 */
export class RemoteNotice {
  /** It starts as true, since an earlier process of this agent may have left the notice on the board. */
  mayBeShown = true;

  constructor(
    private readonly board: BoardClient,
    private readonly agent: string,
    /** A call that takes longer gets the notice while it lasts. */
    private readonly slowMs: number,
  ) {}

  /**
   * Runs a fetch or a push. It raises the notice if the remote is slow or out of reach, and otherwise takes it down.
   */
  async watchCall<T>(call: () => Promise<T>): Promise<T> {
    let reportingDelay: Promise<void> | undefined;
    const slowTimer = setTimeout(() => {
      reportingDelay = this.updateNotice(`it has not answered for ${this.slowMs / 1000} s`);
    }, this.slowMs).unref();

    let problem: string | undefined;
    try {
      return await call();
    } catch (error) {
      const wasReached = isRefusedPush(error) || isStalePush(error);
      if (!wasReached) problem = sliceText(this.board.formatFailure(messageOf(error)), 0, MAX_PROBLEM_CHARS);
      throw error;
    } finally {
      clearTimeout(slowTimer);
      await reportingDelay;
      if (problem !== undefined || this.mayBeShown) await this.updateNotice(problem);
    }
  }

  /** With no problem, the notice is taken down. */
  private async updateNotice(problem: string | undefined): Promise<void> {
    const { board, agent } = this;
    // A command that seems to fail may still have taken effect.
    this.mayBeShown = true;
    try {
      await board.send('remote', { agent, trouble: problem });
      this.mayBeShown = problem !== undefined;
    } catch (error) {
      board.warn(`the board was not told whether origin can be reached: ${messageOf(error)}`);
    }
  }
}
