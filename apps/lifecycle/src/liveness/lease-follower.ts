import {
  eventType,
  ignoreUnreadableEntity,
  sweeperWatchOf,
  type Kind,
  type SweeperWatch,
  type WatchedLease,
} from '@wakeline/domain';
import { entityOf, followLog, retryUntilAborted, type Entry, type EventStore } from '@wakeline/log';
import type { Entities } from '../write/entities.js';

/** How far back the log is read if the view has listed no leases since this process started. */
const LOOKBACK_EVENTS = 100_000;
const RETRY_MS = 500;
const LOADS_AT_ONCE = 16;
const MAX_UNKNOWN_HOLDERS = 10_000;

/** Every lease of one kind, as of a position in the log. */
export interface LeaseListing {
  position: number;
  items: readonly (SweeperWatch & { id: string })[];
}

/**
 * Keeps track of one kind's leases while its view is down or behind. It starts from the view's last listing, and reads
 * later grants from the log.
 */
export class LeaseFollower {
  /** The leases, by entity id. A lease that has ended stays here until its TTL has passed in silence. */
  readonly leases = new Map<string, WatchedLease>();
  private readonly unknownHolders = new Set<string>();
  private readonly stopping = new AbortController();
  private position: number | undefined;

  constructor(
    private readonly log: EventStore,
    private readonly entities: Entities,
    private readonly kind: Kind,
    listing: LeaseListing | undefined,
  ) {
    this.position = listing?.position;
    for (const { id, lease } of listing?.items ?? []) {
      if (lease) this.leases.set(id, lease);
    }
  }

  /** Follows the log until `stop` is called. After a failure it resumes from where it was. */
  async run(onError: (error: unknown) => void): Promise<void> {
    const { signal } = this.stopping;
    await retryUntilAborted(() => this.readGrants(signal), { signal, delayMs: RETRY_MS, onError });
  }

  stop(): void {
    this.stopping.abort();
  }

  /**
   * A heartbeat reveals a lease that was granted before the events that were read. If the set is full, the holder's
   * next heartbeat tries again.
   */
  onHeartbeat(id: string): void {
    if (this.leases.has(id) || this.unknownHolders.size >= MAX_UNKNOWN_HOLDERS) return;
    this.unknownHolders.add(id);
  }

  /** Forgets an expired lease, but keeps a newer lease that the entity has been granted meanwhile. */
  forget(id: string, lease: WatchedLease): void {
    if (this.leases.get(id)?.id === lease.id) this.leases.delete(id);
  }

  private async readGrants(signal: AbortSignal): Promise<void> {
    const end = await this.log.end();
    this.position ??= Math.max(end - LOOKBACK_EVENTS, 0);
    // A log that was replaced may end before the position.
    this.position = Math.min(this.position, end);
    for await (const entries of followLog(this.log, { kind: this.kind.name, after: this.position, signal })) {
      const ids = new Set([...this.unknownHolders, ...this.grantedIn(entries)]);
      this.unknownHolders.clear();
      await this.loadAll([...ids], signal);
      this.position = entries.at(-1)?.position ?? this.position;
    }
  }

  /**
   * The entities that these entries grant a lease. Searching the bytes avoids parsing every event. An event that only
   * quotes the type costs one needless load.
   */
  private grantedIn(entries: Entry[]): string[] {
    const type = eventType(this.kind.name, this.kind.lease?.grantedBy ?? '');
    const grants = entries.filter(({ body }) => Buffer.from(body.buffer, body.byteOffset, body.length).includes(type));
    return grants.flatMap(({ subject }) => entityOf(subject)?.id ?? []);
  }

  private async loadAll(ids: string[], signal: AbortSignal): Promise<void> {
    for (let first = 0; first < ids.length && !signal.aborted; first += LOADS_AT_ONCE) {
      const group = ids.slice(first, first + LOADS_AT_ONCE);
      await Promise.all(group.map((id) => this.load(id)));
    }
  }

  private async load(id: string): Promise<void> {
    const entity = await this.entities.load(this.kind, id).catch(ignoreUnreadableEntity);
    const lease = entity && sweeperWatchOf(this.kind, entity.state).lease;
    if (lease) this.leases.set(id, lease);
    else this.leases.delete(id);
  }
}
