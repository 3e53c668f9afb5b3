import { CONVERSATION_LIMITS, cutText, type Draft } from '@wakeline/domain';
import { Bell, pause, withDeadline, type Client } from '@wakeline/sdk';
import type { TurnLease } from './lease.js';

const WRITE_MS = 3000;
const RETRY_MS = 250;

/** Streams a reply to the buffer. The first text goes at once; after it, whatever comes within one gap goes together. */
export class DraftWriter {
  text = '';
  call: Draft['call'];
  /** Rung by each write. */
  readonly wrote = new Bell();
  private written = 0;
  private sequence = 0;
  private readonly more = new Bell();
  private readonly closing = new AbortController();
  private readonly running: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly lease: TurnLease,
    private readonly gapMs: () => number,
  ) {
    this.running = this.run();
  }

  add(delta: string): void {
    this.text += delta;
    this.more.ring();
  }

  /** What it has not written comes to readers with the event that ends the turn. */
  close(): Promise<void> {
    this.closing.abort();
    return this.running;
  }

  /** After `close`, for a reply too long for one command. It throws if the buffer takes only a part. */
  async flush(afresh: boolean): Promise<void> {
    if (afresh) this.written = 0;
    while (this.written < this.text.length) {
      await this.write();
      if (this.written === 0) throw new Error('the stream buffer lost the reply');
    }
  }

  private async run(): Promise<void> {
    const { signal } = this.closing;
    while (!signal.aborted && !this.lease.signal.aborted) {
      if (this.written === this.text.length) await this.more.wait(Infinity, signal);
      else {
        const failed = await this.write().catch((error: unknown) => !this.lease.endsWith(error));
        const behind = this.text.length - this.written >= CONVERSATION_LIMITS.chunkChars && this.written > 0;
        if (failed || !behind) await pause(failed ? RETRY_MS : this.gapMs(), signal);
      }
    }
  }

  private async write(): Promise<undefined> {
    const { conversation, grant, signal } = this.lease;
    const { written: offset, sequence: after } = this;
    const text = cutText(this.text, offset, CONVERSATION_LIMITS.chunkChars);
    const input = { lease: grant.lease, offset, text, after, call: offset === 0 ? this.call : undefined };
    const { sequence } = await withDeadline(WRITE_MS, [signal], (signal) =>
      this.client.conversations.write(conversation, input, { signal, retryMs: 0 }),
    );
    [this.sequence, this.written] = [sequence, sequence > 0 ? offset + text.length : 0];
    this.wrote.ring();
  }
}
