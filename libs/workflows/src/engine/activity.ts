import { Wakeup } from '@wakeline/sdk';

/** Counts what is under way for one run, so that its worker can tell when the run can only wait. */
export class Activity {
  private activeCount = 0;
  private changeCount = 0;
  private nextChange = new Wakeup();

  async track<T>(work: Promise<T>): Promise<T> {
    this.activeCount++;
    this.notify();
    try {
      return await work;
    } finally {
      this.activeCount--;
      this.notify();
    }
  }

  notify(): void {
    this.changeCount++;
    this.nextChange.notify();
  }

  /**
   * Resolves to true once nothing has been under way for `quietMs`, and to false as soon as anything changes. It throws
   * if the signal aborts.
   */
  async isQuietFor(quietMs: number, signal: AbortSignal): Promise<boolean> {
    const { changeCount } = this;
    // An earlier change must not end this wait, which would look like a quiet time.
    this.nextChange = new Wakeup();
    await this.nextChange.wait(this.activeCount > 0 ? Infinity : quietMs, signal);
    signal.throwIfAborted();
    return changeCount === this.changeCount;
  }
}
