import type { Entry } from '../entry.js';
import { FOLLOW_DEFAULTS, type EventStore } from '../event-store.js';
import { CLIENT_PAGE_BYTES } from './backlog-pages.js';
import { joinTail, MAX_WAIT_MS, type LogTail, type TailFailure } from './log-tail.js';
import { filterOf, type Selection } from './selection.js';

export type { TailFailure };

export interface Follower extends Selection {
  after: number;
  signal: AbortSignal;
  /**
   * Whether it reads for a client of the API, of which there may be thousands, at any speed. A client wakes only for its own
   * entries, and reads older entries in shared pages. Any other reader, such as a view, gets a batch at least once a second,
   * which may be empty, and reads older entries through a consumer of its own.
   */
  isClient?: boolean;
  /** The reader waits for the log to come back, unless this throws. Without it, `followLog` throws at the first failure. */
  onFailure?(failure: TailFailure): void;
}

/**
 * Batches of the selected entries after a position, in order and with none left out, until the signal aborts.
 * All readers of a store share one consumer while they keep up, and a slow reader holds up no other.
 * After `log-may-be-replaced`, only a reader that begins again is sure to read the present log.
 */
export async function* followLog(events: EventStore, reader: Follower): AsyncGenerator<Entry[]> {
  const leaving = new AbortController();
  const leave = (): void => leaving.abort();
  reader.signal.addEventListener('abort', leave);
  try {
    const tail = reader.signal.aborted ? undefined : await joinTail(events, leaving.signal);
    if (tail) yield* readTail(events, tail, reader);
  } finally {
    reader.signal.removeEventListener('abort', leave);
    leave();
  }
}

async function* readTail(events: EventStore, tail: LogTail, reader: Follower): AsyncGenerator<Entry[]> {
  const { signal, isClient } = reader;
  const { recent, backlog } = tail;
  // A view follows again to learn whether the entry that it stalled at has been removed, and only the log knows that.
  const trustsMemoryAfter = isClient ? 0 : recent.through;
  let knownFailure = tail.lastFailure;
  let position = reader.after;
  while (!signal.aborted) {
    if (position >= recent.through) position = Math.max(position, await tail.wait(isClient ? reader : {}, signal));
    if (signal.aborted) return;
    if (tail.lastFailure && tail.lastFailure !== knownFailure) {
      knownFailure = tail.lastFailure;
      if (!reader.onFailure) throw knownFailure.error;
      reader.onFailure(knownFailure);
    }
    const backlogEnd = Math.max(recent.after, trustsMemoryAfter);
    if (position < backlogEnd && !isClient) {
      yield* events.readRange(position, backlogEnd, filterOf(reader), { signal, maxWaitMs: MAX_WAIT_MS });
      position = backlogEnd;
      continue;
    }
    const page =
      position < backlogEnd
        ? await backlog.read(reader, position, backlogEnd)
        : recent.page(reader, position, isClient ? CLIENT_PAGE_BYTES : FOLLOW_DEFAULTS.maxBytes);
    position = Math.max(position, page.through);
    if (page.entries.length > 0 || !isClient) yield page.entries;
  }
}
