import { cutText, messageOf } from '@wakeline/domain';
import { isRefused, isStale } from '../git/clone.js';
import type { Board } from './board.js';

const TROUBLE_CHARS = 900;

/** Keeps a notice on the board while an agent's machine can't reach the remote, which the bundler's machine may well reach. */
export class RemoteNotice {
  /** An earlier process of this agent may have left the notice up. */
  mayBeUp = true;

  constructor(
    private readonly board: Board,
    private readonly agent: string,
    /** An exchange that takes longer gets the notice while it lasts. */
    private readonly slowMs: number,
  ) {}

  /** Runs a fetch or a push, and tells the board if its outcome is news. */
  async around<T>(exchange: () => Promise<T>): Promise<T> {
    let reportingDelay: Promise<void> | undefined;
    const timer = setTimeout(() => {
      reportingDelay = this.report(`it has not answered for ${this.slowMs / 1000} s`);
    }, this.slowMs).unref();
    let trouble: string | undefined;
    try {
      return await exchange();
    } catch (error) {
      const wasReached = isRefused(error) || isStale(error);
      if (!wasReached) trouble = cutText(this.board.failure(messageOf(error)), 0, TROUBLE_CHARS);
      throw error;
    } finally {
      clearTimeout(timer);
      await reportingDelay;
      if (trouble !== undefined || this.mayBeUp) await this.report(trouble);
    }
  }

  private async report(trouble: string | undefined): Promise<void> {
    const { board, agent } = this;
    this.mayBeUp = true;
    try {
      await board.send('remote', { agent, trouble });
      this.mayBeUp = trouble !== undefined;
    } catch (error) {
      board.options.say(`the board was not told whether origin can be reached: ${messageOf(error)}`, 'warn');
    }
  }
}
