import { createInbox, nanos, type Msg, type Subscription } from '@nats-io/transport-node';
import { GAP_SUBJECT, type Entry } from '../entry.js';
import { logUnavailableError } from '../errors.js';
import { FOLLOW_DEFAULTS, type FollowOptions } from '../event-store.js';
import type { JetStreamAccess } from './access.js';
import { RELAY_RETRY_MS } from './relay/relayed-reader.js';
import { NO_CONSUMER } from './relay/subjects.js';
import { LOG_STREAM } from './stream.js';

/** The server removes a consumer that has had no pull for this long. */
const INACTIVE_TIMEOUT_MS = 60_000;
/** In a cluster, this node may learn of a new consumer on another node only after the first few pulls. */
const MAX_EARLY_PULLS = 4;
const EARLY_PULL_DELAY_MS = 100;
/** A pull counts as lost after this many times its own wait with no message. */
const MAX_SILENT_WAITS = 3;

/** The codes of the status messages that end a pull. */
const NO_RESPONDERS = 503;
const PULL_EXPIRED = 408;
/** The descriptions of a status that ends a pull because the pull has brought all that it may. */
const PULL_IS_FULL = /MaxBytes|Batch Completed/i;

/**
 * Implements `EventStore.follow` on JetStream: yields batches of entries from a consumer that lasts as long as the
 * generator.
 */
export async function* consume(
  client: JetStreamAccess,
  filter: string,
  after: number,
  signal?: AbortSignal,
  options: FollowOptions = {},
): AsyncGenerator<Entry[]> {
  const { name } = await client.manager.consumers
    .add(LOG_STREAM, {
      filter_subject: filter,
      deliver_policy: 'by_start_sequence',
      opt_start_seq: after + 1,
      ack_policy: 'none',
      mem_storage: true,
      num_replicas: 1,
      inactive_threshold: nanos(INACTIVE_TIMEOUT_MS),
    })
    .catch((error: unknown) => Promise.reject(logUnavailableError(error)));

  const puller = new Puller(client, name, options);
  const onAbort = (): void => puller.wake();
  signal?.addEventListener('abort', onAbort);
  try {
    while (!signal?.aborted) {
      const batch = puller.takeBatch();
      if (batch) yield batch;
      else await puller.waitForChange();
    }
  } finally {
    signal?.removeEventListener('abort', onAbort);
    puller.close();
    // If this request is lost, the server removes the consumer once it has been inactive.
    client.manager.consumers.delete(LOG_STREAM, name).catch(() => undefined);
  }
}

/**
 * Pulls a consumer's messages, at most one pull ahead of the reader. It uses JetStream's API directly, because the NATS
 * client's own `consume` reads ahead without bound, however slow its reader is.
 */
class Puller {
  /** Ends the current `waitForChange`. */
  wake = (): void => undefined;
  private entries: Entry[] = [];
  private pullCount = 0;
  private deliveredCount = 0;
  /** How many more messages the open pull may bring. It is 0 while no pull is open. */
  private remainingInPull = 0;
  /** Whether a pull has ended since the last batch, which makes even an empty batch due. */
  private hasPullEnded = false;
  private failure: Error | undefined;
  private watchdog: NodeJS.Timeout | undefined;
  private readonly inboxPrefix: string;
  private readonly inbox: Subscription;
  private readonly maxWaitMs: number;
  private readonly maxBytes: number;

  constructor(
    private readonly client: JetStreamAccess,
    private readonly consumer: string,
    options: FollowOptions,
  ) {
    this.maxWaitMs = options.maxWaitMs ?? FOLLOW_DEFAULTS.maxWaitMs;
    this.maxBytes = options.maxBytes ?? FOLLOW_DEFAULTS.maxBytes;
    this.inboxPrefix = createInbox(client.inboxPrefix);
    this.inbox = client.nats.subscribe(`${this.inboxPrefix}.*`, {
      callback: (error, message) => {
        if (error) this.fail(error.message);
        else if (message.reply) this.onEntry(message, message.reply);
        else this.onStatus(message);
      },
    });
  }

  /** Returns nothing if no batch is due yet. It throws if the consumer has failed. */
  takeBatch(): Entry[] | undefined {
    if (this.failure) throw this.failure;
    // The next pull begins before this batch is handed over, so that more entries come while the reader works.
    if (this.remainingInPull <= 0) this.pull();
    if (this.entries.length === 0 && !this.hasPullEnded) return undefined;

    const batch = this.entries;
    this.entries = [];
    this.hasPullEnded = false;
    return batch;
  }

  waitForChange(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  close(): void {
    clearTimeout(this.watchdog);
    this.watchdog = undefined;
    this.inbox.unsubscribe();
  }

  private pull(): void {
    this.pullCount++;
    this.remainingInPull = FOLLOW_DEFAULTS.maxEntries;
    const subject = `${this.client.apiPrefix}.CONSUMER.MSG.NEXT.${LOG_STREAM}.${this.consumer}`;
    const request = { batch: this.remainingInPull, max_bytes: this.maxBytes, expires: nanos(this.maxWaitMs) };
    this.client.nats.publish(subject, JSON.stringify(request), { reply: `${this.inboxPrefix}.${this.pullCount}` });
    this.startWatchdog();
  }

  private onEntry({ subject, data }: Msg, ackSubject: string): void {
    const { position, delivery } = parseAckSubject(ackSubject);
    this.deliveredCount++;
    if (delivery !== this.deliveredCount) this.fail('lost a message in transit');
    // A message on the gap subject is a restore's placeholder for a position that has no entry.
    if (!this.failure && subject !== GAP_SUBJECT) this.entries.push({ position, subject, body: data });
    this.remainingInPull--;
    this.wake();
  }

  /** A status message says that a pull has ended, and why. The status of an earlier pull is ignored. */
  private onStatus({ subject, headers }: Msg): void {
    if (subject !== `${this.inboxPrefix}.${this.pullCount}`) return;

    const { code, description = '' } = headers ?? {};
    const isRelayDown = code === NO_RESPONDERS && this.client.isRelayed && description !== NO_CONSUMER;
    const isTooEarly = code === NO_RESPONDERS && this.deliveredCount === 0 && this.pullCount <= MAX_EARLY_PULLS;
    if (isRelayDown) {
      // The consumer outlives a restart of lifecycle, so a pull that found no relay counts as a pull that found
      // nothing.
      setTimeout(() => this.endPull(), RELAY_RETRY_MS);
    } else if (isTooEarly) {
      setTimeout(() => this.allowNextPull(), EARLY_PULL_DELAY_MS * this.pullCount);
    } else if (code === PULL_EXPIRED || PULL_IS_FULL.test(description)) {
      this.endPull();
    } else {
      this.fail(`ended: ${code} ${description}`);
    }
  }

  private endPull(): void {
    this.hasPullEnded = true;
    this.allowNextPull();
  }

  private allowNextPull(): void {
    this.remainingInPull = 0;
    this.wake();
  }

  private fail(problem: string): void {
    this.failure ??= logUnavailableError(`its consumer ${problem}`);
    this.wake();
  }

  /** Fails the consumer if an open pull brings neither an entry nor a status for too long. */
  private startWatchdog(): void {
    const deliveredBefore = this.deliveredCount;
    const check = (): void => {
      if (timer !== this.watchdog || this.remainingInPull <= 0) return;
      if (this.deliveredCount === deliveredBefore) this.fail('does not answer');
      else this.startWatchdog();
    };
    clearTimeout(this.watchdog);
    // Timers run before sockets are read. So after this process has been paused, the answer may only be waiting to be
    // read. `setImmediate` lets it be read before the check.
    const timer = setTimeout(() => setImmediate(check), MAX_SILENT_WAITS * this.maxWaitMs);
    this.watchdog = timer;
  }
}

/**
 * A message's position, and its number among the consumer's deliveries, come in its reply subject:
 * `$JS.ACK.<stream>.<consumer>.<deliveries>.<position>.<delivery>.<time>.<pending>`. The newer form of that subject has
 * two more tokens before the stream.
 */
function parseAckSubject(subject: string): { position: number; delivery: number } {
  const tokens = subject.split('.');
  const isOlderForm = tokens.length === 9;
  const index = isOlderForm ? 5 : 7;
  return { position: Number(tokens[index]), delivery: Number(tokens[index + 1]) };
}
