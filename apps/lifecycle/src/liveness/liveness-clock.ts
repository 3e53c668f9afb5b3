/** A longer gap between pulses is an outage. */
export const OUTAGE_MS = 2000;
/** A shorter gap counts for at most this long, since heartbeats may have been lost during the rest of the gap. */
const MAX_STEP_MS = 500;

/**
 * A clock that runs only while heartbeats can arrive by one way in, HTTP or NATS. So an outage of Wakeline expires no lease.
 * Each replica of the service behind that way sends a pulse several times a second, and each pulse moves the clock on.
 */
export class LivenessClock {
  nowMs = 0;
  private lastPulseMs = -Infinity;
  /** This clock's reading at the end of the last outage. */
  private backAtMs = 0;
  /** When each replica's last pulse came. */
  private readonly replicas = new Map<string, number>();

  pulse(wallMs: number, from = ''): void {
    const gapMs = wallMs - this.lastPulseMs;
    this.lastPulseMs = wallMs;
    if (gapMs > OUTAGE_MS) this.backAtMs = this.nowMs;
    else this.nowMs += Math.min(gapMs, MAX_STEP_MS);

    // The loss of one replica is an outage for the holders that were using it, and they need time to find another.
    this.replicas.set(from, wallMs);
    for (const [replica, heardMs] of this.replicas) {
      if (wallMs - heardMs <= OUTAGE_MS) continue;
      this.replicas.delete(replica);
      this.backAtMs = this.nowMs;
    }
  }

  /** How long heartbeats could arrive since a reading of this clock. An outage starts the count again for every holder. */
  listenedMs(wallMs: number, sinceMs = 0): number {
    if (wallMs - this.lastPulseMs > OUTAGE_MS) return 0;
    return this.nowMs - Math.max(sinceMs, this.backAtMs);
  }
}
