import { Program } from '@wakeline/process';

/** Sleeps for `$1` seconds, and then sends SIGSTOP to the process group `$2`. */
const TIMER_SCRIPT = 'sleep "$1" && kill -s STOP -- "-$2"';

/**
 * Pauses a program at a deadline, unless the deadline is moved first. The timer is a separate shell process, so that it
 * fires even if this process is suspended or stalls.
 */
export class DeadMansSwitch {
  /** The current timer process. Changes are chained on this promise, so that they happen one at a time. */
  private timer: Promise<Program | undefined> = Promise.resolve(undefined);
  private deadlineMs = Infinity;

  constructor(
    private readonly program: Program,
    private readonly onError: (error: unknown) => void,
  ) {}

  /**
   * Moves the deadline to `delayMs` from now. Resolves once the previous timer is gone. `mayHaveFired` says that the
   * previous deadline had passed by then, so that timer may have paused the program.
   */
  async reset(delayMs: number): Promise<{ mayHaveFired: boolean }> {
    const previousDeadlineMs = this.deadlineMs;
    const deadlineMs = performance.now() + delayMs;
    this.deadlineMs = deadlineMs;

    this.timer = this.timer.then(async (previousTimer) => {
      // The new timer starts before the previous timer is killed, so that the program is never without one.
      const timer = await this.startTimer(deadlineMs);
      await killTimer(previousTimer);
      return timer;
    });
    await this.timer;
    return { mayHaveFired: performance.now() >= previousDeadlineMs };
  }

  clear(): void {
    this.deadlineMs = Infinity;
    this.timer = this.timer.then(killTimer);
  }

  private async startTimer(deadlineMs: number): Promise<Program | undefined> {
    const seconds = Math.max(0, Math.ceil(deadlineMs - performance.now())) / 1000;
    // The 'sh' is the script's `$0`. A program's pid is also the id of its process group.
    const argv = ['/bin/sh', '-c', TIMER_SCRIPT, 'sh', String(seconds), String(this.program.pid)];
    try {
      return await Program.start(argv, { cwd: '/' });
    } catch (error) {
      this.onError(error);
      return undefined;
    }
  }
}

async function killTimer(timer: Program | undefined): Promise<undefined> {
  timer?.kill();
  await timer?.exited;
}
