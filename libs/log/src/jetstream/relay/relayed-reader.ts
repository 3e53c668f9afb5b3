import { errors, type NatsConnection } from '@nats-io/transport-node';
import pRetry from 'p-retry';
import { RELAY } from './subjects.js';

/**
 * The NATS users that have no JetStream rights, and how long a request of each waits for a relay to come up.
 * A service fails at once, because its callers try again. A backup waits out a restart of lifecycle.
 */
const RELAY_WAIT_MS = new Map([
  ['gateway', 0],
  ['registry', 0],
  ['persistence', 0],
  ['backup', 30_000],
]);

export const RELAY_RETRY_MS = 500;

/** What a JetStream client needs in order to read through the relay. */
export interface RelayedReader {
  apiPrefix: string;
  /** The same connection, whose requests wait for a relay and say so if none comes. */
  nats: NatsConnection;
}

/** The inbox names the user, even one that logs in with a file of credentials. Other users ask JetStream directly. */
export function relayedReader(nats: NatsConnection, inboxPrefix = ''): RelayedReader | undefined {
  const user = /^_INBOX\.([^.]+)/.exec(inboxPrefix)?.[1] ?? '';
  const waitMs = RELAY_WAIT_MS.get(user);
  if (waitMs === undefined) return undefined;

  const request: NatsConnection['request'] = async (...args) => {
    try {
      return await pRetry(() => nats.request(...args), {
        retries: waitMs / RELAY_RETRY_MS,
        minTimeout: RELAY_RETRY_MS,
        maxRetryTime: waitMs,
        factor: 1,
        // A relay that dies takes the requests in its hands with it, and a read is safe to repeat.
        shouldRetry: ({ error }) => isNoResponders(error) || error instanceof errors.TimeoutError,
      });
    } catch (cause) {
      if (!isNoResponders(cause)) throw cause;
      throw new Error(`the NATS user ${user} reads it through the lifecycle service, and none is running`, { cause });
    }
  };
  return { apiPrefix: RELAY + user, nats: Object.create(nats, { request: { value: request } }) as NatsConnection };
}

export function isNoResponders(error: unknown): boolean {
  return error instanceof errors.RequestError && error.isNoResponders();
}
