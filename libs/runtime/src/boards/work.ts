import { createWriteStream } from 'node:fs';
import { branchFor, isError, messageOf, nextItem, WakelineError } from '@wakeline/domain';
import { pause, withDeadline } from '@wakeline/sdk';
import type { Clone } from '../git/clone.js';
import { runCommand, wordsOf, type CommandLine } from '../command.js';
import { commandLine } from '../git/git.js';
import { KEY_NAMES } from '../models/keys.js';
import { Board, HELD, type BoardOptions } from './board.js';
import { DEFAULT_TIMEOUT_MS } from './judge.js';
import { land, NotLandable } from './land.js';
import { pop, pushWork, report, type Taken } from './pop.js';
import { Workshop } from './workshop.js';

const IDLE_MS = 1000;
const REPORT_MS = 15_000;
const MAX_BACKOFF_MS = 300_000;

export interface WorkOptions extends BoardOptions {
  agent: string;
  /** `{prompt}` in an argument stands for the item's text, which is otherwise the program's stdin. */
  program: readonly string[];
  setup?: CommandLine | undefined;
  timeoutMs?: number | undefined;
  /** The wait after a failure. It doubles with each in a row. */
  backoffMs: number;
  /** Whether it may take another item now. */
  mayPop: () => boolean;
  onOutput?: ((chunk: Buffer) => void) | undefined;
}

export function promptFor({ item, title, body, failure, commit }: Taken): string {
  const earlier = [
    commit && 'This branch has the commits of an earlier attempt.',
    failure && `It came back with this:\n\n${failure}`,
  ];
  // It begins with a word, so that no title is read as an option.
  return `${[`Item ${item}: ${title}`, body, ...earlier].filter(Boolean).join('\n\n').replaceAll('\0', '')}\n`;
}

/** Pops, runs the program, and lands, until the signal aborts. Whatever the program has done is pushed before its item is given back. */
export async function work(options: WorkOptions, signal: AbortSignal): Promise<void> {
  const { agent, say, backoffMs } = options;
  const home = new Board(options);
  const { clone } = await home.open();
  await clone.fetch();
  const dir = await Workshop.placeFor(clone, agent);
  if (options.dryRun) return preview(home, clone, dir, options);
  const workshop = await Workshop.open(clone, dir, agent);
  const shift = new Shift(new Board({ ...options, dir, env: workshop.git.options.env }), clone, workshop, options);
  await shift.setUp(signal);
  for (let [failures, idle] = [0, false]; !signal.aborted;) {
    const outcome = await shift.take(signal).catch((error: unknown) => {
      if (isError(error, 'forbidden') || isError(error, 'unauthenticated') || isError(error, 'not_startable'))
        throw error;
      if (isError(error, 'agent_unfit')) return 'idle';
      say(messageOf(error), 'warn');
      return 'failed';
    });
    if (outcome === 'idle' && !idle) say(`${agent} waits for work`);
    [failures, idle] = [outcome === 'failed' ? failures + 1 : outcome === 'landed' ? 0 : failures, outcome === 'idle'];
    if (outcome !== 'landed')
      await pause(idle ? IDLE_MS : Math.min(backoffMs * 2 ** (failures - 1), MAX_BACKOFF_MS), signal);
  }
}

class Shift {
  constructor(
    private readonly board: Board,
    private readonly clone: Clone,
    private readonly workshop: Workshop,
    private readonly options: WorkOptions,
  ) {}

  async setUp(signal: AbortSignal): Promise<void> {
    const { setup } = this.options;
    if (!setup || this.workshop.isSetUp) return;
    const { failure, output } = await this.run(setup, signal, {}, this.options.onOutput);
    if (failure && !signal.aborted)
      throw new WakelineError('conflict', this.board.failure(`The setup failed: ${failure}`, output.slice(-1000)));
    if (!failure) await this.workshop.markSetUp();
  }

  async take(signal: AbortSignal): Promise<'idle' | 'landed' | 'failed'> {
    const { board, workshop, options } = this;
    const { agent, say } = options;
    const [held] = await board.items({ agent, state: HELD });
    if (!options.mayPop() || (!held && (await board.summary()).ready === 0)) return 'idle';
    await this.rescue(held?.branch);
    const taken = await pop(board, agent);
    if (!taken) return 'idle';
    const { item, title } = taken;
    say(`${agent} has ${item}: ${title}`);
    const { failure, output, log } = await this.attempt(taken, signal);
    await this.clone.fetch();
    const left = await workshop.commit(
      this.clone,
      taken,
      failure ? `Unfinished work on ${item}` : title.replaceAll('\0', ''),
    );
    let why = failure ? `The program failed: ${failure}` : left;
    try {
      if (!why) await land(board, agent, true);
    } catch (error) {
      if (!(error instanceof NotLandable)) throw error;
      why = error.reason === 'no_commits' ? 'The program changed nothing' : error.message;
    }
    if (!why) return (say(`${agent} has landed ${item}`), 'landed');

    const [still] = await board.items({ agent, state: HELD, item });
    const commit = await pushWork(this.clone, taken);
    // Being stopped, or a program that can't be started, is no fault of the item's.
    const unstartable = failure?.startsWith('it could not be started') && !/E2BIG/.test(failure);
    await board.send('release', {
      agent,
      item,
      commit,
      failure: (signal.aborted && failure) || unstartable ? undefined : board.failure(why, output),
    });
    await workshop.leave();
    if (unstartable) throw new WakelineError('validation', why, { reason: 'not_startable' });
    say(`${agent} ${still ? 'gave back' : 'no longer holds'} ${item}. ${why}. Its output is in ${log}`, 'warn');
    return 'failed';
  }

  /** Keeps what a crash has left in the worktree, whether or not its item is still this agent's. */
  private async rescue(held: string | null | undefined): Promise<void> {
    const { workshop, clone } = this;
    const [current, changes] = [await workshop.git.branch(), await workshop.git.changes()];
    const branch = held ?? current;
    if (!branch || (!current && changes.length === 0)) return;
    const item = /\/([\w-]+)/.exec(branch)?.[1] ?? 'unknown';
    await workshop.commit(clone, { item, branch }, `Unfinished work on ${item}`);
    if (held) return;
    const head = await workshop.git.commitOf('HEAD');
    if (head && !(await clone.git.contains(clone.tip, head))) await clone.archive([item, head]);
    await workshop.leave();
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
    const log = `${this.workshop.git.dir}.${taken.item}.log`;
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
    };
    const onOutput = (chunk: Buffer): void => void (file.write(chunk), options.onOutput?.(chunk));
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
    const { git } = this.workshop;
    const identity = Object.entries(git.options.env ?? {}).filter(([name]) => /^GIT_(AUTHOR|COMMITTER)_/.test(name));
    const env = { ...this.board.secrets.environment(KEY_NAMES), ...Object.fromEntries(identity), ...more };
    return runCommand(command, {
      cwd: git.dir,
      env,
      timeoutMs: this.options.timeoutMs ?? DEFAULT_TIMEOUT_MS,
      signal,
      stdin,
      onOutput,
    });
  }
}

async function preview(
  board: Board,
  clone: Clone,
  dir: string,
  { agent, setup, program, dryRun, say }: WorkOptions,
): Promise<void> {
  const tell = (words: readonly string[]): void => dryRun?.(commandLine(words));
  tell(['git', 'worktree', 'add', '--detach', dir, clone.tip]);
  if (setup) tell(wordsOf(setup));
  const [held] = await board.items({ agent, state: HELD });
  const next = held ?? nextItem(await board.items({ state: 'ready' }));
  if (!next) return say('no item is ready, so it would wait');
  const branch = branchFor(agent, next);
  await board.send('pop', { agent });
  tell(['git', '-C', dir, 'switch', '--force-create', branch, next.commit ?? clone.tip]);
  tell(program);
  tell(['git', '-C', dir, 'commit', '--all']);
  tell([
    'git',
    '-C',
    dir,
    'push',
    'origin',
    `HEAD:${clone.archiveRef(next.item, 'COMMIT')}`,
    `HEAD:refs/heads/${branch}`,
  ]);
  await board.send('land', { agent, item: next.item, commit: 'COMMIT' });
}
