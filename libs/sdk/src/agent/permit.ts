import { abortable } from '../waiting.js';

/** The part of a lease's term for which an answered heartbeat lets work go on. The rest is time to pause it in. */
const SHARE_OF_TERM = 0.8;

/**
 * The time for which a holder that freezes may go on working. It runs from when the last answered heartbeat was sent.
 * Wakeline counts silence from when that heartbeat arrived, so a permit always lapses before its lease can end.
 */
export class Permit {
  private untilMs = -Infinity;
  private timer: NodeJS.Timeout | undefined;
  private readonly listeners = new Set<() => void>();

  constructor(private readonly ttlMs: number) {}

  get remainingMs(): number {
    return Math.max(0, this.untilMs - performance.now());
  }

  get isValid(): boolean {
    return this.remainingMs > 0;
  }

  /** Calls the listener whenever the permit is extended or lapses. It returns a function that removes it. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** `sentMs` is the reading of `performance.now()` at which a request that has now been answered was sent. */
  extend(sentMs: number): void {
    // If this process was stopped or stalled, the timer may not have announced the lapse yet.
    if (!this.isValid) this.announce();
    this.untilMs = Math.max(this.untilMs, sentMs + SHARE_OF_TERM * this.ttlMs);
    this.announce();
  }

  async whenValid(signal: AbortSignal): Promise<void> {
    while (!this.isValid) {
      let stopListening = (): void => undefined;
      const changed = new Promise<void>((resolve) => (stopListening = this.onChange(resolve)));
      await abortable(changed, signal).finally(stopListening);
    }
  }

  private announce(): void {
    clearTimeout(this.timer);
    if (this.isValid) this.timer = setTimeout(() => this.announce(), Math.ceil(this.remainingMs)).unref();
    for (const listener of [...this.listeners]) listener();
  }
}
