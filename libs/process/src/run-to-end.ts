import { describeExit, type Exit } from './exit.js';
import { Program, type ProgramOptions } from './program.js';

const GRACE_MS = 2000;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

export interface RunOptions extends Omit<ProgramOptions, 'onStdout' | 'onStderr' | 'inherit'> {
  /** The program is stopped after this long. */
  timeoutMs?: number | undefined;
}

/** How a program ended, with all that it wrote. */
export interface Finished extends Exit {
  stdout: string;
  /** Why the program did not succeed, or nothing if it did. */
  failure: string | undefined;
}

/** Runs a program to its end, and collects its output. It rejects only if the program can't be started. */
export async function runToEnd(argv: readonly string[], { timeoutMs, ...options }: RunOptions = {}): Promise<Finished> {
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  let bytes = 0;
  let whyStopped: string | undefined;
  const stop = (why: string): void => {
    if (!whyStopped) void program.stop(GRACE_MS);
    whyStopped ??= why;
  };
  const collect = (chunks: Buffer[], chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes <= MAX_OUTPUT_BYTES) chunks.push(chunk);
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
  return {
    ...exit,
    stdout: Buffer.concat(stdout).toString(),
    stderr: Buffer.concat(stderr).toString(),
    failure: whyStopped ?? (exit.code === 0 ? undefined : describeExit(exit)),
  };
}

/** Gives what a program writes to stdout, and rejects unless the program succeeds. */
export async function outputOf(argv: readonly string[], options?: RunOptions): Promise<string> {
  const { stdout, failure } = await runToEnd(argv, options);
  if (failure) throw new Error(`${argv[0]} failed: ${failure}`);
  return stdout;
}
