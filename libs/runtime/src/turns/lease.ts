import { isError, type Grant } from '@wakeline/domain';
import { Bell, withDeadline, type Client } from '@wakeline/sdk';

/** A worker's hold on one turn. Heartbeats keep it, and are how the worker learns of an abort, a delete or a takeover. */
export class TurnLease {
  private readonly ending = new AbortController();
  private readonly bell = new Bell();

  constructor(
    private readonly client: Client,
    readonly conversation: string,
    readonly grant: Grant,
  ) {
    void this.keep();
  }

  /** Aborts when the lease is over. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  /** Something has happened to the conversation, so the next heartbeat comes at once. */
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
    const { lease, ttlMs } = this.grant;
    const beatMs = ttlMs / 3;
    const beat = (signal: AbortSignal): Promise<unknown> =>
      this.client.conversations.heartbeat(this.conversation, { lease }, { signal, retryMs: 0 });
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
