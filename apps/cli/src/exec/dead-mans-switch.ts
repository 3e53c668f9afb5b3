import { Program } from '@wakeline/process';

const SCRIPT = 'sleep "$1" && kill -s STOP -- "-$2"';

/** Pauses a program at a set time from another process, so that it happens even if this process is stopped or stalls. */
export class DeadMansSwitch {
  private timer: Promise<Program | undefined> = Promise.resolve(undefined);
  private dueMs = Infinity;

  constructor(
    private readonly program: Program,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Sets a new time. It resolves once the earlier timer is gone, with whether that timer may have fired. */
  async set(delayMs: number): Promise<boolean> {
    const earlierDueMs = this.dueMs;
    const dueMs = performance.now() + delayMs;
    this.dueMs = dueMs;
    this.timer = this.timer.then(async (earlier) => {
      const timer = await startTimer(this.program, dueMs).catch((error: unknown) => void this.onError(error));
      await endTimer(earlier);
      return timer;
    });
    await this.timer;
    return performance.now() >= earlierDueMs;
  }

  clear(): void {
    this.dueMs = Infinity;
    this.timer = this.timer.then(endTimer);
  }
}

function startTimer({ pid }: Program, dueMs: number): Promise<Program> {
  const seconds = Math.max(0, Math.ceil(dueMs - performance.now())) / 1000;
  return Program.start(['/bin/sh', '-c', SCRIPT, 'sh', String(seconds), String(pid)], { cwd: '/' });
}

async function endTimer(timer: Program | undefined): Promise<undefined> {
  timer?.kill();
  await timer?.exited;
}
