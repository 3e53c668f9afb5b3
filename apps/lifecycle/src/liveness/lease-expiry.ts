import type { Kind, WatchedLease } from '@wakeline/domain';
import type { Environment } from '../environment.js';
import type { Entities } from '../write/entities.js';
import { leaseExpiryRequest } from '../write/lease-expiry-request.js';
import type { Writer } from '../write/writer.js';

/** Ends the leases whose holders were silent for their whole TTL. */
export class LeaseExpiry {
  constructor(
    private readonly environment: Environment,
    private readonly entities: Entities,
    private readonly writer: Writer,
  ) {}

  /** The TTL may have come from a view, so it is confirmed against the log first. */
  async expire(kind: Kind, id: string, lease: WatchedLease): Promise<void> {
    const entity = await this.entities.load(kind, id);
    const current = entity && kind.lease?.of(entity.state);
    if (current?.id === lease.id && current.ttlMs > lease.ttlMs) {
      throw new Error(`The view gave a TTL of ${lease.ttlMs} ms for a lease of ${current.ttlMs} ms`);
    }
    const { event } = await this.writer.execute(leaseExpiryRequest(kind, id, lease.id));
    if (event) this.environment.telemetry.countExpiredLease();
  }
}
