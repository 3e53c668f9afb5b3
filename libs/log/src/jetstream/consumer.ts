import { createInbox, nanos, type Msg, type Subscription } from '@nats-io/transport-node';
import { GAP_SUBJECT, type Entry } from '../entry.js';
import { logAway } from '../errors.js';
import { FOLLOW_DEFAULTS, type FollowOptions } from '../event-store.js';
import type { Client } from './client.js';
import { RELAY_RETRY_MS } from './relay/relayed-reader.js';
import { NO_CONSUMER } from './relay/subjects.js';
import { STREAM } from './stream.js';

/** The server removes a consumer that has had no pull for this long. */
const INACTIVE_TIMEOUT_MS = 60_000;
/** In a cluster, this node may hear of a new consumer on another node only after the first few pulls. */
const MAX_EARLY_PULLS = 4;
const EARLY_PULL_DELAY_MS = 100;
/** A pull counts as lost after this many times its own wait with no message. */
const SILENT_WAITS = 3;
const NO_RESPONDERS = 503;
const PULL_EXPIRED = 408;

/** `EventStore.follow` on JetStream, through a consumer that lasts as long as the generator. */
export async function* consume(
  client: Client,
  filter: string,
  after: number,
  signal?: AbortSignal,
  options: FollowOptions = {},
): AsyncGenerator<Entry[]> {
  const { name } = await client.manager.consumers
    .add(STREAM, {
      filter_subject: filter,
      deliver_policy: 'by_start_sequence',
      opt_start_seq: after + 1,
      ack_policy: 'none',
      mem_storage: true,
      num_replicas: 1,
      inactive_threshold: nanos(INACTIVE_TIMEOUT_MS),
    })
    .catch((error: unknown) => Promise.reject(logAway(error)));
  const puller = new Puller(client, name, options);
  const onAbort = (): void => puller.wake();
  signal?.addEventListener('abort', onAbort);
  try {
    while (!signal?.aborted) {
      const batch = puller.takeBatch();
      if (batch) yield batch;
      else await puller.changed();
    }
  } finally {
    signal?.removeEventListener('abort', onAbort);
    puller.close();
    // If this request is lost, the server removes the consumer once it has been inactive.
    client.manager.consumers.delete(STREAM, name).catch(() => undefined);
  }
}

/** Pulls by JetStream's API itself, because the client's own `consume` reads ahead without bound, whatever its reader does. */
class Puller {
  wake = (): void => undefined;
  private entries: Entry[] = [];
  private pulls = 0;
  private delivered = 0;
  /** How many more messages the open pull may bring. It is 0 while no pull is open. */
  private pending = 0;
  /** Whether a pull has ended since the last batch, which makes even an empty batch due. */
  private hasPullEnded = false;
  private failure: Error | undefined;
  private watchdog: NodeJS.Timeout | undefined;
  private readonly inboxPrefix: string;
  private readonly inbox: Subscription;
  private readonly maxWaitMs: number;
  private readonly maxBytes: number;

  constructor(
    private readonly client: Client,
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
    if (this.pending <= 0) this.pull();
    if (this.entries.length === 0 && !this.hasPullEnded) return undefined;
    const batch = this.entries;
    this.entries = [];
    this.hasPullEnded = false;
    return batch;
  }

  changed(): Promise<void> {
    return new Promise((resolve) => (this.wake = resolve));
  }

  close(): void {
    clearTimeout(this.watchdog);
    this.watchdog = undefined;
    this.inbox.unsubscribe();
  }

  private pull(): void {
    this.pulls++;
    this.pending = FOLLOW_DEFAULTS.maxEntries;
    const subject = `${this.client.apiPrefix}.CONSUMER.MSG.NEXT.${STREAM}.${this.consumer}`;
    const request = { batch: this.pending, max_bytes: this.maxBytes, expires: nanos(this.maxWaitMs) };
    this.client.nats.publish(subject, JSON.stringify(request), { reply: `${this.inboxPrefix}.${this.pulls}` });
    this.startWatchdog();
  }

  private onEntry({ subject, data }: Msg, ackSubject: string): void {
    const { position, delivery } = parseAckSubject(ackSubject);
    this.delivered++;
    if (delivery !== this.delivered) this.fail('lost a message in transit');
    if (!this.failure && subject !== GAP_SUBJECT) this.entries.push({ position, subject, body: data });
    this.pending--;
    this.wake();
  }

  /** A status ends a pull. */
  private onStatus({ subject, headers }: Msg): void {
    if (subject !== `${this.inboxPrefix}.${this.pulls}`) return;
    const { code, description = '' } = headers ?? {};
    if (code === NO_RESPONDERS && this.client.isRelayed && description !== NO_CONSUMER) {
      // The consumer outlives a restart of lifecycle, so a pull that found no relay counts as a pull that found nothing.
      setTimeout(() => this.endPull(), RELAY_RETRY_MS);
    } else if (code === NO_RESPONDERS && this.delivered === 0 && this.pulls <= MAX_EARLY_PULLS) {
      setTimeout(() => this.repeatPull(), EARLY_PULL_DELAY_MS * this.pulls);
    } else if (code === PULL_EXPIRED || /MaxBytes|Batch Completed/i.test(description)) {
      this.endPull();
    } else {
      this.fail(`ended: ${code} ${description}`);
    }
  }

  private endPull(): void {
    this.hasPullEnded = true;
    this.repeatPull();
  }

  private repeatPull(): void {
    this.pending = 0;
    this.wake();
  }

  private fail(why: string): void {
    this.failure ??= logAway(`its consumer ${why}`);
    this.wake();
  }

  private startWatchdog(): void {
    const deliveredBefore = this.delivered;
    const check = (): void => {
      if (timer !== this.watchdog || this.pending <= 0) return;
      if (this.delivered === deliveredBefore) this.fail('does not answer');
      else this.startWatchdog();
    };
    clearTimeout(this.watchdog);
    // Timers run before sockets are read. So after this process has been paused, the answer may only be waiting to be read.
    const timer = setTimeout(() => setImmediate(check), SILENT_WAITS * this.maxWaitMs);
    this.watchdog = timer;
  }
}

/** The subject is `$JS.ACK.<stream>.<consumer>.<deliveries>.<position>.<delivery>.…`. Its newer form has two more tokens in front. */
function parseAckSubject(subject: string): { position: number; delivery: number } {
  const tokens = subject.split('.');
  const index = tokens.length === 9 ? 5 : 7;
  return { position: Number(tokens[index]), delivery: Number(tokens[index + 1]) };
}
