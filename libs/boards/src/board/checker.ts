import { messageOf } from '@wakeline/domain';
import { pause, withDeadline } from '@wakeline/sdk';
import { runCommand, wordsOf, type CommandLine } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';
import type { Checks, Forge } from '../forges/forge.js';
import type { Clone } from '../git/clone.js';
import { commandLine } from '../git/git.js';
import { inWorktree } from '../git/worktrees.js';
import type { Board } from './board.js';
import { Preempted } from './troubles.js';

export const DEFAULT_TIMEOUT_MS = 3_600_000;
/** A commit that failed is checked again after this long, since the fault may have been this machine's. */
const RECHECK_MS = 600_000;
/** How often a running check looks whether an unblocker has landed. */
const OVERTAKE_POLL_MS = 1000;

export interface CheckOptions {
  /** It runs in a checkout of the commit, and passes with exit code 0. */
  check?: CommandLine | undefined;
  /** It runs first, in each new worktree. */
  setup?: CommandLine | undefined;
  /** For each of the two. */
  timeoutMs?: number | undefined;
}

interface Asking {
  /** Whether an unblocker waits, and so a running check must stop. */
  isPreempted?: (() => Promise<boolean>) | undefined;
  /** An earlier result in this state doesn't count, and the check runs again. */
  distrust?: Checks['state'] | undefined;
}

/** Says whether a commit is green: by the forge's checks, by the local one, or by both. */
export class Checker {
  private readonly known = new LRUCache<string, Checks>({ max: 256 });

  constructor(
    private readonly board: Board,
    private readonly clone: Clone,
    private readonly forge: Forge,
    private readonly options: CheckOptions & { signal: AbortSignal },
  ) {}

  /** It throws `Preempted` if the local check had to stop for an unblocker. */
  async checks(commit: string, { distrust, isPreempted }: Asking = {}): Promise<Checks> {
    const hosted = await this.forge.checks(commit);
    if (!this.options.check || hosted.state === 'failed' || hosted.state === 'pending') return hosted;
    const known = this.known.get(commit);
    if (known && known.state !== distrust) return known;
    const checks = await this.runUnlessPreempted(commit, isPreempted);
    this.known.set(commit, checks, { ttl: checks.state === 'failed' ? RECHECK_MS : 0 });
    return checks;
  }

  private runUnlessPreempted(commit: string, isPreempted: Asking['isPreempted']): Promise<Checks> {
    const stopping = new AbortController();
    return withDeadline(Infinity, [this.options.signal, stopping.signal], async (signal) => {
      const watching = isPreempted && this.watchForUnblocker(isPreempted, stopping, signal);
      try {
        return await this.run(commit, signal);
      } finally {
        stopping.abort();
        await watching;
      }
    });
  }

  private async watchForUnblocker(
    isPreempted: () => Promise<boolean>,
    stopping: AbortController,
    signal: AbortSignal,
  ): Promise<void> {
    while (!signal.aborted) {
      try {
        if (await isPreempted()) stopping.abort(new Preempted());
      } catch (error) {
        // An outage of Wakeline is no reason to stop a check.
        if (!signal.aborted) this.board.options.say(`could not look for unblockers: ${messageOf(error)}`, 'warn');
      }
      await pause(OVERTAKE_POLL_MS, signal);
    }
  }

  private async run(commit: string, signal: AbortSignal): Promise<Checks> {
    const { board, clone } = this;
    const { check, setup, timeoutMs = DEFAULT_TIMEOUT_MS } = this.options;
    const commands = Object.entries({ setup, check }).filter(
      (entry): entry is [string, CommandLine] => entry[1] !== undefined,
    );
    const { dryRun } = board.options;
    if (dryRun) {
      for (const [, command] of commands) dryRun(`at ${commit}: ${commandLine(wordsOf(command))}`);
      return { state: 'passed' };
    }
    board.options.say(`checking ${commit.slice(0, 12)}`);
    return inWorktree(clone, commit, async ({ dir: cwd }) => {
      for (const [name, command] of commands) {
        // It runs agents' code, so it gets no token of ours.
        const { failure, output } = await runCommand(command, {
          cwd,
          env: board.secrets.environment([]),
          timeoutMs,
          signal,
        });
        signal.throwIfAborted();
        if (failure) return { state: 'failed', text: board.failure(`The ${name} failed: ${failure}`, output) };
      }
      return { state: 'passed' };
    });
  }
}
