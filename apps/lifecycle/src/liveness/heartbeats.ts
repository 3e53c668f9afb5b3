import { EventEmitter } from 'node:events';
import type { Via, WatchedLease } from '@wakeline/domain';
import { LRUCache } from 'lru-cache';
import { LivenessClock } from './liveness-clock.js';

const MAX_LEASES = 500_000;

export interface Heartbeat {
  kind: string;
  id: string;
  lease: string;
  via: Via;
  healthy?: boolean | undefined;
  /** A hash of the sender's credentials. */
  sender: string;
}

interface LastHeard {
  via: Via;
  /** By the liveness clock of that way in. */
  atMs: number;
  /** It is absent until the first heartbeat. */
  healthy?: boolean | undefined;
  /** The sender that last passed the access check for this lease. */
  trustedSender?: string;
}

/**
 * What this replica has heard from the holders of leases. None of it is stored.
 * Every replica hears every heartbeat, so a replica that hangs with requests in hand makes no holder seem silent.
 * The event `heard` comes for each heartbeat from a caller who may send it.
 */
export class Heartbeats extends EventEmitter<{ heard: [kind: string, id: string] }> {
  private readonly clocks: Record<Via, LivenessClock> = { nats: new LivenessClock(), http: new LivenessClock() };
  private readonly lastHeard = new LRUCache<string, LastHeard>({ maxSize: MAX_LEASES, sizeCalculation: () => 1 });
  private readonly startedMs = Date.now();

  /** Notes that a replica of the service behind one way in is up, and can be heard. */
  pulse(via: Via, replica: string): void {
    this.clocks[via].pulse(performance.now(), replica);
  }

  /** Anyone who may read an entity can read its lease, so a heartbeat counts only if its sender passes the access check. */
  async hear(heartbeat: Heartbeat, checkAccess: () => Promise<boolean>): Promise<void> {
    const { kind, id, lease, via, healthy, sender } = heartbeat;
    const key = keyOf(kind, id, lease);
    const heard = { via, atMs: this.clocks[via].nowMs, healthy, trustedSender: sender };
    // The check may have to wait for the log or the issuer, and that wait is no silence of the holder's.
    if (this.lastHeard.peek(key)?.trustedSender === sender) this.lastHeard.set(key, heard);

    const isAllowed = await checkAccess();
    const last = this.lastHeard.peek(key);
    if (!isAllowed) {
      if (last?.trustedSender === sender) delete last.trustedSender;
      return;
    }
    const isOvertaken = last?.via === via && last.atMs > heard.atMs;
    if (!isOvertaken) this.lastHeard.set(key, heard);
    this.emit('heard', kind, id);
  }

  /** How long a way in has been open without a break. */
  listenedMs(via: Via): number {
    return this.clocks[via].listenedMs(performance.now());
  }

  /** Whether the holder has been silent for its whole term. The count begins when this replica first learns of the lease. */
  isSilent(kind: string, id: string, lease: WatchedLease): boolean {
    const key = keyOf(kind, id, lease.id);
    const last = this.lastHeard.get(key);
    if (last) return this.clocks[last.via].listenedMs(performance.now(), last.atMs) > lease.ttlMs;
    this.lastHeard.set(key, { via: lease.via, atMs: this.clocks[lease.via].nowMs });
    return false;
  }

  /** The holder's last word on its health. A new holder counts as healthy, and one that is older than this replica is unknown. */
  reportedHealth(kind: string, id: string, lease: { id: string; at: string }): boolean | undefined {
    const reported = this.lastHeard.get(keyOf(kind, id, lease.id))?.healthy;
    if (reported !== undefined) return reported;
    return Date.parse(lease.at) >= this.startedMs ? true : undefined;
  }
}

function keyOf(kind: string, id: string, lease: string): string {
  return `${kind}.${id}.${lease}`;
}
