import { isError, isSameNotice, messageOf, WakelineError } from '@wakeline/domain';
import { isForgeError } from '../forges/forge.js';
import { GitError } from '../git/git.js';
import type { BoardClient } from '../shared/board-client.js';
import type { Reporter } from '../shared/board-options.js';
import { CheckPreemptedError } from './checker.js';
import { NOTICE_KIND_BY_KEY, truncateNotice, type NoticeKey } from './notices.js';

const GIT_PERMISSION_MESSAGE = /permission|denied|not allowed|protected branch|authentication failed|error: 40[13]/i;
/** Refusals that mean that the board changed while a step ran. They are no error: the next round sees the change. */
const BOARD_CHANGED_REASONS = ['not_open', 'not_landed', 'not_held', 'no_item', 'merging'];

/**
 * Collects the errors of one round of the bundler. They are shown as notices on the board, until a round lacks them.
 */
export class RoundErrors {
  private readonly noticeKeyByMessage = new Map<string, NoticeKey>();

  constructor(
    private readonly board: BoardClient,
    private readonly signal: AbortSignal,
    private readonly report: Reporter,
  ) {}

  get messages(): string[] {
    return [...this.noticeKeyByMessage.keys()];
  }

  /** Runs a step, and records its failure so that the other steps still run. Returns whether the step succeeded. */
  async tryStep(stepName: string, step: () => unknown, noticeKey: NoticeKey = 'round'): Promise<boolean> {
    this.signal.throwIfAborted();
    try {
      await step();
      return true;
    } catch (error) {
      if (this.signal.aborted || error instanceof CheckPreemptedError) throw error;
      // These two errors end the session. `wrong_clone` means that this clone is of another repository than the
      // board's, so the lease is left to a bundler in the right clone.
      if (isError(error, 'lease_lost') || isError(error, 'wrong_clone')) throw error;
      if (error instanceof WakelineError && BOARD_CHANGED_REASONS.includes(error.reason ?? '')) return false;

      const message = this.board.formatFailure(`${stepName} failed: ${messageOf(error)}`);
      this.noticeKeyByMessage.set(message, isPermissionError(error) ? 'permission' : noticeKey);
      this.report(message, 'warn');
      return false;
    }
  }

  /** Raises a notice for each type of error that this round has had, and dismisses the notices of the other types. */
  async updateNotices(): Promise<void> {
    const { board } = this;
    const { notices } = await board.summary();
    for (const key of Object.keys(NOTICE_KIND_BY_KEY) as NoticeKey[]) {
      const shown = notices.find((notice) => notice.key === key);
      const message = this.noticeMessageOf(key);
      if (message) {
        const isShown = shown && isSameNotice(shown.message, message);
        if (!isShown) await board.send('raise', { key, kind: NOTICE_KIND_BY_KEY[key], message });
      } else if (shown) {
        // A round that failed in another way may not have come as far as the call that was denied.
        const mayStillBeDenied = key === 'permission' && this.noticeKeyByMessage.size > 0;
        if (!mayStillBeDenied) await board.send('dismiss', { key });
      }
    }
  }

  /** Quotes the first error that has this key, and counts the others. Returns undefined if there is no such error. */
  private noticeMessageOf(key: NoticeKey): string | undefined {
    const messages = this.messages.filter((message) => this.noticeKeyByMessage.get(message) === key);
    if (messages.length === 0) return undefined;
    const count = messages.length > 1 ? `, in 1 of ${messages.length} failures` : '';
    return truncateNotice(`The bundler${count}: ${messages[0]}`);
  }
}

function isPermissionError(error: unknown): boolean {
  if (error instanceof GitError) return GIT_PERMISSION_MESSAGE.test(error.message);
  return isForgeError(error, 'permission');
}
