import { abortable } from '../waiting.js';

/**
 * The share of a lease's TTL for which an answered heartbeat lets work continue. The rest is time to pause the work.
 */
const SHARE_OF_TTL = 0.8;

/**
 * The time for which an agent's holder may keep working without a new answer from Wakeline. Only a holder with
 * `whenCutOff: 'freeze'` has a permit, and that holder pauses its work when the permit lapses.
 *
 * The time counts from when the last answered heartbeat was sent. Wakeline counts the lease's TTL from when that
 * heartbeat arrived, which is later. So a permit always lapses before its lease can expire.
 */
export class Permit {
  private validUntilMs = -Infinity;
  private lapseTimer: NodeJS.Timeout | undefined;
  private readonly listeners = new Set<() => void>();

  constructor(private readonly ttlMs: number) {}

  get remainingMs(): number {
    return Math.max(0, this.validUntilMs - performance.now());
  }

  get isValid(): boolean {
    return this.remainingMs > 0;
  }

  /** Calls the listener whenever the permit is extended or lapses. Returns a function that removes the listener. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Call this when Wakeline has answered a request. `sentMs` is the reading of `performance.now()` at its sending. */
  extend(sentMs: number): void {
    // If this process was suspended or stalled, the timer may not have announced the lapse yet.
    if (!this.isValid) this.announceChange();

    this.validUntilMs = Math.max(this.validUntilMs, sentMs + SHARE_OF_TTL * this.ttlMs);
    this.announceChange();
  }

  /** Resolves as soon as the permit is valid. Rejects if the signal aborts first. */
  async whenValid(signal: AbortSignal): Promise<void> {
    while (!this.isValid) {
      let stopListening = (): void => undefined;
      const changed = new Promise<void>((resolve) => {
        stopListening = this.onChange(resolve);
      });
      await abortable(changed, signal).finally(stopListening);
    }
  }

  /** Calls the listeners, and schedules another announcement for when the permit lapses. */
  private announceChange(): void {
    clearTimeout(this.lapseTimer);
    if (this.isValid) this.lapseTimer = setTimeout(() => this.announceChange(), Math.ceil(this.remainingMs)).unref();

    for (const listener of [...this.listeners]) listener();
  }
}
