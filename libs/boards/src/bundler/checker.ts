import { messageOf } from '@wakeline/domain';
import { sleep, withDeadline } from '@wakeline/sdk';
import { runCommandLine, argvOf, type CommandLine } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';
import type { CheckResult, Forge } from '../forges/forge.js';
import type { Clone } from '../git/clone.js';
import { formatCommandLine } from '../git/command-line.js';
import { withTemporaryWorktree } from '../git/temporary-worktrees.js';
import type { BoardClient } from '../shared/board-client.js';
import { DEFAULT_COMMAND_TIMEOUT_MS } from '../shared/board-options.js';
import { shortHashOf } from '../shared/messages.js';

const MAX_CACHED_RESULTS = 256;
/** A commit that failed is checked again after this long, since the fault may have been this machine's. */
const FAILED_RESULT_TTL_MS = 600_000;
/** To the cache, a TTL of 0 means that the entry never expires. */
const NO_TTL = 0;
/** How often a running check looks whether an unblocker has landed. */
const UNBLOCKER_POLL_MS = 1000;

export interface CheckOptions {
  /** The local check. It runs in a checkout of the commit, and passes with exit code 0. */
  check?: CommandLine | undefined;
  /** Runs before the check, in each new checkout. */
  setup?: CommandLine | undefined;
  /** The limit for the setup, and again for the check. */
  timeoutMs?: number | undefined;
}

interface CheckRequest {
  /** Whether an unblocker (an urgent item) has landed, so that the running check must stop. */
  isUnblockerWaiting?: (() => Promise<boolean>) | undefined;
  /** A cached result in this state doesn't count, and the local check runs again. */
  rerunIf?: CheckResult['state'] | undefined;
}

/** Finds out for the bundler whether a commit passes its checks: the forge's CI, the local check command, or both. */
export class Checker {
  private readonly localResults = new LRUCache<string, CheckResult>({ max: MAX_CACHED_RESULTS });

  constructor(
    private readonly board: BoardClient,
    private readonly clone: Clone,
    private readonly forge: Forge,
    private readonly options: CheckOptions & { signal: AbortSignal },
  ) {}

  /** Throws `CheckPreemptedError` if the local check had to stop for an unblocker. */
  async check(commit: string, { rerunIf, isUnblockerWaiting }: CheckRequest = {}): Promise<CheckResult> {
    const forgeResult = await this.forge.checks(commit);
    if (!this.options.check || forgeResult.state === 'failed' || forgeResult.state === 'pending') return forgeResult;

    const cached = this.localResults.get(commit);
    if (cached && cached.state !== rerunIf) return cached;

    const result = await this.runUnlessPreempted(commit, isUnblockerWaiting);
    this.localResults.set(commit, result, { ttl: result.state === 'failed' ? FAILED_RESULT_TTL_MS : NO_TTL });
    return result;
  }

  private runUnlessPreempted(
    commit: string,
    isUnblockerWaiting: CheckRequest['isUnblockerWaiting'],
  ): Promise<CheckResult> {
    const checkEnd = new AbortController();
    return withDeadline(Infinity, [this.options.signal, checkEnd.signal], async (signal) => {
      const watching = isUnblockerWaiting && this.abortOnUnblocker(isUnblockerWaiting, checkEnd, signal);
      try {
        return await this.runLocalCheck(commit, signal);
      } finally {
        checkEnd.abort();
        await watching;
      }
    });
  }

  private async abortOnUnblocker(
    isUnblockerWaiting: () => Promise<boolean>,
    checkEnd: AbortController,
    signal: AbortSignal,
  ): Promise<void> {
    while (!signal.aborted) {
      try {
        if (await isUnblockerWaiting()) checkEnd.abort(new CheckPreemptedError());
      } catch (error) {
        // An outage of Wakeline is no reason to stop a check.
        if (!signal.aborted) this.board.warn(`could not look for unblockers: ${messageOf(error)}`);
      }
      await sleep(UNBLOCKER_POLL_MS, signal);
    }
  }

  /** Runs the setup and the check in a temporary checkout. A dry run only reports them, and counts as passed. */
  private async runLocalCheck(commit: string, signal: AbortSignal): Promise<CheckResult> {
    const { board, clone } = this;
    const { check, setup, timeoutMs = DEFAULT_COMMAND_TIMEOUT_MS } = this.options;
    const commands = Object.entries({ setup, check }).filter(
      (entry): entry is [string, CommandLine] => entry[1] !== undefined,
    );

    // In a dry run, `dryRun` is the function that prints an operation.
    const { dryRun } = board.options;
    if (dryRun) {
      for (const [, command] of commands) dryRun(`at ${commit}: ${formatCommandLine(argvOf(command))}`);
      return { state: 'passed' };
    }

    board.report(`checking ${shortHashOf(commit)}`);
    return withTemporaryWorktree(clone, commit, async ({ dir: cwd }) => {
      for (const [name, command] of commands) {
        // The command runs code that agents wrote, so its environment has no token or key.
        const env = board.secrets.programEnvironment([]);
        const { failure, output } = await runCommandLine(command, { cwd, env, timeoutMs, signal });
        signal.throwIfAborted();
        if (failure) return { state: 'failed', text: board.formatFailure(`The ${name} failed: ${failure}`, output) };
      }
      return { state: 'passed' };
    });
  }
}

/** The check of other work was stopped, because an unblocker has landed and must go first. */
export class CheckPreemptedError extends Error {}
