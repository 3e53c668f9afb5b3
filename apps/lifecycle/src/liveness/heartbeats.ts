import { EventEmitter } from 'node:events';
import type { RequestChannel, WatchedLease } from '@wakeline/domain';
import { LRUCache } from 'lru-cache';
import { LivenessClock } from './liveness-clock.js';

const MAX_LEASES = 500_000;

export interface Heartbeat {
  kind: string;
  id: string;
  lease: string;
  via: RequestChannel;
  healthy?: boolean | undefined;
  /** A hash of the sender's credentials. */
  sender: string;
}

interface LastHeartbeat {
  via: RequestChannel;
  /** The time by the liveness clock of that transport. */
  atMs: number;
  /** The holder's own report of its health. It is absent until the first heartbeat. */
  healthy?: boolean | undefined;
  /** The sender that last passed the access check for this lease. */
  trustedSender?: string;
}

/**
 * Keeps the time of each lease's last heartbeat, in memory only. Every replica of lifecycle receives every heartbeat,
 * so a replica that hangs makes no holder seem silent to the others. It emits `heard` for each heartbeat that passes
 * the access check.
 */
export class Heartbeats extends EventEmitter<{ heard: [kind: string, id: string] }> {
  private readonly clocks: Record<RequestChannel, LivenessClock> = {
    nats: new LivenessClock(),
    http: new LivenessClock(),
  };
  private readonly lastHeartbeats = new LRUCache<string, LastHeartbeat>({
    maxSize: MAX_LEASES,
    sizeCalculation: () => 1,
  });
  private readonly startedMs = Date.now();

  /** Notes that heartbeats can arrive by this transport, because a replica of the service behind it is up. */
  pulse(via: RequestChannel, replica: string): void {
    this.clocks[via].pulse(performance.now(), replica);
  }

  /**
   * Records a heartbeat. Anyone who may read an entity can see its lease, so a heartbeat counts only if its sender
   * passes the access check.
   */
  async receive(heartbeat: Heartbeat, checkAccess: () => Promise<boolean>): Promise<void> {
    const { kind, id, lease, via, healthy, sender } = heartbeat;
    const key = keyOf(kind, id, lease);
    const received = { via, atMs: this.clocks[via].nowMs, healthy, trustedSender: sender };
    // The check may have to wait for the log or an issuer, and that wait must not count as silence. So a sender that
    // passed before is believed at once.
    if (this.lastHeartbeats.peek(key)?.trustedSender === sender) this.lastHeartbeats.set(key, received);

    const isAllowed = await checkAccess();
    const last = this.lastHeartbeats.peek(key);
    if (!isAllowed) {
      if (last?.trustedSender === sender) delete last.trustedSender;
      return;
    }
    // A later heartbeat may have been recorded while this heartbeat's access was being checked.
    const isOvertaken = last?.via === via && last.atMs > received.atMs;
    if (!isOvertaken) this.lastHeartbeats.set(key, received);
    this.emit('heard', kind, id);
  }

  /** How long heartbeats have been able to arrive by this transport without a break. */
  listenedMs(via: RequestChannel): number {
    return this.clocks[via].listenedMs(performance.now());
  }

  /**
   * Whether the holder has been silent for its whole TTL. The count begins when this replica first learns of the lease.
   */
  isSilent(kind: string, id: string, lease: WatchedLease): boolean {
    const key = keyOf(kind, id, lease.id);
    const last = this.lastHeartbeats.get(key);
    if (last) return this.clocks[last.via].listenedMs(performance.now(), last.atMs) > lease.ttlMs;
    this.lastHeartbeats.set(key, { via: lease.via, atMs: this.clocks[lease.via].nowMs });
    return false;
  }

  /**
   * The health that the holder last reported. Before its first heartbeat, a holder counts as healthy if its lease is
   * newer than this replica, and otherwise as unknown.
   */
  reportedHealth(kind: string, id: string, lease: { id: string; at: string }): boolean | undefined {
    const reported = this.lastHeartbeats.get(keyOf(kind, id, lease.id))?.healthy;
    if (reported !== undefined) return reported;
    return Date.parse(lease.at) >= this.startedMs ? true : undefined;
  }
}

function keyOf(kind: string, id: string, lease: string): string {
  return `${kind}.${id}.${lease}`;
}
