import type { JetStreamClient, JetStreamManager } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';

/**
 * The ways to reach JetStream on one NATS connection. `Log` implements this. The helpers that `Log` itself calls take
 * this type, because importing `Log` would be a cycle.
 */
export interface JetStreamAccess {
  readonly nats: NatsConnection;
  readonly js: JetStreamClient;
  readonly manager: JetStreamManager;
  /** The prefix of this connection's reply subjects. NATS's permissions may allow it no other. */
  readonly inboxPrefix: string | undefined;
  /** Where requests to JetStream go: to its own API, or to the relay in lifecycle. */
  readonly apiPrefix: string;
  /** Whether requests go through the relay, which passes on only reads. */
  readonly isRelayed: boolean;
}
