import { LRUCache } from 'lru-cache';

/** Two machines' clocks drift apart by less than this share of the time that passes. */
const MAX_CLOCK_DRIFT = 0.001;

/**
 * Measures how long a command was delayed on its way, as in a frozen process or behind a broken link. A late command
 * must be dropped: its sender may have retried it long ago, and the entity may no longer recognise it as a duplicate.
 *
 * The sender's clock may differ from ours by any amount. So the delay is how much longer this trip took than the
 * quickest trip of the same sender's commands.
 */
export class DelayMeter {
  private readonly quickest = new LRUCache<string, { tripMs: number; atMs: number }>({ max: 100_000 });

  /** A stamp is the id of the sender's clock, and that clock's reading when the command was sent. */
  of(stamp: string | undefined, nowMs: number): number {
    const [, clockId, sentMs] = /^(\S{1,64}) (\d{1,15})$/.exec(stamp ?? '') ?? [];
    if (!clockId) return 0;
    const tripMs = nowMs - Number(sentMs);
    const quickest = this.quickest.get(clockId);
    const delayMs = quickest ? tripMs - quickest.tripMs - (nowMs - quickest.atMs) * MAX_CLOCK_DRIFT : 0;
    if (delayMs > 0) return delayMs;
    this.quickest.set(clockId, { tripMs, atMs: nowMs });
    return 0;
  }
}
