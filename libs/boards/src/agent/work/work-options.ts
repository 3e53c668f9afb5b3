import type { Environment, OutputHandler, Program } from '@wakeline/process';
import type { CommandLine } from '@wakeline/worker';
import type { Clone } from '../../git/clone.js';
import type { BoardClient } from '../../shared/board-client.js';
import type { BoardOptions } from '../../shared/board-options.js';
import type { AgentWorktree } from '../worktree/agent-worktree.js';

const MAX_BACKOFF_MS = 300_000;

/** The options of `wakeline work`, which runs a coding program on one item after another. */
export interface WorkOptions extends BoardOptions {
  agent: string;
  /** The fencing number of the agent's lease. */
  fence?: number | undefined;
  /** `{prompt}` in an argument stands for the item's text. Without it, the text is the program's stdin. */
  program: readonly string[];
  /** Runs once in each new worktree, before the first item. */
  setup?: CommandLine | undefined;
  /** For each run of the setup or the program. */
  timeoutMs?: number | undefined;
  /** The wait after a failure. It doubles with each further failure in a row. */
  backoffMs: number;
  /** Whether the agent may take another item now. */
  mayPop: () => boolean;
  /** Returns the variables that `--proxy` sets and removes for the program's run on an item, or for the setup. */
  proxyEnvironmentFor?: ((item: string | undefined, signal: AbortSignal) => Promise<Environment>) | undefined;
  onOutput?: OutputHandler | undefined;
  /** Called with each process of the setup or the program, as that process starts. */
  onStarted?: ((program: Program) => void) | undefined;
}

/** What the steps of an attempt at an item share. */
export interface WorkContext {
  /** Its `dir` is the agent's worktree, so `pop` and `land` work there. */
  board: BoardClient;
  /** The clone in which `wakeline work` was started, and to which the worktree belongs. */
  clone: Clone;
  worktree: AgentWorktree;
  options: WorkOptions;
}

export function backoffMsAfter(failuresInARow: number, { backoffMs }: WorkOptions): number {
  return Math.min(backoffMs * 2 ** (failuresInARow - 1), MAX_BACKOFF_MS);
}
