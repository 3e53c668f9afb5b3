/** A longer gap between pulses is an outage. */
const OUTAGE_MS = 2000;
/** A shorter gap counts for at most this, since we may have been deaf for the rest of it. */
const MAX_STEP_MS = 500;

/** A clock for one way in. It runs only while pulses show that a heartbeat sent that way would be heard. */
export class Hearing {
  nowMs = 0;
  private lastPulseMs = -Infinity;
  private backAtMs = 0;
  private readonly replicas = new Map<string, number>();

  pulse(wallMs: number, from = ''): void {
    const gap = wallMs - this.lastPulseMs;
    this.lastPulseMs = wallMs;
    if (gap > OUTAGE_MS) this.backAtMs = this.nowMs;
    else this.nowMs += Math.min(gap, MAX_STEP_MS);
    // The loss of one replica is an outage for the holders that were using it, and they need time to find another.
    this.replicas.set(from, wallMs);
    for (const [replica, heardMs] of this.replicas) {
      if (wallMs - heardMs <= OUTAGE_MS) continue;
      this.replicas.delete(replica);
      this.backAtMs = this.nowMs;
    }
  }

  /** How long we have listened since a reading of this clock. An outage starts the count again for everyone. */
  listenedMs(wallMs: number, sinceMs = 0): number {
    return wallMs - this.lastPulseMs > OUTAGE_MS ? 0 : this.nowMs - Math.max(sinceMs, this.backAtMs);
  }
}
