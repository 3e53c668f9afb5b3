import type { Msg, NatsConnection, Subscription } from '@nats-io/transport-node';

const RETRY_MS = 1000;

export interface Subscriber {
  queue: string;
  onMessage(message: Msg): void;
  onRefusal(error: Error): void;
}

/**
 * A queue subscription that subscribes again whenever NATS refuses it. The NATS client by itself would give up. In an
 * upgrade, a new pod can connect before NATS has loaded the users that allow the pod's subjects.
 */
export class LastingSubscription {
  private subscription: Subscription;
  private retryTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly nats: NatsConnection,
    private readonly subject: string,
    private readonly subscriber: Subscriber,
  ) {
    this.subscription = this.subscribe();
  }

  /** Takes no more messages, and resolves once the messages that have arrived are handed on. */
  async drain(): Promise<void> {
    clearTimeout(this.retryTimer);
    if (!this.subscription.isClosed()) await this.subscription.drain();
  }

  private subscribe(): Subscription {
    return this.nats.subscribe(this.subject, {
      queue: this.subscriber.queue,
      callback: (error, message) => (error ? this.subscribeLater(error) : this.subscriber.onMessage(message)),
    });
  }

  private subscribeLater(error: Error): void {
    this.subscriber.onRefusal(error);
    this.retryTimer = setTimeout(() => {
      if (!this.nats.isClosed()) this.subscription = this.subscribe();
    }, RETRY_MS).unref();
  }
}
