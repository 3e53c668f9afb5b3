import { createWriteStream } from 'node:fs';
import { messageOf } from '@wakeline/domain';
import type { Environment, OutputHandler } from '@wakeline/process';
import { sleep, withDeadline } from '@wakeline/sdk';
import { KEY_NAMES, runCommandLine, type CommandLine } from '@wakeline/worker';
import { DEFAULT_COMMAND_TIMEOUT_MS } from '../../shared/board-options.js';
import type { TakenItem } from '../checkout.js';
import { promptFor } from '../prompt.js';
import { reportProgress } from '../push-work.js';
import type { WorkContext } from './work-options.js';

const PROGRESS_INTERVAL_MS = 15_000;
const PROMPT_PLACEHOLDER = '{prompt}';
const GIT_IDENTITY_VARIABLE = /^GIT_(AUTHOR|COMMITTER)_/;

/** How one run of the coding program ended. */
export interface ProgramRun {
  /** Why the program failed, if it did. */
  failure: string | undefined;
  /** The end of what the program wrote. */
  output: string;
  /** The file beside the worktree that has all of that output. */
  logFile: string;
}

/**
 * Runs the user's coding program on an item, in the agent's worktree. While it runs, its commits are pushed from time
 * to time, and it is stopped if the item is taken away from the agent.
 */
export async function runProgramOnItem(
  context: WorkContext,
  taken: TakenItem,
  signal: AbortSignal,
): Promise<ProgramRun> {
  const { board, worktree, options } = context;
  const { command, stdin } = insertPrompt(options.program, promptFor(taken));
  const extraEnv = {
    WAKELINE_BOARD: board.id,
    WAKELINE_ITEM: taken.item,
    WAKELINE_BASE: taken.base,
    WAKELINE_AGENT_ID: options.agent,
    WAKELINE_FENCE: options.fence?.toString(),
  };

  const logFile = `${worktree.git.dir}.${taken.item}.log`;
  const logStream = createWriteStream(logFile, { flags: 'a' }).on('error', () => undefined);
  const onOutput: OutputHandler = (chunk) => {
    logStream.write(chunk);
    return options.onOutput?.(chunk);
  };

  const attemptEnd = new AbortController();
  const reporting = reportProgressWhileHeld(context, taken, attemptEnd);
  // With no timeout, `withDeadline` only combines the two signals.
  const result = await withDeadline(Infinity, [signal, attemptEnd.signal], (stopSignal) =>
    runInWorktree(context, command, stopSignal, { item: taken.item, extraEnv, onOutput, stdin }),
  );
  attemptEnd.abort();
  logStream.end();
  await reporting;
  return { ...result, logFile };
}

/**
 * Runs the setup or the coding program. Either gets its user's model keys, or a key to the proxy in their place, and no
 * token of Wakeline or the forge.
 */
export async function runInWorktree(
  { board, worktree, options }: WorkContext,
  command: CommandLine,
  signal: AbortSignal,
  {
    item,
    extraEnv,
    onOutput,
    stdin = '',
  }: { item?: string; extraEnv?: object; onOutput: OutputHandler | undefined; stdin?: string },
): ReturnType<typeof runCommandLine> {
  const { git } = worktree;
  const gitIdentity = Object.entries(git.options.env ?? {}).filter(([name]) => GIT_IDENTITY_VARIABLE.test(name));
  let proxyEnv: Environment | undefined;
  try {
    proxyEnv = await options.proxyEnvironmentFor?.(item, signal);
  } catch (error) {
    return { failure: `it got no key to the proxy: ${messageOf(error)}`, output: '' };
  }

  return runCommandLine(command, {
    cwd: git.dir,
    env: {
      ...board.secrets.programEnvironment(KEY_NAMES),
      ...proxyEnv,
      ...Object.fromEntries(gitIdentity),
      ...extraEnv,
    },
    timeoutMs: options.timeoutMs ?? DEFAULT_COMMAND_TIMEOUT_MS,
    signal,
    stdin,
    onOutput,
    onStarted: options.onStarted,
  });
}

/** Puts the prompt in place of each placeholder in the program's arguments, or else on stdin. */
function insertPrompt(program: readonly string[], prompt: string): { command: readonly string[]; stdin: string } {
  const [file = '', ...args] = program;
  if (!args.some((arg) => arg.includes(PROMPT_PLACEHOLDER))) return { command: program, stdin: prompt };
  // The replacement is a function, since a `$` in a string would be read as a pattern.
  const filledArgs = args.map((arg) => arg.replaceAll(PROMPT_PLACEHOLDER, () => prompt));
  return { command: [file, ...filledArgs], stdin: '' };
}

/**
 * Reports progress until `attemptEnd` aborts, and aborts it if the item is taken away. An outage doesn't end the
 * attempt.
 */
async function reportProgressWhileHeld(
  { board, clone, options }: WorkContext,
  taken: TakenItem,
  attemptEnd: AbortController,
): Promise<void> {
  const { agent } = options;
  for (;;) {
    await sleep(PROGRESS_INTERVAL_MS, attemptEnd.signal);
    if (attemptEnd.signal.aborted) return;

    const isTakenAway = await board.findHeldItem({ agent, item: taken.item }).then(
      (held) => held === undefined,
      () => false,
    );
    if (isTakenAway) attemptEnd.abort();
    else await reportProgress(board, clone, agent, taken).catch(() => undefined);
  }
}
