import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { startWatchdog, watch } from './watchdog.js';

const TAIL_BYTES = 2048;
/** How long the last of its output may take to arrive, when a process that left the group still holds the pipe. */
const LINGER_MS = 250;

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** The end of what it wrote to stderr. */
  stderr: string;
}

export interface GroupOptions extends Pick<SpawnOptions, 'env' | 'cwd'> {
  /** With `pipe`, it reads `stdin`, and its output goes to `onStdout`. */
  stdio: 'inherit' | 'ignore' | 'pipe';
  stdin?: string | Readable;
  onStdout?: (chunk: Buffer) => void;
  /** If it returns a promise, no more is read until that resolves, which slows the program down. */
  onStderr?: (chunk: Buffer) => Promise<void> | void;
}

/** A program and all that it starts. None of them outlives the program, or this process. */
export class ProcessGroup {
  readonly exited: Promise<Exit>;
  private gone = false;
  /** While true, the rest of the group may outlive the program. */
  private graceful = false;

  private constructor(
    private readonly child: ChildProcess,
    unwatch: () => void,
    { stdin, onStdout, onStderr }: GroupOptions,
  ) {
    // It need not read its input.
    const input = child.stdin?.on('error', () => undefined);
    if (typeof stdin !== 'object') input?.end(stdin);
    else if (input) stdin.pipe(input);
    child.stdout?.on('data', (chunk: Buffer) => onStdout?.(chunk));
    let tail = Buffer.alloc(0);
    child.stderr?.on('data', (chunk: Buffer) => {
      tail = Buffer.concat([tail, chunk]).subarray(-TAIL_BYTES);
      const taken = onStderr?.(chunk);
      if (!taken || this.gone) return;
      child.stderr?.pause();
      void taken.then(() => child.stderr?.resume());
    });
    const closed = new Promise((resolve) => child.on('close', resolve));
    this.exited = new Promise((resolve) => child.on('exit', resolve)).then(async () => {
      while (this.graceful && (await hasLiveMember(child.pid ?? 0))) await sleep(50);
      this.signal('SIGKILL');
      this.gone = true;
      unwatch();
      child.stderr?.resume();
      // Timers run before pipes are read, so after a pause of our own the rest may only be waiting for us.
      await Promise.race([closed, sleep(LINGER_MS).then(() => setImmediate())]);
      for (const pipe of child.stdio) pipe?.destroy();
      return {
        code: child.exitCode,
        signal: child.signalCode,
        stderr: tail
          .toString()
          .replace(/^\uFFFD+/, '')
          .trim(),
      };
    });
  }

  static async start([program = '', ...args]: readonly string[], options: GroupOptions): Promise<ProcessGroup> {
    const { stdio, env, cwd } = options;
    startWatchdog();
    const child = spawn(program, args, { env, cwd, detached: true, stdio: [stdio, stdio, 'pipe'] });
    const unwatch = child.pid === undefined ? (): void => undefined : watch(child.pid);
    await once(child, 'spawn');
    return new ProcessGroup(child, unwatch, options);
  }

  signal(name: NodeJS.Signals): void {
    // Once the group is gone, its id may be another's.
    if (this.gone || this.child.pid === undefined) return;
    try {
      process.kill(-this.child.pid, name);
    } catch {
      // No member is left.
    }
  }

  /** Asks the group to end, and kills whatever is left of it after the grace. */
  async stop(graceMs: number, signal: NodeJS.Signals = 'SIGTERM'): Promise<Exit> {
    this.graceful = true;
    this.signal(signal);
    // A paused process takes no signal but SIGKILL until it is continued.
    this.signal('SIGCONT');
    const timer = setTimeout(() => this.kill(), graceMs);
    return this.exited.finally(() => clearTimeout(timer));
  }

  kill(): void {
    this.signal('SIGKILL');
    this.graceful = false;
  }
}

async function hasLiveMember(group: number): Promise<boolean> {
  try {
    process.kill(-group, 0);
  } catch {
    return false;
  }
  // A zombie answers that too, and in a container nobody may ever collect it. Only Linux lets us tell them apart.
  if (process.platform !== 'linux') return true;
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    const [state, , itsGroup] = (await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => ''))
      .replace(/^.*\) /s, '')
      .split(' ');
    if (Number(itsGroup) === group && state !== 'Z') return true;
  }
  return false;
}

export function describeExit({ code, signal, stderr }: Exit): string {
  return `${signal ? `killed by ${signal}` : `exit code ${code}`}${stderr ? `: ${stderr}` : ''}`;
}
