import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

const TAIL_BYTES = 2048;
/** How long the last of its output may take to arrive, when a process that left the group still holds the pipe. */
const LINGER_MS = 250;

/** It learns the group's id, and then waits for our end of its pipe to close, as it does however we die. */
const WATCHDOG = 'trap "" HUP INT TERM; read group || exit; read dismissed || kill -s KILL -- "-$group"';

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** The end of what it wrote to stderr. */
  stderr: string;
}

export interface GroupOptions extends Pick<SpawnOptions, 'env' | 'cwd'> {
  stdio: 'inherit' | 'ignore';
  onStderr?: (chunk: Buffer) => void;
}

/** A program and all that it starts. None of them outlives the program, or this process. */
export class ProcessGroup {
  readonly exited: Promise<Exit>;
  private gone = false;
  private graceMs = 0;
  private readonly killed = new AbortController();

  private constructor(
    private readonly child: ChildProcess,
    watchdog: ChildProcess,
    { onStderr }: GroupOptions,
  ) {
    let tail = Buffer.alloc(0);
    child.stderr?.on('data', (chunk: Buffer) => {
      tail = Buffer.concat([tail, chunk]).subarray(-TAIL_BYTES);
      onStderr?.(chunk);
    });
    // The pipe closes when the last process that has it ends, which tells of the group where zombies would not.
    const closed = new Promise((resolve) => child.on('close', resolve));
    this.exited = new Promise((resolve) => child.on('exit', resolve)).then(async () => {
      if (this.graceMs > 0 && !this.killed.signal.aborted)
        await Promise.race([closed, once(this.killed.signal, 'abort')]);
      this.signal('SIGKILL');
      this.gone = true;
      watchdog.stdin?.end('\n');
      await Promise.race([closed, sleep(LINGER_MS)]);
      child.stderr?.destroy();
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
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    watchdog.stdin.on('error', () => undefined);
    await once(watchdog, 'spawn');
    try {
      const child = spawn(program, args, { env, cwd, detached: true, stdio: [stdio, stdio, 'pipe'] });
      if (child.pid !== undefined) watchdog.stdin.write(`${child.pid}\n`);
      await once(child, 'spawn');
      return new ProcessGroup(child, watchdog, options);
    } catch (error) {
      watchdog.stdin.end();
      throw error;
    }
  }

  get pid(): number | undefined {
    return this.child.pid;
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
    this.graceMs = graceMs;
    this.signal(signal);
    // A paused process takes no signal but SIGKILL until it is continued.
    this.signal('SIGCONT');
    const timer = setTimeout(() => this.kill(), graceMs);
    return this.exited.finally(() => clearTimeout(timer));
  }

  kill(): void {
    this.signal('SIGKILL');
    this.killed.abort();
  }
}

export function describeExit({ code, signal, stderr }: Exit): string {
  return `${signal ? `killed by ${signal}` : `exit code ${code}`}${stderr ? `: ${stderr}` : ''}`;
}
