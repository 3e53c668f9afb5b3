import { cutText, isError, isSameNotice, messageOf, WakelineError } from '@wakeline/domain';
import { ForgeError } from '../forges/forge.js';
import { GitError } from '../git/git.js';
import type { Board } from './board.js';

const NOTICE_CHARS = 1024;
const DENIED = /permission|denied|not allowed|protected branch|authentication failed|error: 40[13]/i;
/** Refusals that mean that the board has moved on under a piece of work. The next round sees how. */
const MOVED_ON = ['not_open', 'not_landed', 'not_held', 'no_item', 'merging'];

/** The key of each notice that a round can put up, and its kind. */
const NOTICES = { permission: 'permission', remote: 'fault', 'remote-slow': 'fault', round: 'fault' } as const;
type NoticeKey = keyof typeof NOTICES;

/** Stops the running check of other work, because an unblocker has landed. */
export class Preempted extends Error {}

/** What goes wrong in one of a bundler's rounds. Each trouble is a notice on the board, until a round goes without it. */
export class Troubles {
  private readonly found = new Map<string, NoticeKey>();

  constructor(
    private readonly board: Board,
    private readonly signal: AbortSignal,
    private readonly say: Board['options']['say'],
  ) {}

  get all(): string[] {
    return [...this.found.keys()];
  }

  /** Does one piece of the round, so that its failure keeps no other from its turn. It says whether the piece went through. */
  async attempt(what: string, piece: () => Promise<unknown>, key: NoticeKey = 'round'): Promise<boolean> {
    this.signal.throwIfAborted();
    try {
      await piece();
      return true;
    } catch (error) {
      if (this.signal.aborted || error instanceof Preempted) throw error;
      // These end the session. After `wrong_clone`, a bundler in the right clone can have the lease.
      if (isError(error, 'lease_lost') || isError(error, 'wrong_clone')) throw error;
      if (error instanceof WakelineError && MOVED_ON.includes(error.reason ?? '')) return false;
      const trouble = this.board.failure(`${what} failed: ${messageOf(error)}`);
      this.found.set(trouble, isDenial(error) ? 'permission' : key);
      this.say(trouble, 'warn');
      return false;
    }
  }

  /** Brings the board's notices in line with what this round has found. */
  async report(): Promise<void> {
    const { notices } = await this.board.summary();
    for (const key of Object.keys(NOTICES) as NoticeKey[]) {
      const [first, ...others] = this.all.filter((trouble) => this.found.get(trouble) === key);
      const shown = notices.find((notice) => notice.key === key);
      if (first) {
        const count = others.length > 0 ? `, in 1 of ${others.length + 1} failures` : '';
        const message = noticeText(`The bundler${count}: ${first}`);
        if (!shown || !isSameNotice(shown.message, message))
          await this.board.send('raise', { key, kind: NOTICES[key], message });
      } else if (shown && (key !== 'permission' || this.found.size === 0)) {
        // A round that failed in another way may not have come as far as the call that was denied.
        await this.board.send('dismiss', { key });
      }
    }
  }
}

/** Git can wait many minutes for a remote that neither answers nor fails, so a slow exchange has a notice while it lasts. */
export async function noticingDelay<T>(board: Board, slowMs: number, exchange: () => Promise<T>): Promise<T> {
  const key = 'remote-slow' satisfies NoticeKey;
  const message = `The bundler has waited over ${slowMs / 1000} s for origin`;
  const warn = (error: unknown): void => board.options.say(`a notice was not changed: ${messageOf(error)}`, 'warn');
  let raising: Promise<unknown> | undefined;
  const timer = setTimeout(() => {
    board.options.say(message, 'warn');
    raising = board.send('raise', { key, kind: NOTICES[key], message }).catch(warn);
  }, slowMs).unref();
  try {
    return await exchange();
  } finally {
    clearTimeout(timer);
    await raising?.then(() => board.send('dismiss', { key })).catch(warn);
  }
}

export function noticeText(text: string): string {
  return cutText(text, 0, NOTICE_CHARS);
}

function isDenial(error: unknown): boolean {
  if (error instanceof ForgeError) return error.trouble === 'permission';
  return error instanceof GitError && DENIED.test(error.message);
}
