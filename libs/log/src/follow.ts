import { Readable } from 'node:stream';
import type { ConsumerMessages } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { LIVE, LOG } from '@wakeline/domain';
import type { Entry } from './entry.js';
import { STREAM, type Log } from './log.js';

const BATCH = 1000;
const RECHECK_MS = 15_000;

/**
 * Batches of the entries after a position, in order and with no gap, as fast as the reader takes them.
 * It ends when the signal aborts, and throws if a message was lost on the way; the reader then follows again.
 */
export async function* follow(log: Log, filter: string, after: number, signal: AbortSignal): AsyncGenerator<Entry[]> {
  const info = await log.manager.consumers.add(STREAM, {
    filter_subject: filter,
    deliver_policy: 'by_start_sequence',
    opt_start_seq: after + 1,
    ack_policy: 'none',
    mem_storage: true,
    num_replicas: 1,
    inactive_threshold: nanos(30_000),
  });
  const consumer = log.js.consumers.getConsumerFromInfo(info);
  let fetching: ConsumerMessages | undefined;
  let ended = signal.aborted;
  const end = (): void => {
    ended = true;
    fetching?.stop();
  };

  // The client's `consume` pulls ahead without bound, whatever its reader does; one fetch at a time does not.
  async function* entries(): AsyncGenerator<Entry> {
    for (let delivered = 0; !ended;) {
      fetching = await consumer.fetch({ max_messages: BATCH, expires: 10_000 });
      if (ended) fetching.stop();
      for await (const { seq, subject, data, info } of fetching) {
        if (info.deliverySequence !== ++delivered)
          throw new Error(`A message before position ${seq} was lost in transit`);
        yield { position: seq, subject, body: data };
      }
    }
  }

  const buffer = Readable.from(entries(), { highWaterMark: BATCH });
  signal.addEventListener('abort', end);
  try {
    for await (const first of buffer) {
      if (ended) return;
      const batch = [first as Entry];
      while (batch.length < BATCH && buffer.readableLength > 0) batch.push(buffer.read() as Entry);
      yield batch;
    }
  } finally {
    end();
    signal.removeEventListener('abort', end);
    // If this is lost, the server removes the consumer when it has been idle for its threshold.
    consumer.delete().catch(() => undefined);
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
