import { describeExit, type Exit } from './exit.js';
import { Program, type ProgramOptions } from './program.js';

const STOP_GRACE_MS = 2000;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

export interface RunToEndOptions extends Omit<ProgramOptions, 'onStdout' | 'onStderr' | 'inherit'> {
  /** The program is stopped after this long. */
  timeoutMs?: number | undefined;
}

/** How a program ended, with all that it wrote. */
export interface ProgramResult extends Exit {
  stdout: string;
  /** Why the program did not succeed. It is undefined if the program succeeded. */
  failure: string | undefined;
}

/** Runs a program to its end, and collects its output. It rejects only if the program can't be started. */
export async function runToEnd(
  argv: readonly string[],
  { timeoutMs, ...options }: RunToEndOptions = {},
): Promise<ProgramResult> {
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  let outputBytes = 0;
  let stopReason: string | undefined;
  const stop = (reason: string): void => {
    if (!stopReason) void program.stop(STOP_GRACE_MS);
    stopReason ??= reason;
  };
  const collect = (chunks: Buffer[], chunk: Buffer): void => {
    outputBytes += chunk.length;
    if (outputBytes <= MAX_OUTPUT_BYTES) chunks.push(chunk);
    else stop(`it wrote more than ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`);
  };

  const program = await Program.start(argv, {
    ...options,
    onStdout: (chunk) => collect(stdout, chunk),
    onStderr: (chunk) => collect(stderr, chunk),
  });
  const timer = timeoutMs && setTimeout(stop, timeoutMs, `it did not end within ${timeoutMs / 1000} s`);
  const exit = await program.exited;
  clearTimeout(timer);

  const exitFailure = exit.code === 0 ? undefined : describeExit(exit);
  return {
    ...exit,
    stdout: Buffer.concat(stdout).toString(),
    stderr: Buffer.concat(stderr).toString(),
    failure: stopReason ?? exitFailure,
  };
}

/** Returns what a program writes to stdout, and rejects unless the program succeeds. */
export async function outputOf(argv: readonly string[], options?: RunToEndOptions): Promise<string> {
  const { stdout, failure } = await runToEnd(argv, options);
  if (failure) throw new Error(`${argv[0]} failed: ${failure}`);
  return stdout;
}
