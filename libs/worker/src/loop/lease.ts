import { isError } from '@wakeline/domain';
import { Wakeup, withDeadline, type CallOptions } from '@wakeline/sdk';

const HEARTBEATS_PER_TTL = 3;
const MIN_HEARTBEAT_TIMEOUT_MS = 1000;
const HEARTBEAT_RETRY_MS = 250;
const RELEASE_TIMEOUT_MS = 3000;
/** Without a reason, each abort would create an exception with a stack, which is slow. */
const LEASE_ENDED = new DOMException('The lease has ended', 'AbortError');

/** The lease that a claim was granted. */
export interface LeaseGrant {
  id: string;
  /** The lease expires after this long with no heartbeat. */
  ttlMs: number;
}

/** A kind's commands for the holder of a lease. Each method must pass `options` on to the client. */
export interface LeaseCommands {
  /** Throws `lease_lost` or `not_found` once the lease is over. */
  heartbeat(entityId: string, leaseId: string, options: CallOptions): Promise<unknown>;
  /** Gives unfinished work back, so that another worker need not wait for the lease to expire. */
  release(entityId: string, leaseId: string, options: CallOptions): Promise<unknown>;
}

/**
 * A worker's exclusive right to work on one entity. From when it is created until the lease ends, this object sends the
 * heartbeats that keep the lease. A refused heartbeat is how the worker learns of a cancellation or a takeover.
 */
export class Lease implements LeaseGrant {
  readonly id: string;
  readonly ttlMs: number;
  private readonly endController = new AbortController();
  private readonly heartbeatWanted = new Wakeup();
  private releaseRequest: Promise<unknown> | undefined;

  constructor(
    private readonly commands: LeaseCommands,
    readonly entityId: string,
    grant: LeaseGrant,
  ) {
    this.id = grant.id;
    this.ttlMs = grant.ttlMs;
    void this.sendHeartbeats();
  }

  /** Aborts when the lease is over. */
  get signal(): AbortSignal {
    return this.endController.signal;
  }

  /** Sends the next heartbeat at once, to find out whether the lease still holds. */
  sendHeartbeatNow(): void {
    this.heartbeatWanted.notify();
  }

  /** Ends the lease if a command's error says that the lease is lost. Returns whether the error says so. */
  endIfLost(error: unknown): boolean {
    const isLost = isError(error, 'lease_lost') || isError(error, 'not_found');
    if (isLost) this.endController.abort(error);
    return isLost;
  }

  /** Stops the heartbeats and aborts the signal. Wakeline is not told. */
  end(): void {
    this.endController.abort(LEASE_ENDED);
  }

  /** Ends the lease and tells Wakeline, at most once. A failed release is harmless, because the lease then expires. */
  async release(): Promise<void> {
    this.end();
    const sendRelease = (signal: AbortSignal): Promise<unknown> =>
      this.commands.release(this.entityId, this.id, { signal });
    // The request is tied to no other signal, because the lease's own signal has just aborted.
    this.releaseRequest ??= withDeadline(RELEASE_TIMEOUT_MS, [], sendRelease).catch(() => undefined);
    await this.releaseRequest;
  }

  private async sendHeartbeats(): Promise<void> {
    const intervalMs = this.ttlMs / HEARTBEATS_PER_TTL;
    const timeoutMs = Math.max(intervalMs, MIN_HEARTBEAT_TIMEOUT_MS);
    const sendHeartbeat = (signal: AbortSignal): Promise<unknown> =>
      this.commands.heartbeat(this.entityId, this.id, { signal, retryMs: 0 });

    let waitMs = intervalMs;
    let lastNotDeniedMs = performance.now();
    for (;;) {
      await this.heartbeatWanted.wait(waitMs, this.signal);
      if (this.signal.aborted) return;

      const sentMs = performance.now();
      try {
        await withDeadline(timeoutMs, [this.signal], sendHeartbeat);
        // The interval counts from the sending, or a slow answer and one lost heartbeat would add up to a whole TTL.
        waitMs = Math.max(0, sentMs + intervalMs - performance.now());
        lastNotDeniedMs = performance.now();
      } catch (error) {
        this.endIfLost(error);
        waitMs = Math.min(intervalMs, HEARTBEAT_RETRY_MS);

        // No lease expires during an outage of Wakeline, so the job continues through other errors. A heartbeat that
        // access control denies does not keep the lease, so after a whole TTL of denials the lease has expired.
        const isDenied = isError(error, 'unauthenticated') || isError(error, 'forbidden');
        if (!isDenied) {
          lastNotDeniedMs = performance.now();
        } else if (performance.now() - lastNotDeniedMs > this.ttlMs) {
          this.endController.abort(error);
        }
      }
    }
  }
}
