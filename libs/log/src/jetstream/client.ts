import type { JetStreamClient, JetStreamManager } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';

/** The ways to reach JetStream on one connection. A `Log` has them all, and lends them to its parts. */
export interface Client {
  readonly nats: NatsConnection;
  readonly js: JetStreamClient;
  readonly manager: JetStreamManager;
  readonly inboxPrefix: string | undefined;
  readonly apiPrefix: string;
  readonly isRelayed: boolean;
}
