import { messageOf } from '@wakeline/domain';
import { describeExit, Program, Tail, type OutputHandler } from '@wakeline/process';
import { abortable, withDeadline } from '@wakeline/sdk';

/** How long a program that is told to stop has before it is killed. */
const STOP_GRACE_MS = 2000;
/** This is more output than callers keep, so that they can find and redact a whole secret before they truncate. */
const MAX_OUTPUT_BYTES = 64 * 1024;
const MAX_START_ERROR_CHARS = 200;

/** A program and its arguments, or one line for a shell. It comes only from a flag or a worker's own configuration. */
export type CommandLine = string | readonly string[];

interface CommandLineOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  /** Stops the program when it aborts. */
  signal: AbortSignal;
  stdin?: string;
  onOutput?: OutputHandler | undefined;
  onStarted?: ((program: Program) => void) | undefined;
}

interface CommandLineResult {
  /** Why the program failed, or nothing if it exited with code 0. */
  failure: string | undefined;
  /** The end of all that the program wrote to stdout and stderr. */
  output: string;
}

/**
 * Runs a program, such as a bundle's check or a model's tool, until it exits, times out or is stopped. A failure is
 * returned, and not thrown. No process that the program started outlives it.
 */
export async function runCommand(command: CommandLine, options: CommandLineOptions): Promise<CommandLineResult> {
  const { cwd, env, timeoutMs, signal, stdin = '', onOutput, onStarted } = options;
  const outputTail = new Tail(MAX_OUTPUT_BYTES);
  const handleOutput: OutputHandler = (chunk) => {
    outputTail.add(chunk);
    return onOutput?.(chunk);
  };

  let program: Program;
  try {
    program = await Program.start(wordsOf(command), {
      cwd,
      env,
      stdin,
      onStdout: handleOutput,
      onStderr: handleOutput,
    });
  } catch (error) {
    return { failure: `it could not be started: ${messageOf(error).slice(0, MAX_START_ERROR_CHARS)}`, output: '' };
  }
  onStarted?.(program);

  const exitInTime = withDeadline(timeoutMs, [signal], (deadline) => abortable(program.exited, deadline));
  const exit = await exitInTime.catch(() => undefined);
  if (!exit) {
    await program.stop(STOP_GRACE_MS);
    const failure = signal.aborted ? 'it was stopped' : `it did not end within ${timeoutMs / 1000} s`;
    return { failure, output: outputTail.text() };
  }

  // The output already has stderr, so the failure leaves it out.
  const failure = exit.code === 0 ? undefined : describeExit({ ...exit, stderr: '' });
  return { failure, output: outputTail.text() };
}

/** The program and the arguments that run a command line. */
export function wordsOf(command: CommandLine): readonly string[] {
  return typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
}
