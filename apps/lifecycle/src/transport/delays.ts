import { LRUCache } from 'lru-cache';

/** Two machines' clocks run apart by less than this part of the time. */
const DRIFT = 0.001;

/**
 * How long a command was held up on its way, as in a frozen process or behind a cut link. Its sender may have given up
 * and sent it again long since, and the entity may have moved on past what it remembers of repeats.
 * No two clocks are compared: the measure is the quickest trip that the same sender's commands have made.
 */
export class Delays {
  private readonly quickest = new LRUCache<string, { tripMs: number; atMs: number }>({ max: 100_000 });

  of(stamp: string | undefined, nowMs: number): number {
    const [, clock, sentMs] = /^(\S{1,64}) (\d{1,15})$/.exec(stamp ?? '') ?? [];
    if (!clock) return 0;
    const tripMs = nowMs - Number(sentMs);
    const known = this.quickest.get(clock);
    const delayMs = known ? tripMs - known.tripMs - (nowMs - known.atMs) * DRIFT : 0;
    if (delayMs > 0) return delayMs;
    this.quickest.set(clock, { tripMs, atMs: nowMs });
    return 0;
  }
}
