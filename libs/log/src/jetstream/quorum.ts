import type { PeerInfo, StreamInfo } from '@nats-io/jetstream';

/**
 * How long a leader is trusted after it last had contact with a majority of the nodes.
 * nats-server's followers wait at least 4 s with no message from their leader before they elect another.
 */
const TRUST_MS = 3000;
const REFRESH_INTERVAL_MS = 1000;
const NANOS_PER_MS = 1e6;

type ClusterState = Pick<StreamInfo, 'config' | 'cluster'>;

/**
 * Checks that the leader which answers our reads in a NATS cluster is still the real leader.
 *
 * A leader that is cut off from the other nodes keeps answering reads for 10 s or more, from a log that the others have
 * since extended. Its writes fail, but its stale answers would refuse good commands, confirm a lost lease, and make a
 * view think that its log had been replaced. So the leader is asked when it last had contact with its peers.
 */
export class Quorum {
  private trustedUntilMs = 0;
  private lastRefreshMs = -Infinity;
  private pendingRefresh: Promise<void> | undefined;

  constructor(private readonly readClusterState: () => Promise<ClusterState>) {}

  /** Whether no other leader can have been elected by now. A call also refreshes an old answer, in the background. */
  isLeaderTrusted(nowMs = performance.now()): boolean {
    if (nowMs - this.lastRefreshMs > REFRESH_INTERVAL_MS) this.refresh(nowMs).catch(() => undefined);
    return nowMs < this.trustedUntilMs;
  }

  /** Waits for a fresh answer if need be, and throws unless the leader can be trusted. */
  async confirm(nowMs = performance.now()): Promise<void> {
    if (this.isLeaderTrusted(nowMs)) return;
    await this.refresh(nowMs);
    // The refresh that we joined may have waited so long for a relay that its answer says nothing about the present.
    if (nowMs >= this.lastRefreshMs + TRUST_MS) await this.refresh(nowMs);
    if (nowMs >= this.trustedUntilMs) throw new Error("its leader has not heard from most of the log's nodes");
  }

  /** Drops all trust, as after a reconnection, when the next read may be answered by another node. */
  forget(): void {
    this.trustedUntilMs = 0;
    this.lastRefreshMs = -Infinity;
    this.pendingRefresh = undefined;
  }

  private refresh(nowMs: number): Promise<void> {
    if (this.pendingRefresh) return this.pendingRefresh;

    this.lastRefreshMs = nowMs;
    // After `forget`, this refresh is no longer the pending one, and its late answer must change nothing.
    const refresh: Promise<void> = this.readClusterState()
      .then((state) => {
        if (this.pendingRefresh === refresh) this.trustedUntilMs = nowMs + TRUST_MS - majoritySilenceMsOf(state);
      })
      .finally(() => {
        if (this.pendingRefresh === refresh) this.pendingRefresh = undefined;
      });
    this.pendingRefresh = refresh;
    return refresh;
  }
}

/**
 * How long ago the leader last had contact with a majority of the nodes. The leader itself counts as one, with no
 * silence.
 */
function majoritySilenceMsOf({ config, cluster }: ClusterState): number {
  const peers = (cluster?.replicas ?? []).filter(hasHadContact);
  const silencesMs = [0, ...peers.map(({ active }) => active / NANOS_PER_MS)].sort((a, b) => a - b);
  const majority = Math.floor(config.num_replicas / 2) + 1;
  return silencesMs[majority - 1] ?? Infinity;
}

/** `active` is the time since the peer's last message, but it is also 0 for a peer that has never sent one. */
function hasHadContact({ active, current }: PeerInfo): boolean {
  return active > 0 || current;
}
