import { isError, KINDS, LIMITS, type Kind, type WatchedLease } from '@wakeline/domain';
import type { Environment } from '../environment.js';
import { sleep } from '../sleep.js';
import type { Entities } from '../write/entities.js';
import type { Heartbeats } from './heartbeats.js';
import type { LeaseExpiry } from './lease-expiry.js';
import { LeaseFollower, type LeaseListing } from './lease-follower.js';

const SWEEP_EVERY_MS = 500;
/** A view has this long to answer the sweeper, and to reach the end that the log had when that time began. */
const VIEW_TIMEOUT_MS = 1500;

/** What is known of one kind's view. */
interface ViewReport {
  /** How far the view had read at its last answer. It is absent if the view has not answered since the last check. */
  position?: number | undefined;
  listing?: LeaseListing;
}

/**
 * Expires a kind's silent leases while its view is down or behind, as when Postgres is down. While every view is caught
 * up, it only reads the log's end now and then. It may run beside any number of sweepers, because each expiry is
 * decided again against the log.
 */
export class StandbySweeper {
  private readonly views = new Map<Kind, ViewReport>();
  /** A follower for each kind whose view is down or behind, by the kind's name. */
  private readonly followers = new Map<string, LeaseFollower>();
  private readonly stopping = new AbortController();
  private running: Promise<unknown> | undefined;
  private endAtLastCheck = 0;

  constructor(
    private readonly environment: Environment,
    private readonly entities: Entities,
    private readonly heartbeats: Heartbeats,
    private readonly expiry: LeaseExpiry,
  ) {
    for (const kind of KINDS) {
      if (kind.lease) this.views.set(kind, {});
    }
    heartbeats.on('heard', (kindName, id) => this.followers.get(kindName)?.onHeartbeat(id));
  }

  start(): void {
    const checks = this.repeat(VIEW_TIMEOUT_MS, () => this.checkViews());
    const sweeps = [...this.views.keys()].map((kind) => this.repeat(SWEEP_EVERY_MS, () => this.sweep(kind)));
    this.running = Promise.all([checks, ...sweeps]);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
    for (const follower of this.followers.values()) follower.stop();
  }

  /** The main sweeper calls this for each answer of a view. It passes the items only if they include every lease. */
  viewAnswered(kind: Kind, position: number, items?: LeaseListing['items']): void {
    const view = this.views.get(kind);
    if (!view) return;
    view.position = position;
    if (items) view.listing = { position, items };
  }

  private async repeat(everyMs: number, work: () => Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    while (await sleep(everyMs, signal)) {
      if (!this.environment.isServing()) continue;
      await work().catch((error: unknown) => this.logRetry(error));
    }
  }

  private async checkViews(): Promise<void> {
    const previousEnd = this.endAtLastCheck;
    this.endAtLastCheck = await this.environment.storage.events.end();
    for (const [kind, view] of this.views) {
      const keepsUp = view.position !== undefined && view.position >= previousEnd;
      view.position = undefined;
      if (keepsUp) this.stopFollowing(kind);
      else this.startFollowing(kind, view.listing);
    }
  }

  private startFollowing(kind: Kind, listing: LeaseListing | undefined): void {
    if (this.followers.has(kind.name)) return;
    const follower = new LeaseFollower(this.environment.storage.events, this.entities, kind, listing);
    this.followers.set(kind.name, follower);
    void follower.run((error) => this.logRetry(error));
    this.environment.logger.debug({ kind: kind.name }, 'a view is down or behind, so its leases are read from the log');
  }

  private stopFollowing(kind: Kind): void {
    this.followers.get(kind.name)?.stop();
    this.followers.delete(kind.name);
  }

  private async sweep(kind: Kind): Promise<void> {
    const follower = this.followers.get(kind.name);
    if (!follower) return;
    const leases = [...follower.leases];
    for (let first = 0; first < leases.length && !this.stopping.signal.aborted; first += LIMITS.pageItems) {
      const page = leases.slice(first, first + LIMITS.pageItems);
      const silent = page.filter(([id, lease]) => this.heartbeats.isSilent(kind.name, id, lease));
      await Promise.all(silent.map(([id, lease]) => this.expire(kind, id, lease, follower)));
    }
  }

  private async expire(kind: Kind, id: string, lease: WatchedLease, follower: LeaseFollower): Promise<void> {
    try {
      await this.expiry.expire(kind, id, lease);
      follower.forget(id, lease);
    } catch (error) {
      this.logRetry(error);
      if (isError(error, 'not_found')) follower.forget(id, lease);
    }
  }

  private logRetry(err: unknown): void {
    this.environment.logger.debug({ err }, 'the leases of a view that is down wait for the next sweep');
  }
}
