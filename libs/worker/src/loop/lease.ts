import { isError } from '@wakeline/domain';
import { Bell, withDeadline, type CallOptions } from '@wakeline/sdk';

/** A worker's hold on a turn or a run. Heartbeats keep it, and are how the worker learns of an end or a takeover. */
export class Lease {
  private readonly ending = new AbortController();
  private readonly bell = new Bell();

  constructor(
    private readonly ttlMs: number,
    private readonly beat: (options: CallOptions) => Promise<unknown>,
  ) {
    void this.keep();
  }

  /** Aborts when the lease is over. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  /** Something has happened to its entity, so the next heartbeat comes at once. */
  check(): void {
    this.bell.ring();
  }

  /** Ends it if the error says that it is lost, and says whether it did. */
  endsWith(error: unknown): boolean {
    const lost = isError(error, 'lease_lost') || isError(error, 'not_found');
    if (lost) this.ending.abort(error);
    return lost;
  }

  end(): void {
    this.ending.abort();
  }

  private async keep(): Promise<void> {
    const { ttlMs } = this;
    const beatMs = ttlMs / 3;
    const beat = (signal: AbortSignal): Promise<unknown> => this.beat({ signal, retryMs: 0 });
    for (let [waitMs, allowedMs] = [beatMs, performance.now()]; ;) {
      await this.bell.wait(waitMs, this.signal);
      if (this.signal.aborted) return;
      try {
        await withDeadline(Math.max(beatMs, 1000), [this.signal], beat);
        [waitMs, allowedMs] = [beatMs, performance.now()];
      } catch (error) {
        this.endsWith(error);
        waitMs = Math.min(beatMs, 250);
        // An outage ends no lease, but a denied heartbeat counts as silence.
        if (!isError(error, 'unauthenticated') && !isError(error, 'forbidden')) allowedMs = performance.now();
        else if (performance.now() - allowedMs > ttlMs) this.ending.abort(error);
      }
    }
  }
}
