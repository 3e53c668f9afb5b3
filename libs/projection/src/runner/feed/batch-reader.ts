import { followLog, type Entry, type Log } from '@wakeline/log';

/**
 * Follows the log for a view, one batch at a time. Unlike a plain generator, it can stop waiting without losing a
 * batch.
 */
export class BatchReader {
  /** The position of the last entry that `next` has returned. */
  position: number;
  private readonly closing = new AbortController();
  private readonly batches: AsyncGenerator<Entry[]>;
  /** A read that has begun, and whose batch has not been returned yet. */
  private pendingRead: Promise<IteratorResult<Entry[], unknown>> | undefined;

  constructor(
    log: Log,
    after: number,
    private readonly signal: AbortSignal,
  ) {
    this.position = after;
    signal.addEventListener('abort', this.abort);
    if (signal.aborted) this.abort();
    this.batches = followLog(log, { after, signal: this.closing.signal });
  }

  /**
   * The next batch, which is empty while the log is quiet. It returns nothing once the signal has aborted, or if
   * `timeout` resolves first. The batch that was awaited then goes to the next call.
   */
  async next(timeout?: Promise<undefined>): Promise<Entry[] | undefined> {
    this.pendingRead ??= this.batches.next();
    const result = await (timeout ? Promise.race([this.pendingRead, timeout]) : this.pendingRead);
    if (!result || result.done) return undefined;

    this.pendingRead = undefined;
    this.position = result.value.at(-1)?.position ?? this.position;
    return result.value;
  }

  async close(): Promise<void> {
    this.signal.removeEventListener('abort', this.abort);
    this.abort();
    // Nobody will await the pending read, so its failure must not count as unhandled.
    this.pendingRead?.catch(() => undefined);
    await this.batches.return(undefined);
  }

  private readonly abort = (): void => this.closing.abort();
}
