import { messageOf } from '@wakeline/domain';
import { describeExit, Program, Tail, type OutputHandler } from '@wakeline/process';
import { abortable, withDeadline } from '@wakeline/sdk';

const GRACE_MS = 2000;
/** More than is kept, so that a secret is found whole before the text is cut. */
const TAIL_BYTES = 64 * 1024;

/** A program and its arguments, or one line for a shell. It comes only from a flag or a worker's own configuration. */
export type CommandLine = string | readonly string[];

export interface Running {
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  signal: AbortSignal;
  stdin?: string;
  onOutput?: OutputHandler | undefined;
  onStarted?: ((program: Program) => void) | undefined;
}

export function wordsOf(command: CommandLine): readonly string[] {
  return typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
}

/** Gives why it failed, if it did, and the end of all that it wrote. Nothing that it started outlives it. */
export async function runCommand(
  command: CommandLine,
  running: Running,
): Promise<{ failure: string | undefined; output: string }> {
  const { cwd, env, timeoutMs, signal, stdin = '', onOutput } = running;
  const tail = new Tail(TAIL_BYTES);
  const take: OutputHandler = (chunk) => {
    tail.add(chunk);
    return onOutput?.(chunk);
  };
  let program: Program;
  try {
    program = await Program.start(wordsOf(command), { cwd, env, stdin, onStdout: take, onStderr: take });
  } catch (error) {
    return { failure: `it could not be started: ${messageOf(error).slice(0, 200)}`, output: '' };
  }
  running.onStarted?.(program);
  const exit = await withDeadline(timeoutMs, [signal], (either) => abortable(program.exited, either)).catch(
    () => undefined,
  );
  if (!exit) await program.stop(GRACE_MS);
  const cut = signal.aborted ? 'it was stopped' : `it did not end within ${timeoutMs / 1000} s`;
  return {
    failure: !exit ? cut : exit.code === 0 ? undefined : describeExit({ ...exit, stderr: '' }),
    output: tail.text(),
  };
}
