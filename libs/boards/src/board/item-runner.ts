import { createWriteStream } from 'node:fs';
import { isError, messageOf, WakelineError } from '@wakeline/domain';
import type { OutputHandler, Program } from '@wakeline/process';
import { pause, withDeadline } from '@wakeline/sdk';
import { KEY_NAMES, runCommand, type CommandLine } from '@wakeline/worker';
import { isRefused, type Clone } from '../git/clone.js';
import { GitError } from '../git/git.js';
import { attemptAt, Board, HELD, type BoardOptions } from './board.js';
import { DEFAULT_TIMEOUT_MS } from './checker.js';
import { land, NotLandable } from './land.js';
import { pop, pushWork, report, type Taken } from './pop.js';
import { promptFor } from './prompt.js';
import { someOf } from './some-of.js';
import { AgentWorktree } from './agent-worktree.js';

const REPORT_MS = 15_000;
const MAX_BACKOFF_MS = 300_000;
const DELIVERY_TRIES = 6;
const NOTHING = 'The program changed nothing';

export interface WorkOptions extends BoardOptions {
  agent: string;
  /** The fencing number of the agent's lease. */
  fence?: number | undefined;
  /** `{prompt}` in an argument stands for the item's text, which is otherwise the program's stdin. */
  program: readonly string[];
  setup?: CommandLine | undefined;
  timeoutMs?: number | undefined;
  /** The wait after a failure. It doubles with each in a row. */
  backoffMs: number;
  /** Whether it may take another item now. */
  mayPop: () => boolean;
  onOutput?: OutputHandler | undefined;
  /** Is given each run of the setup or the program, as it starts. */
  onStarted?: ((program: Program) => void) | undefined;
}

/** How one look for work has ended. */
export type Outcome = 'idle' | 'landed' | 'failed';

/** Work that did not land: why, and its last commit if that is pushed. */
interface Unlanded {
  why: string;
  commit?: string | undefined;
}

export function backoffAfter(failures: number, { backoffMs }: WorkOptions): number {
  return Math.min(backoffMs * 2 ** (failures - 1), MAX_BACKOFF_MS);
}

/** An agent's attempts at items, in one worktree. */
export class ItemRunner {
  private readonly board: Board;

  private constructor(
    private readonly clone: Clone,
    private readonly worktree: AgentWorktree,
    private readonly options: WorkOptions,
  ) {
    this.board = new Board({ ...options, dir: worktree.git.dir, env: worktree.git.options.env });
  }

  /** In a worktree that is set up, unless the signal aborts. */
  static async begin(clone: Clone, dir: string, options: WorkOptions, signal: AbortSignal): Promise<ItemRunner> {
    const runner = new ItemRunner(clone, await AgentWorktree.open(clone, dir, options.agent), options);
    if (!options.setup || runner.worktree.isSetUp || signal.aborted) return runner;
    await runner.setUp(options.setup, signal);
    return ItemRunner.begin(clone, dir, options, signal);
  }

  get hasWorktree(): boolean {
    return this.worktree.exists;
  }

  private async setUp(setup: CommandLine, signal: AbortSignal): Promise<void> {
    const { board, worktree, options } = this;
    // What a crash has left of an item must not pass for the setup's.
    if (await worktree.git.branch()) await this.rescue(undefined);
    if (!worktree.exists) return;
    const { failure, output } = await this.run(setup, signal, {}, options.onOutput);
    if (failure && !signal.aborted)
      throw new WakelineError('conflict', board.failure(`The setup failed: ${failure}`, output.slice(-1000)));
    if (failure) return;
    const undone = await worktree.markSetUp();
    if (undone.length > 0) options.say(`the setup's changes to tracked files are undone: ${someOf(undone)}`, 'warn');
  }

  async take(signal: AbortSignal): Promise<Outcome> {
    const { board, worktree, options } = this;
    const { agent, say } = options;
    const [held] = await board.items({ agent, state: HELD });
    if (!options.mayPop() || (!held && (await board.summary()).ready === 0)) return 'idle';
    await this.rescue(held?.branch);
    if (!worktree.exists) return 'failed';
    const taken = await pop(board, agent, undefined, worktree);
    if (!taken) return 'idle';
    const { item, title } = taken;
    say(`${agent} has ${item}: ${title}`);
    const start = await worktree.git.commitOf('HEAD');
    const { failure, output, log } = await this.attempt(taken, signal);
    const message = failure ? `Unfinished work on ${item}` : title.replaceAll('\0', '');
    const left = await worktree.commit(this.clone, taken, message);
    let flaw = sentences(failure && `The program failed: ${failure}`, left);
    // An earlier attempt's commits are on the branch too, and were not good enough.
    if (!flaw && (await worktree.git.commitOf('HEAD')) === start) flaw = NOTHING;
    const unlanded = await this.deliver(taken, flaw, signal);
    if (!unlanded) {
      say(`${agent} has landed ${item}`);
      return 'landed';
    }

    const { why, commit } = unlanded;
    const [still] = await board.items({ agent, state: HELD, item });
    if (commit && !still) await this.clone.keepHere(item, commit);
    // Being stopped, or a program that can't be started, is no fault of the item's.
    const unstartable = failure?.startsWith('it could not be started') && !/E2BIG/.test(failure);
    await board.send('release', {
      agent,
      ...attemptAt(taken),
      commit,
      failure: (signal.aborted && (failure ?? !flaw)) || unstartable ? undefined : board.failure(why, output),
    });
    await worktree.leave();
    if (unstartable) {
      const where = `It runs in the worktree ${worktree.git.dir}, so it must be committed, on the PATH, or given by its absolute path`;
      throw new WakelineError('validation', sentences(why, /ENOENT/.test(why) && where), { reason: 'not_startable' });
    }
    say(`${agent} ${still ? 'gave back' : 'no longer holds'} ${item}. ${why}. Its output is in ${log}`, 'warn');
    return 'failed';
  }

  /** Lands the work, or only pushes it if it has a flaw. An outage is waited out for a while; a refusal is not. */
  private async deliver(taken: Taken, flaw: string, signal: AbortSignal): Promise<Unlanded | undefined> {
    const { board, clone, options } = this;
    for (let [tries, why] = [1, flaw]; ; tries++) {
      try {
        why ||= await land(board, options.agent, true).then(() => '', reasonOf);
        if (!why) return undefined;
        await clone.fetch();
        return { why, commit: await pushWork(clone, taken) };
      } catch (error) {
        const last = tries === DELIVERY_TRIES || signal.aborted || isRefused(error);
        if (last && error instanceof GitError) return { why: sentences(why, await this.shelve(taken, error)) };
        if (last || !['git_failed', 'unavailable', 'timeout'].some((cause) => isError(error, cause))) throw error;
        options.say(`${taken.item} will be delivered again: ${messageOf(error)}`, 'warn');
        await pause(backoffAfter(tries, options), signal);
      }
    }
  }

  /** Keeps work that can't be pushed, and says where. */
  private async shelve({ item, branch }: Taken, error: GitError): Promise<string> {
    const { clone, worktree } = this;
    const head = await clone.git.commitOf(`refs/heads/${branch}`);
    if (!head || (await clone.git.contains(clone.tip, head))) return error.message;
    const ref = await clone.keepHere(item, head);
    if (isRefused(error)) {
      // Whatever went on from a commit that the remote refuses would be refused too.
      await worktree.leave();
      await clone.git.write(['update-ref', '-d', `refs/heads/${branch}`, head]);
    }
    return `Its work could not be pushed, and is kept in the agent's clone as ${ref}: ${error.message}`;
  }

  /** Keeps what a crash has left in the worktree, whether or not its item is still this agent's. */
  private async rescue(held: string | null | undefined): Promise<void> {
    const { worktree, clone, options } = this;
    const current = await worktree.git.branch();
    if (!current && (await worktree.isClean())) return;
    const branch = held ?? current;
    const item = /\/([\w-]+)/.exec(branch ?? '')?.[1] ?? 'unknown';
    const left = await worktree.commit(clone, { item, branch }, `Unfinished work on ${item}`);
    if (left) options.say(`an earlier attempt at ${item} was cut short. ${left}`, 'warn');
    if (held || !worktree.exists) return;
    const head = await worktree.git.commitOf('HEAD');
    if (head && !(await clone.git.contains(clone.tip, head)))
      options.say(`unfinished work on ${item} is kept as ${await clone.keep(item, head)}`, 'warn');
    await worktree.leave();
  }

  /** Meanwhile its commits are pushed, and it is stopped if the item is taken away. */
  private async attempt(
    taken: Taken,
    signal: AbortSignal,
  ): Promise<{ failure: string | undefined; output: string; log: string }> {
    const { board, clone, options } = this;
    const prompt = promptFor(taken);
    const program = options.program.map((word, at) => (at > 0 ? word.replaceAll('{prompt}', () => prompt) : word));
    const stdin = options.program.slice(1).some((word) => word.includes('{prompt}')) ? '' : prompt;
    const log = `${this.worktree.git.dir}.${taken.item}.log`;
    const file = createWriteStream(log, { flags: 'a' }).on('error', () => undefined);
    const over = new AbortController();
    const reporting = (async (): Promise<void> => {
      for (await pause(REPORT_MS, over.signal); !over.signal.aborted; await pause(REPORT_MS, over.signal)) {
        const still = await board.items({ agent: options.agent, state: HELD, item: taken.item }).catch(() => undefined);
        if (still?.length === 0) over.abort();
        else await report(board, clone, options.agent, taken).catch(() => undefined);
      }
    })();
    const env = {
      WAKELINE_BOARD: board.id,
      WAKELINE_ITEM: taken.item,
      WAKELINE_BASE: taken.base,
      WAKELINE_AGENT_ID: options.agent,
      WAKELINE_FENCE: options.fence?.toString(),
    };
    const onOutput: OutputHandler = (chunk) => {
      file.write(chunk);
      return options.onOutput?.(chunk);
    };
    const result = await withDeadline(Infinity, [signal, over.signal], (either) =>
      this.run(program, either, env, onOutput, stdin),
    );
    over.abort();
    file.end();
    await reporting;
    return { ...result, log };
  }

  /** A coding program needs its user's model keys, and none of Wakeline's or the forge's tokens. */
  private run(
    command: CommandLine,
    signal: AbortSignal,
    more: object,
    onOutput: WorkOptions['onOutput'],
    stdin = '',
  ): ReturnType<typeof runCommand> {
    const { git } = this.worktree;
    const identity = Object.entries(git.options.env ?? {}).filter(([name]) => /^GIT_(AUTHOR|COMMITTER)_/.test(name));
    const env = { ...this.board.secrets.environment(KEY_NAMES), ...Object.fromEntries(identity), ...more };
    return runCommand(command, {
      cwd: git.dir,
      env,
      timeoutMs: this.options.timeoutMs ?? DEFAULT_TIMEOUT_MS,
      signal,
      stdin,
      onOutput,
      onStarted: this.options.onStarted,
    });
  }
}

function reasonOf(error: unknown): string {
  if (!(error instanceof NotLandable)) throw error;
  return error.reason === 'no_commits' ? NOTHING : error.message;
}

function sentences(...all: (string | false | undefined)[]): string {
  return all.filter(Boolean).join('. ');
}
