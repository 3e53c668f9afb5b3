import { errors, type NatsConnection } from '@nats-io/transport-node';
import pRetry from 'p-retry';
import { RELAY } from './subjects.js';

/**
 * The NATS users that have no JetStream rights, and how long each user's requests wait for a relay to come up. A
 * service fails at once, because its callers try again. A backup waits out a restart of lifecycle.
 */
const RELAY_WAIT_MS = new Map([
  ['gateway', 0],
  ['registry', 0],
  ['persistence', 0],
  ['backup', 30_000],
]);

export const RELAY_RETRY_MS = 500;

/** `_INBOX.<user>`. The inbox names the user even if it logs in with a file of credentials. */
const USER_OF_INBOX = /^_INBOX\.([^.]+)/;

/** What a JetStream client needs in order to read through the relay. */
export interface RelayedReader {
  apiPrefix: string;
  /** The same connection, except that its requests wait for a relay, and fail with a clear error if none comes. */
  nats: NatsConnection;
}

/**
 * Sets a connection up to read JetStream through the relay in lifecycle, if its NATS user has no JetStream rights. It
 * returns nothing for any other user, whose requests go to JetStream directly.
 */
export function relayedReaderOf(nats: NatsConnection, inboxPrefix = ''): RelayedReader | undefined {
  const user = USER_OF_INBOX.exec(inboxPrefix)?.[1] ?? '';
  const waitMs = RELAY_WAIT_MS.get(user);
  if (waitMs === undefined) return undefined;

  const request: NatsConnection['request'] = async (...args) => {
    try {
      return await pRetry(() => nats.request(...args), {
        retries: waitMs / RELAY_RETRY_MS,
        minTimeout: RELAY_RETRY_MS,
        maxRetryTime: waitMs,
        factor: 1,
        // A relay that dies loses the requests that it has received, and a read is safe to repeat.
        shouldRetry: ({ error }) => isNoResponders(error) || error instanceof errors.TimeoutError,
      });
    } catch (cause) {
      if (!isNoResponders(cause)) throw cause;
      throw new Error(`the NATS user ${user} reads it through the lifecycle service, and none is running`, { cause });
    }
  };
  const waitingNats = Object.create(nats, { request: { value: request } }) as NatsConnection;
  return { apiPrefix: RELAY + user, nats: waitingNats };
}

export function isNoResponders(error: unknown): boolean {
  return error instanceof errors.RequestError && error.isNoResponders();
}
