import { CONVERSATION_LIMITS, cutText, type Draft } from '@wakeline/domain';
import { Wakeup, pause, withDeadline, type Client } from '@wakeline/sdk';
import type { Lease } from '@wakeline/worker';

const WRITE_MS = 3000;
const RETRY_MS = 250;
const TELL_MS = 20;

/** Streams a reply to the buffer. The first text goes at once; after it, whatever comes within one gap goes together. */
export class DraftWriter {
  text = '';
  /** Notified by each write. */
  readonly wrote = new Wakeup();
  private call: Draft['call'];
  private untold = false;
  private written = 0;
  private sequence = 0;
  private readonly more = new Wakeup();
  private readonly closing = new AbortController();
  private readonly running: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly lease: Lease,
    private readonly gapMs: () => number,
  ) {
    this.running = this.run();
  }

  /** An abort records the call from the buffer. So with no text soon, an empty chunk carries it, or the call would be free. */
  begin(call: Draft['call']): void {
    this.call = call;
    void pause(TELL_MS, this.closing.signal).then(() => {
      this.untold = this.text === '';
      this.more.notify();
    });
  }

  add(delta: string): void {
    this.text += delta;
    this.more.notify();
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
      if (this.written === this.text.length && !this.untold) await this.more.wait(Infinity, signal);
      else {
        const empty = this.text === '';
        const failed = await this.write().catch((error: unknown) => !this.lease.endIfLost(error));
        const behind = this.text.length - this.written >= CONVERSATION_LIMITS.chunkChars && this.written > 0;
        if (failed || !(behind || empty)) await pause(failed ? RETRY_MS : this.gapMs(), signal);
      }
    }
  }

  private async write(): Promise<undefined> {
    const { entityId: conversation, id: lease, signal } = this.lease;
    const { written: offset, sequence: after } = this;
    const text = cutText(this.text, offset, CONVERSATION_LIMITS.chunkChars);
    const input = { lease, offset, text, after, call: offset === 0 ? this.call : undefined };
    const { sequence } = await withDeadline(WRITE_MS, [signal], (signal) =>
      this.client.conversations.write(conversation, input, { signal, retryMs: 0 }),
    );
    [this.sequence, this.written] = [sequence, sequence > 0 ? offset + text.length : 0];
    this.untold = false;
    this.wrote.notify();
  }
}
