/** A longer gap between pulses is an outage. */
export const OUTAGE_MS = 2000;
/** A shorter gap counts for at most this long, since heartbeats may have been lost during the rest of the gap. */
const MAX_STEP_MS = 500;

/**
 * A clock that runs only while heartbeats can arrive by one transport, HTTP or NATS. Silence is measured on this clock,
 * so an outage of Wakeline expires no lease. Each replica of the service behind the transport sends a pulse several
 * times a second, and each pulse advances the clock. Each `realMs` is a reading of `performance.now()`.
 */
export class LivenessClock {
  nowMs = 0;
  private lastPulseMs = -Infinity;
  /** This clock's reading at the end of the last outage. */
  private outageEndedAtMs = 0;
  /** When each replica's last pulse came. */
  private readonly replicas = new Map<string, number>();

  pulse(realMs: number, replicaId = ''): void {
    const gapMs = realMs - this.lastPulseMs;
    this.lastPulseMs = realMs;
    if (gapMs > OUTAGE_MS) this.outageEndedAtMs = this.nowMs;
    else this.nowMs += Math.min(gapMs, MAX_STEP_MS);

    // The loss of one replica is an outage for the holders that were using it, and they need time to find another.
    this.replicas.set(replicaId, realMs);
    for (const [replica, lastPulseMs] of this.replicas) {
      if (realMs - lastPulseMs <= OUTAGE_MS) continue;
      this.replicas.delete(replica);
      this.outageEndedAtMs = this.nowMs;
    }
  }

  /**
   * How long heartbeats could arrive since a reading of this clock. An outage starts the count again for every holder.
   */
  listenedMs(realMs: number, sinceMs = 0): number {
    if (realMs - this.lastPulseMs > OUTAGE_MS) return 0;
    return this.nowMs - Math.max(sinceMs, this.outageEndedAtMs);
  }
}
