import { LOG } from '@wakeline/domain';
import type { Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';

/** A reader that leaves this much untaken goes on alone, so that it holds up nobody and memory stays bounded. */
const MOST_ENTRIES = 5000;
const MOST_BYTES = 16 * 1024 * 1024;
/** A reader waits for a feed that is at most this far behind it. */
const NEAR = 1000;

interface Reader {
  entries: Entry[];
  bytes: number;
  /** A batch has come, though it may have been empty. */
  due: boolean;
  wake(): void;
}

/** One consumer, which is read whenever any of its readers has nothing left. */
class Feed {
  readonly readers = new Set<Reader>();
  failure: Error | undefined;
  private reading = false;
  private readonly ending = new AbortController();
  private readonly batches: AsyncGenerator<Entry[]>;

  constructor(
    log: EventStore,
    public position: number,
    maxWaitMs: number,
  ) {
    this.batches = log.follow(`${LOG}>`, position, this.ending.signal, { maxWaitMs });
  }

  get open(): boolean {
    return !this.failure && !this.ending.signal.aborted;
  }

  leave(reader: Reader): void {
    this.readers.delete(reader);
    if (this.readers.size > 0) return;
    this.ending.abort();
    this.batches.return(undefined).catch(() => undefined);
  }

  read(): void {
    if (this.reading) return;
    this.reading = true;
    void this.batches
      .next()
      .then(
        ({ done, value }) => done || this.hand(value),
        (error: Error) => (this.failure = error),
      )
      .then(() => {
        this.reading = false;
        for (const reader of this.readers) reader.wake();
      });
  }

  private hand(entries: Entry[]): void {
    const bytes = entries.reduce((sum, { body }) => sum + body.length, 0);
    this.position = entries.at(-1)?.position ?? this.position;
    for (const reader of this.readers) {
      if (reader.entries.length > MOST_ENTRIES || reader.bytes > MOST_BYTES) this.readers.delete(reader);
      else Object.assign(reader, { entries: reader.entries.concat(entries), bytes: reader.bytes + bytes, due: true });
    }
  }
}

const feedsOf = new WeakMap<EventStore, Feed[]>();

/** Oldest first. One from before a doubt may be of another log. */
function feeds(log: EventStore): Feed[] {
  if (!feedsOf.has(log)) log.prependListener('log-may-be-replaced', () => feedsOf.set(log, []));
  const open = feedsOf.get(log)?.filter((feed) => feed.open) ?? [];
  feedsOf.set(log, open);
  return open;
}

/** As `follow`, for the whole log. Readers in one process that have come to the same place share one consumer. */
export async function* followShared(
  log: EventStore,
  after: number,
  signal: AbortSignal,
  maxWaitMs: number,
): AsyncGenerator<Entry[]> {
  const reader: Reader = { entries: [], bytes: 0, due: false, wake: () => undefined };
  const wake = (): void => reader.wake();
  let feed: Feed | undefined;
  signal.addEventListener('abort', wake);
  try {
    for (let position = after; !signal.aborted;) {
      if (reader.due) {
        const entries = reader.entries.filter((entry) => entry.position > position);
        Object.assign(reader, { entries: [], bytes: 0, due: false });
        position = entries.at(-1)?.position ?? position;
        yield entries;
        continue;
      }
      if (feed?.failure) throw feed.failure;
      // The oldest that fits, or two readers would trade places for ever.
      const all = feeds(log);
      const near = all.find((one) => one.position <= position && position - one.position < NEAR);
      const next = near ?? new Feed(log, position, maxWaitMs);
      if (!near) all.push(next);
      if (next !== feed) feed?.leave(reader);
      (feed = next).readers.add(reader);
      feed.read();
      await new Promise<void>((resolve) => (reader.wake = resolve));
    }
  } finally {
    signal.removeEventListener('abort', wake);
    feed?.leave(reader);
  }
}
