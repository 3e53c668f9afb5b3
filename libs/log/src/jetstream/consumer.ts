import { createInbox, nanos, type Msg } from '@nats-io/transport-node';
import { LIVE, LOG } from '@wakeline/domain';
import { GAP_SUBJECT, type Entry } from '../entry.js';
import type { FollowOptions } from '../event-store.js';
import { logAway } from '../errors.js';
import type { Log } from './log.js';
import { STREAM } from './stream.js';
import { RELAY_RETRY_MS } from './relay/relayed-reader.js';
import { NO_CONSUMER } from './relay/subjects.js';

const BATCH = 1000;
const BATCH_BYTES = 4 * 1024 * 1024;
const PULL_MS = 5000;
const EARLY_PULLS = 4;
const RECHECK_MS = 15_000;

/**
 * Batches of the entries after a position, in order and with no gap, as fast as the reader takes them.
 * An empty batch says that nothing came for a while. It ends when the signal aborts, and throws if a message was lost
 * on the way; the reader then follows again.
 *
 * It pulls by the JetStream API itself: the client's `consume` reads ahead without bound, whatever its reader does.
 */
export async function* consume(
  log: Log,
  filter: string,
  after: number,
  signal?: AbortSignal,
  { maxWaitMs: pullMs = PULL_MS, maxBytes: pullBytes = BATCH_BYTES }: FollowOptions = {},
): AsyncGenerator<Entry[]> {
  const { name } = await log.manager.consumers
    .add(STREAM, {
      filter_subject: filter,
      deliver_policy: 'by_start_sequence',
      opt_start_seq: after + 1,
      ack_policy: 'none',
      mem_storage: true,
      num_replicas: 1,
      inactive_threshold: nanos(60_000),
    })
    .catch((error: unknown) => Promise.reject(logAway(error)));
  let buffer: Entry[] = [];
  const prefix = createInbox(log.inboxPrefix);
  let [pulls, delivered, owed] = [0, 0, 0];
  let idle = false;
  let failure: Error | undefined;
  let wake = (): void => undefined;
  const fail = (why: string): void => void ((failure ??= logAway(`its consumer ${why}`)), wake());
  let watchdog: NodeJS.Timeout | undefined;

  function receive(message: Msg): void {
    const { reply, subject, data } = message;
    if (!reply) {
      const { headers } = message;
      if (subject !== `${prefix}.${pulls}`) return;
      // The consumer outlives a restart of lifecycle, so a pull that found no relay counts as one that found nothing.
      if (log.isRelayed && headers?.code === 503 && headers.description !== NO_CONSUMER) {
        setTimeout(endEmptyPull, RELAY_RETRY_MS);
        return;
      }
      // In a cluster, word of a new consumer on another node can come after our first pulls.
      if (headers?.code === 503 && delivered === 0 && pulls <= EARLY_PULLS)
        return void setTimeout(() => ((owed = 0), wake()), 100 * pulls);
      // A status ends the pull: its time is up (408), or its bytes are (409).
      if (headers?.code !== 408 && !/MaxBytes|Batch Completed/i.test(headers?.description ?? ''))
        fail(`ended: ${headers?.code} ${headers?.description}`);
      [owed, idle] = [0, true];
    } else {
      // $JS.ACK.<stream>.<consumer>.<deliveries>.<position>.<delivery>.…, with two more tokens in front in its newer form
      const tokens = reply.split('.');
      const at = tokens.length === 9 ? 5 : 7;
      if (Number(tokens[at + 1]) !== ++delivered) fail('lost a message in transit');
      if (!failure && subject !== GAP_SUBJECT) buffer.push({ position: Number(tokens[at]), subject, body: data });
      owed--;
    }
    wake();
  }

  function endEmptyPull(): void {
    owed = 0;
    idle = true;
    wake();
  }

  const inbox = log.nats.subscribe(`${prefix}.*`, {
    callback: (error, message) => (error ? fail(error.message) : receive(message)),
  });
  function pull(): void {
    if (owed > 0) return;
    owed = BATCH;
    const reply = `${prefix}.${++pulls}`;
    log.nats.publish(
      `${log.apiPrefix}.CONSUMER.MSG.NEXT.${STREAM}.${name}`,
      JSON.stringify({ batch: BATCH, max_bytes: pullBytes, expires: nanos(pullMs) }),
      { reply },
    );
    watch();
  }
  function watch(): void {
    const before = delivered;
    // Timers run before sockets are read, so after a pause of our own the answer may only be waiting for us.
    const judge = (): void => void (owed > 0 && (delivered === before ? fail('does not answer') : watch()));
    clearTimeout(watchdog);
    const timer = (watchdog = setTimeout(() => setImmediate(() => timer === watchdog && judge()), 3 * pullMs));
  }

  const onAbort = (): void => wake();
  signal?.addEventListener('abort', onAbort);
  try {
    while (!signal?.aborted) {
      if (failure) throw failure;
      // Before the batch is handed over, so that the next one comes while the reader works.
      pull();
      if (buffer.length === 0 && !idle) await new Promise<void>((resolve) => (wake = resolve));
      else {
        const batch = buffer;
        [buffer, idle] = [[], false];
        yield batch;
      }
    }
  } finally {
    clearTimeout(watchdog);
    watchdog = undefined;
    signal?.removeEventListener('abort', onAbort);
    inbox.unsubscribe();
    // If this is lost, the server removes the consumer when it has been idle for its threshold.
    log.manager.consumers.delete(STREAM, name).catch(() => undefined);
  }
}

/** The same for one entity, with no consumer, so that each agent of a large fleet can keep a stream open. */
export async function* followEntity(
  log: Log,
  subject: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<Entry[]> {
  let due = true;
  let resume = (): void => undefined;
  const wake = (): void => {
    due = true;
    resume();
  };
  // Live messages can be missed, so they only say when to read.
  const live = log.nats.subscribe(LIVE + subject.slice(LOG.length), { callback: wake });
  const recheck = setInterval(wake, RECHECK_MS);
  signal.addEventListener('abort', wake);
  try {
    for (let position = after; !signal.aborted;) {
      due = false;
      for await (const entry of log.walk(subject, position)) {
        position = entry.position;
        yield [entry];
      }
      if (!due) await new Promise<void>((resolve) => (resume = resolve));
    }
  } finally {
    live.unsubscribe();
    clearInterval(recheck);
    signal.removeEventListener('abort', wake);
  }
}
