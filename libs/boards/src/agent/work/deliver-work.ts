import { isError, messageOf } from '@wakeline/domain';
import { sleep } from '@wakeline/sdk';
import { isRefusedPush } from '../../git/clone.js';
import { GitError } from '../../git/git.js';
import type { TakenItem } from '../checkout.js';
import { land, NotLandableError } from '../land.js';
import { pushWork } from '../push-work.js';
import { backoffMsAfter, type WorkContext } from './work-options.js';

const MAX_TRIES = 6;
/** The codes and reasons of errors that may be an outage of the remote or of Wakeline. */
const RETRYABLE_ERRORS = ['git_failed', 'unavailable', 'timeout'];

export const NO_CHANGES = 'The program changed nothing';

export interface UnlandedWork {
  /** Why the work did not land. */
  reason: string;
  /** Its last commit, if that is pushed. */
  commit?: string | undefined;
}

/**
 * Lands the committed work of an attempt, and returns undefined. If the work has a `problem` or can't land, it is only
 * pushed, for the next attempt to continue from. An outage is retried a few times. A push that is refused is not.
 */
export async function deliverWork(
  context: WorkContext,
  taken: TakenItem,
  problem: string,
  signal: AbortSignal,
): Promise<UnlandedWork | undefined> {
  const { board, clone, options } = context;
  let reason = problem;
  for (let tries = 1; ; tries++) {
    try {
      if (!reason) reason = await tryToLand(context);
      if (!reason) return undefined;
      await clone.fetch();
      return { reason, commit: await pushWork(clone, taken) };
    } catch (error) {
      const isLastTry = tries === MAX_TRIES || signal.aborted || isRefusedPush(error);
      if (isLastTry && error instanceof GitError) {
        const whereKept = await keepUnpushedWork(context, taken, error);
        return { reason: joinSentences(reason, whereKept) };
      }
      if (isLastTry || !RETRYABLE_ERRORS.some((cause) => isError(error, cause))) throw error;

      board.warn(`${taken.item} will be delivered again: ${messageOf(error)}`);
      await sleep(backoffMsAfter(tries, options), signal);
    }
  }
}

export function joinSentences(...sentences: (string | undefined)[]): string {
  return sentences.filter(Boolean).join('. ');
}

/** Returns why the work can't land, or '' if it has landed. */
async function tryToLand({ board, options }: WorkContext): Promise<string> {
  try {
    await land(board, options.agent, { isAgentWorktree: true });
    return '';
  } catch (error) {
    if (!(error instanceof NotLandableError)) throw error;
    return error.reason === 'no_commits' ? NO_CHANGES : error.message;
  }
}

/**
 * Keeps work that can't be pushed under a ref in the clone. Returns a sentence that says what failed, and names the
 * ref.
 */
async function keepUnpushedWork(
  { clone, worktree }: WorkContext,
  { item, branch }: TakenItem,
  error: GitError,
): Promise<string> {
  const head = await clone.git.commitOf(`refs/heads/${branch}`);
  if (!head || (await clone.isOnBase(head))) return error.message;

  const ref = await clone.keepLocally(item, head);
  if (isRefusedPush(error)) {
    // The local branch is deleted, because the remote would also refuse any work that continued from this commit.
    await worktree.leaveBranch();
    await clone.git.write(['update-ref', '-d', `refs/heads/${branch}`, head]);
  }
  return `Its work could not be pushed, and is kept in the agent's clone as ${ref}: ${error.message}`;
}
