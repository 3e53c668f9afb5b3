import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { environmentIn, type Environment } from './environment.js';
import type { Exit } from './exit.js';
import { hasLiveMember, sendSignal } from './group.js';
import { lockDescriptors } from './lock.js';
import { spawnWithPipes, type StreamMode, type Streams } from './stdio.js';
import { Tail } from './tail.js';
import { startWatchdog, unwatch, watch } from './watchdog.js';

const STDERR_TAIL_BYTES = 2048;
/** Where a program finds the locks that it inherits. Shell scripts take descriptors up to 9 for their own use. */
const FIRST_LOCK_FD = 20;
const GROUP_POLL_MS = 50;
/** How long to wait for the end of the output, when a process that left the group still holds the pipe. */
const LINGER_MS = 250;

/** If it returns a promise, no more is read until that resolves, which slows the program down. */
export type OutputHandler = (chunk: Buffer) => Promise<void> | void;

export interface ProgramOptions {
  cwd?: string | undefined;
  /** What the program inherits: `process.env` by default. Variables that name another place than `cwd` are left out. */
  env?: Environment | undefined;
  /** Variables that are meant for this program. They are set as given. */
  ownEnv?: Environment | undefined;
  /** What the program reads. By default it reads nothing. */
  stdin?: string | Readable | undefined;
  /** Without a handler, the output is dropped. */
  onStdout?: OutputHandler | undefined;
  onStderr?: OutputHandler | undefined;
  /** Streams of this process that the program uses directly, in place of `stdin` and `onStdout`. */
  inherit?: { stdin: boolean; stdout: boolean } | undefined;
  /**
   * Keeps the program in this process's own group, where it can ask for a password on the terminal. It is then not
   * killed when this process dies, and what it starts is left alone. Git needs both: a killed git leaves lock files.
   */
  sharesGroup?: boolean | undefined;
}

/** A running program and all that it starts, as one process group. No member outlives the program, or this process. */
export class Program {
  /** Resolves when the group has ended and its output has been read. */
  readonly exited: Promise<Exit>;
  readonly pid: number;
  /** While this is false, a paused program is not continued, not even to stop gracefully. */
  mayRun = (): boolean => true;
  private readonly stderrTail = new Tail(STDERR_TAIL_BYTES);
  private isGone = false;
  /** During the grace of a stop, the rest of the group may outlive the program. */
  private isInGrace = false;

  private constructor(
    private readonly child: ChildProcess,
    private readonly streams: Streams,
    private readonly options: ProgramOptions,
  ) {
    this.pid = child.pid as number;
    if (streams.stdin) feed(streams.stdin, options.stdin);
    const outputEnded = Promise.all([
      this.read(streams.stdout, (chunk) => options.onStdout?.(chunk)),
      this.read(streams.stderr, (chunk) => {
        this.stderrTail.add(chunk);
        return options.onStderr?.(chunk);
      }),
    ]);
    this.exited = this.waitForExit(outputEnded);
  }

  /** No shell reads the arguments. If the program can't be started, this rejects with the system's error. */
  static async start([file = '', ...args]: readonly string[], options: ProgramOptions = {}): Promise<Program> {
    const { cwd, inherit, sharesGroup } = options;
    const env = { ...environmentIn(cwd ?? '.', options.env ?? process.env), ...options.ownEnv };
    const stdin = modeOf(inherit?.stdin, options.stdin !== undefined);
    const stdout = modeOf(inherit?.stdout, options.onStdout !== undefined);
    if (!sharesGroup) startWatchdog();
    const { child, streams } = await spawnWithPipes([stdin, stdout, 'pipe'], async (standard) => {
      const stdio = sharesGroup ? standard : withLocks(standard);
      const child = spawn(file, args, { cwd, env, stdio, detached: !sharesGroup });
      if (child.pid !== undefined && !sharesGroup) watch(child.pid);
      await once(child, 'spawn');
      return child;
    });
    return new Program(child, streams, options);
  }

  get isStopping(): boolean {
    return this.isInGrace;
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

  /** Asks the group to end, and kills whatever is left of it after the grace. */
  async stop(graceMs: number, signal: NodeJS.Signals = 'SIGTERM'): Promise<Exit> {
    if (!this.mayRun()) {
      this.kill();
      return this.exited;
    }
    this.isInGrace = true;
    this.signalGroup(signal);
    // A paused process takes no signal but SIGKILL until it is continued.
    this.resume();
    const timer = setTimeout(() => this.kill(), graceMs);
    return this.exited.finally(() => clearTimeout(timer));
  }

  kill(): void {
    this.signalGroup('SIGKILL');
    this.isInGrace = false;
  }

  private signalGroup(name: NodeJS.Signals): void {
    // Once the group is gone, its id may be another's.
    if (this.isGone) return;
    if (this.options.sharesGroup) this.signal(name);
    else sendSignal(-this.pid, name);
  }

  /** Hands each chunk of a stream to its handler, and resolves when the stream has ended. */
  private async read(stream: Readable | null, handle: OutputHandler): Promise<void> {
    if (!stream) return;
    stream.on('data', (chunk: Buffer) => {
      const handled = handle(chunk);
      if (!handled || this.isGone) return;
      stream.pause();
      void handled.then(() => stream.resume());
    });
    await new Promise((resolve) => stream.on('close', resolve).on('error', resolve));
  }

  private async waitForExit(outputEnded: Promise<unknown>): Promise<Exit> {
    const { child, pid } = this;
    const { stdin, stdout, stderr } = this.streams;
    await new Promise((resolve) => child.on('exit', resolve));
    while (this.isInGrace && (await hasLiveMember(pid))) await sleep(GROUP_POLL_MS);
    this.kill();
    this.isGone = true;
    unwatch(pid);

    stdout?.resume();
    stderr?.resume();
    // Timers run before pipes are read, so after a stall of this process the output gets one more turn to arrive.
    await Promise.race([outputEnded, sleep(LINGER_MS).then(() => setImmediate())]);
    for (const stream of [stdin, stdout, stderr]) stream?.destroy();
    return { code: child.exitCode, signal: child.signalCode, stderr: this.stderrTail.text().trim() };
  }
}

function withLocks(standard: (StreamMode | number)[]): (StreamMode | number)[] {
  const unused = Array<StreamMode>(FIRST_LOCK_FD - standard.length).fill('ignore');
  return [...standard, ...unused, ...lockDescriptors()];
}

function modeOf(isInherited: boolean | undefined, isUsed: boolean): StreamMode {
  if (isInherited) return 'inherit';
  return isUsed ? 'pipe' : 'ignore';
}

function feed(stdin: Writable, input: string | Readable = ''): void {
  // A program need not read its input.
  stdin.on('error', () => undefined);
  if (typeof input !== 'string') input.pipe(stdin);
  else stdin.end(input);
}
