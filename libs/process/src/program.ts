import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { environmentIn, type Environment } from './environment.js';
import type { Exit } from './exit.js';
import { lockDescriptors } from './lock.js';
import { hasLiveMember, sendSignal } from './process-group.js';
import { spawnWithPipes, type StreamMode, type ProgramStreams } from './stdio.js';
import { Tail } from './tail.js';
import { startWatchdog, unwatchGroup, watchGroup } from './watchdog.js';

const STDERR_TAIL_BYTES = 2048;
/** Where a program finds the locks that it inherits. Shell scripts take descriptors up to 9 for their own use. */
const FIRST_LOCK_FD = 20;
const GROUP_POLL_MS = 50;
/** How long to wait for the end of the output, when a process that left the group still holds the pipe. */
const OUTPUT_LINGER_MS = 250;

/**
 * Receives a program's output. If it returns a promise, reading waits for that promise, which slows the program down.
 */
export type OutputHandler = (chunk: Buffer) => Promise<void> | void;

export interface ProgramOptions {
  cwd?: string | undefined;
  /**
   * What the program inherits: `process.env` by default. Variables that point to another folder than `cwd` are left
   * out.
   */
  env?: Environment | undefined;
  /** Variables that are meant for this program. They are set as given. */
  ownEnv?: Environment | undefined;
  /** What the program reads. By default it reads nothing. */
  stdin?: string | Readable | undefined;
  /** Without a handler, the output is dropped. */
  onStdout?: OutputHandler | undefined;
  onStderr?: OutputHandler | undefined;
  /** The streams of this process that the program uses directly, in place of `stdin` and `onStdout`. */
  inherit?: { stdin: boolean; stdout: boolean } | undefined;
  /**
   * Keeps the program in this process's own group, where it can ask for a password on the terminal. The program is
   * then not killed when this process dies, and its children are left alone. Git needs this option, since it
   * may ask for a password, and leaves lock files behind if it is killed.
   */
  sharesGroup?: boolean | undefined;
}

/**
 * A child process and all the processes that it starts, handled as one process group. No member of the group outlives
 * the program, or this process.
 */
export class Program {
  /** Resolves when the group has ended and its output has been read. */
  readonly exited: Promise<Exit>;
  readonly pid: number;
  /**
   * While this returns false, a paused program is not continued, not even to stop gracefully. `--when-cut-off freeze`
   * replaces the function, so that a program does not run while its agent's lease may have expired.
   */
  mayRun = (): boolean => true;
  private readonly stderrTail = new Tail(STDERR_TAIL_BYTES);
  private hasGroupEnded = false;
  /** During the grace period of a stop, the rest of the group may outlive the program. */
  private isInGracePeriod = false;

  private constructor(
    private readonly child: ChildProcess,
    private readonly streams: ProgramStreams,
    private readonly options: ProgramOptions,
  ) {
    this.pid = child.pid as number;
    if (streams.stdin) writeInput(streams.stdin, options.stdin);
    const outputEnded = Promise.all([
      this.forwardOutput(streams.stdout, (chunk) => options.onStdout?.(chunk)),
      this.forwardOutput(streams.stderr, (chunk) => {
        this.stderrTail.add(chunk);
        return options.onStderr?.(chunk);
      }),
    ]);
    this.exited = this.waitForExit(outputEnded);
  }

  /**
   * Starts a program. No shell reads the arguments. If the program can't start, this rejects with the system's error.
   */
  static async start([file = '', ...args]: readonly string[], options: ProgramOptions = {}): Promise<Program> {
    const { cwd, inherit, sharesGroup } = options;
    const env = { ...environmentIn(cwd ?? '.', options.env ?? process.env), ...options.ownEnv };
    const stdin = modeOf(inherit?.stdin, options.stdin !== undefined);
    const stdout = modeOf(inherit?.stdout, options.onStdout !== undefined);

    if (!sharesGroup) startWatchdog();
    const { child, streams } = await spawnWithPipes([stdin, stdout, 'pipe'], async (standardStreams) => {
      const stdio = sharesGroup ? standardStreams : withLockDescriptors(standardStreams);
      // `detached` makes the program the leader of a new process group, whose id is the program's pid.
      const child = spawn(file, args, { cwd, env, stdio, detached: !sharesGroup });
      if (child.pid !== undefined && !sharesGroup) watchGroup(child.pid);
      await once(child, 'spawn');
      return child;
    });
    return new Program(child, streams, options);
  }

  /** Whether `stop` has asked the group to end, and the group has not been killed yet. */
  get isStopping(): boolean {
    return this.isInGracePeriod;
  }

  /** Signals the program alone, and not what it has started. */
  signal(name: NodeJS.Signals): void {
    const { exitCode, signalCode } = this.child;
    if (exitCode === null && signalCode === null) sendSignal(this.pid, name);
  }

  pause(): void {
    this.signalGroup('SIGSTOP');
  }

  resume(): void {
    if (this.mayRun()) this.signalGroup('SIGCONT');
  }

  /** Asks the group to end, and kills whatever is left of the group after `graceMs`. */
  async stop(graceMs: number, signal: NodeJS.Signals = 'SIGTERM'): Promise<Exit> {
    if (!this.mayRun()) {
      this.kill();
      return this.exited;
    }

    this.isInGracePeriod = true;
    this.signalGroup(signal);
    // A paused process takes no signal but SIGKILL until it is continued.
    this.resume();
    const timer = setTimeout(() => this.kill(), graceMs);
    return this.exited.finally(() => clearTimeout(timer));
  }

  kill(): void {
    this.signalGroup('SIGKILL');
    this.isInGracePeriod = false;
  }

  private signalGroup(name: NodeJS.Signals): void {
    // Once the group is gone, its id may belong to another group.
    if (this.hasGroupEnded) return;
    if (this.options.sharesGroup) this.signal(name);
    else sendSignal(-this.pid, name);
  }

  /** Hands each chunk of a stream to its handler, and resolves when the stream has ended. */
  private async forwardOutput(stream: Readable | null, handle: OutputHandler): Promise<void> {
    if (!stream) return;
    stream.on('data', (chunk: Buffer) => {
      const handled = handle(chunk);
      // Once the group has ended, the rest of the output is read without waiting, since the stream is soon destroyed.
      if (!handled || this.hasGroupEnded) return;
      stream.pause();
      void handled.then(() => stream.resume());
    });
    await new Promise((resolve) => stream.on('close', resolve).on('error', resolve));
  }

  private async waitForExit(outputEnded: Promise<unknown>): Promise<Exit> {
    const { child, pid } = this;
    const { stdin, stdout, stderr } = this.streams;
    await new Promise((resolve) => child.on('exit', resolve));
    while (this.isInGracePeriod && (await hasLiveMember(pid))) await sleep(GROUP_POLL_MS);
    this.kill();
    this.hasGroupEnded = true;
    unwatchGroup(pid);

    // A slow handler may have paused these streams.
    stdout?.resume();
    stderr?.resume();
    // Timers run before pipes are read, so after a stall of this process the output gets one more turn to arrive.
    await Promise.race([outputEnded, sleep(OUTPUT_LINGER_MS).then(() => setImmediate())]);
    for (const stream of [stdin, stdout, stderr]) stream?.destroy();
    return { code: child.exitCode, signal: child.signalCode, stderr: this.stderrTail.text().trim() };
  }
}

/** Adds the sockets behind this process's locks, so that the locks stay held for as long as the program lives. */
function withLockDescriptors(standardStreams: (StreamMode | number)[]): (StreamMode | number)[] {
  const unused = Array<StreamMode>(FIRST_LOCK_FD - standardStreams.length).fill('ignore');
  return [...standardStreams, ...unused, ...lockDescriptors()];
}

function modeOf(isInherited: boolean | undefined, isUsed: boolean): StreamMode {
  if (isInherited) return 'inherit';
  return isUsed ? 'pipe' : 'ignore';
}

function writeInput(stdin: Writable, input: string | Readable = ''): void {
  // A program need not read its input.
  stdin.on('error', () => undefined);
  if (typeof input === 'string') stdin.end(input);
  else input.pipe(stdin);
}
