import type { Msg, NatsConnection, Subscription } from '@nats-io/transport-node';
import { conversation, LIVE, LIVE_DRAFT, type Chunk } from '@wakeline/domain';
import type { StoredChunk } from '../draft-store.js';

const RECHECK_INTERVAL_MS = 5000;
const MAX_QUEUED_CHUNKS = 64;

/**
 * Listens to what NATS republishes about one conversation, for a `ReplyStream`: its new events, and the chunks of its
 * reply.
 *
 * Live messages can be missed, so they are only a shortcut. Chunks are queued for the reader. A new event, an error, a
 * full queue or the periodic recheck sets `mustCatchUp`, which tells the reader to read the log and the draft store.
 */
export class LiveUpdates {
  mustCatchUp = true;
  private chunks: StoredChunk[] = [];
  private wakeReader = (): void => undefined;
  private readonly subscriptions: Subscription[];
  private readonly recheckTimer: NodeJS.Timeout;

  /** An abort of the signal wakes the reader, so that the reader can end. */
  constructor(
    nats: NatsConnection,
    conversationId: string,
    private readonly signal: AbortSignal,
  ) {
    this.subscriptions = [
      nats.subscribe(`${LIVE}${conversation.name}.${conversationId}`, { callback: this.requestCatchUp }),
      nats.subscribe(`${LIVE_DRAFT}${conversationId}.*`, { callback: this.onChunk }),
    ];
    this.recheckTimer = setInterval(this.requestCatchUp, RECHECK_INTERVAL_MS);
    signal.addEventListener('abort', this.requestCatchUp);
  }

  get hasUpdate(): boolean {
    return this.mustCatchUp || this.chunks.length > 0;
  }

  takeChunk(): StoredChunk | undefined {
    return this.chunks.shift();
  }

  /** Call this just before catching up, which covers all that has arrived so far. */
  clear(): void {
    this.mustCatchUp = false;
    this.chunks = [];
  }

  waitForUpdate(): Promise<void> {
    return new Promise((resolve) => {
      this.wakeReader = resolve;
    });
  }

  close(): void {
    for (const subscription of this.subscriptions) subscription.unsubscribe();
    clearInterval(this.recheckTimer);
    this.signal.removeEventListener('abort', this.requestCatchUp);
  }

  private readonly requestCatchUp = (): void => {
    this.mustCatchUp = true;
    this.wakeReader();
  };

  private readonly onChunk = (error: Error | null, message: Msg): void => {
    if (error || this.chunks.length >= MAX_QUEUED_CHUNKS) {
      this.requestCatchUp();
      return;
    }
    this.chunks.push({ ...message.json<Chunk>(), sequence: Number(message.headers?.get('Nats-Sequence')) });
    this.wakeReader();
  };
}
