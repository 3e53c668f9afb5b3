import type { StreamInfo } from '@nats-io/jetstream';

/** nats-server's followers wait at least 4 s without a word from their leader before they elect another. */
const LEASE_MS = 3000;
const RENEW_MS = 1000;

/**
 * Knows whether the leader that answers us is the real one. A leader that is cut off from the other nodes goes on
 * answering reads for 10 s or more, from a log that the others have since extended. Its writes fail, but its answers
 * would refuse good commands, confirm a lost lease, and make a view think that its log had been replaced.
 */
export class Quorum {
  private untilMs = 0;
  private askedMs = -Infinity;
  private asking: Promise<void> | undefined;

  constructor(private readonly info: () => Promise<Pick<StreamInfo, 'config' | 'cluster'>>) {}

  /** Whether no other leader can have been elected by now. Asking keeps the answer fresh. */
  holds(nowMs = performance.now()): boolean {
    if (nowMs - this.askedMs > RENEW_MS) this.ask(nowMs).catch(() => undefined);
    return nowMs < this.untilMs;
  }

  async confirm(nowMs = performance.now()): Promise<void> {
    if (this.holds(nowMs)) return;
    await this.ask(nowMs);
    // An earlier question may have waited so long for a relay that its answer says nothing of the present.
    if (nowMs >= this.askedMs + LEASE_MS) await this.ask(nowMs);
    if (nowMs >= this.untilMs) throw new Error("its leader has not heard from most of the log's nodes");
  }

  /** The next answer may come from another node. */
  forget(): void {
    [this.untilMs, this.askedMs, this.asking] = [0, -Infinity, undefined];
  }

  private ask(nowMs: number): Promise<void> {
    if (this.asking) return this.asking;
    this.askedMs = nowMs;
    const asking: Promise<void> = this.info()
      .then(({ config, cluster }) => {
        // An `active` of 0 also stands for a peer that was never heard.
        const heard = (cluster?.replicas ?? []).filter(({ active, current }) => active > 0 || current);
        const silencesMs = [0, ...heard.map(({ active }) => active / 1e6)].sort((a, b) => a - b);
        if (this.asking === asking)
          this.untilMs = nowMs + LEASE_MS - (silencesMs[config.num_replicas >> 1] ?? Infinity);
      })
      .finally(() => this.asking === asking && (this.asking = undefined));
    return (this.asking = asking);
  }
}
