import { CONVERSATION_LIMITS, sliceText, type Draft } from '@wakeline/domain';
import { Wakeup, sleep, withDeadline, type Client } from '@wakeline/sdk';
import type { Lease } from '@wakeline/worker';

const WRITE_TIMEOUT_MS = 3000;
const RETRY_DELAY_MS = 250;
const EMPTY_CHUNK_DELAY_MS = 20;

/**
 * Collects the text of a model's reply, and streams it in chunks to the draft store, where readers follow it before the
 * reply is in the log. The first text is written at once. After that, all text that arrives within one interval is
 * written as one chunk.
 */
export class DraftWriter {
  /** The whole reply so far. */
  text = '';
  readonly chunkWritten = new Wakeup();
  private modelCall: Draft['call'];
  /** Whether a chunk must be written to record the model call, although there is no text yet. */
  private needsEmptyChunk = false;
  private writtenChars = 0;
  /** The draft store's sequence number for the last chunk. */
  private lastSequence = 0;
  private readonly workAdded = new Wakeup();
  private readonly closing = new AbortController();
  private readonly writeLoop: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly lease: Lease,
    private readonly getChunkIntervalMs: () => number,
  ) {
    this.writeLoop = this.writeUntilClosed();
  }

  /**
   * Sets the model call that the draft's first chunk describes. If the turn is aborted, lifecycle reads that
   * description to charge the call to the budget. So if no text comes soon, an empty chunk carries the description.
   * Otherwise an aborted call would be free.
   */
  beginModelCall(modelCall: Draft['call']): void {
    this.modelCall = modelCall;
    void sleep(EMPTY_CHUNK_DELAY_MS, this.closing.signal).then(() => {
      this.needsEmptyChunk = this.text === '';
      this.workAdded.notify();
    });
  }

  append(delta: string): void {
    this.text += delta;
    this.workAdded.notify();
  }

  /** Stops streaming. Readers get any text that is still unwritten from the event that ends the turn. */
  close(): Promise<void> {
    this.closing.abort();
    return this.writeLoop;
  }

  /**
   * Writes all the text, after `close`. This is for a reply that is too long for the command `finish`, which then takes
   * the reply from the draft store. Throws if the store does not keep the whole reply.
   */
  async flush({ fromStart }: { fromStart: boolean }): Promise<void> {
    if (fromStart) this.writtenChars = 0;
    while (this.writtenChars < this.text.length) {
      await this.writeChunk();
      if (this.writtenChars === 0) throw new Error('the draft store lost the reply');
    }
  }

  private async writeUntilClosed(): Promise<void> {
    const { signal } = this.closing;
    while (!signal.aborted && !this.lease.signal.aborted) {
      const hasWork = this.writtenChars !== this.text.length || this.needsEmptyChunk;
      if (hasWork) await this.writeChunkAndWait(signal);
      else await this.workAdded.wait(Infinity, signal);
    }
  }

  private async writeChunkAndWait(signal: AbortSignal): Promise<void> {
    const isEmptyChunk = this.text === '';
    try {
      await this.writeChunk();
    } catch (error) {
      const isLeaseLost = this.lease.endIfLost(error);
      if (!isLeaseLost) return sleep(RETRY_DELAY_MS, signal);
    }

    // There is no wait after an empty chunk, which would delay the first text, or while a full chunk is waiting.
    const unwrittenChars = this.text.length - this.writtenChars;
    const isBehind = this.writtenChars > 0 && unwrittenChars >= CONVERSATION_LIMITS.chunkChars;
    if (!isEmptyChunk && !isBehind) await sleep(this.getChunkIntervalMs(), signal);
  }

  private async writeChunk(): Promise<void> {
    const { lease } = this;
    const offset = this.writtenChars;
    const text = sliceText(this.text, offset, CONVERSATION_LIMITS.chunkChars);
    const call = offset === 0 ? this.modelCall : undefined;
    const input = { lease: lease.id, offset, text, after: this.lastSequence, call };
    const { sequence } = await withDeadline(WRITE_TIMEOUT_MS, [lease.signal], (signal) =>
      this.client.conversations.write(lease.entityId, input, { signal, retryMs: 0 }),
    );

    // The sequence 0 means that the draft store has lost the earlier chunks, so the text is written again from its
    // start.
    this.lastSequence = sequence;
    this.writtenChars = sequence > 0 ? offset + text.length : 0;
    this.needsEmptyChunk = false;
    this.chunkWritten.notify();
  }
}
