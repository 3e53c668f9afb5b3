import type { Entry } from '../entry.js';
import { FOLLOW_DEFAULTS, type EventStore } from '../event-store.js';
import { CLIENT_PAGE_BYTES } from './backlog-pages.js';
import { joinTail, MAX_WAIT_MS, type LogTail, type TailFailure } from './log-tail.js';
import { filterOf, type Selection } from './selection.js';

export type { TailFailure };

/** Who follows the log, which entries they want, and after which position. */
export interface LogReader extends Selection {
  after: number;
  signal: AbortSignal;
  /**
   * Whether the reader serves a client of the API, of which there may be thousands, at any speed. A client wakes only
   * for its own entries, and reads older entries in shared pages. Any other reader, such as a view, gets a batch at
   * least once a second, which may be empty, and reads older entries through a consumer of its own.
   */
  isClient?: boolean;
  /**
   * With this callback, the reader waits for the log to come back, unless the callback throws. Without it, `followLog`
   * throws at the first failure.
   */
  onFailure?(failure: TailFailure): void;
}

/**
 * Batches of the selected entries after a position, in order and with none left out, until the signal aborts.
 * All readers of a store share one consumer while they keep up, and a slow reader holds up no other.
 * After `log-may-be-replaced`, only a reader that begins again is sure to read the present log.
 */
export async function* followLog(events: EventStore, reader: LogReader): AsyncGenerator<Entry[]> {
  // The reader leaves the shared tail when its own signal aborts, and also when it stops iterating.
  const membership = new AbortController();
  const leaveTail = (): void => membership.abort();
  reader.signal.addEventListener('abort', leaveTail);
  try {
    const tail = reader.signal.aborted ? undefined : await joinTail(events, membership.signal);
    if (tail) yield* readTail(events, tail, reader);
  } finally {
    reader.signal.removeEventListener('abort', leaveTail);
    leaveTail();
  }
}

async function* readTail(events: EventStore, tail: LogTail, reader: LogReader): AsyncGenerator<Entry[]> {
  const { signal, isClient } = reader;
  const { recent, backlog } = tail;
  const wakesFor: Selection = isClient ? reader : {};
  const maxPageBytes = isClient ? CLIENT_PAGE_BYTES : FOLLOW_DEFAULTS.maxBytes;
  // A stalled view follows again to learn whether the entry that it stalled at has been removed. Memory would still
  // have that entry, so a view takes from memory only the entries that arrive after it has joined.
  const trustsMemoryAfter = isClient ? 0 : recent.through;
  let knownFailure = tail.lastFailure;
  let position = reader.after;

  while (!signal.aborted) {
    if (position >= recent.through) {
      const quietThrough = await tail.wait(wakesFor, signal);
      position = Math.max(position, quietThrough);
    }
    if (signal.aborted) return;

    if (tail.lastFailure && tail.lastFailure !== knownFailure) {
      knownFailure = tail.lastFailure;
      if (!reader.onFailure) throw knownFailure.error;
      reader.onFailure(knownFailure);
    }

    const backlogEnd = Math.max(recent.after, trustsMemoryAfter);
    const isInBacklog = position < backlogEnd;
    if (isInBacklog && !isClient) {
      yield* events.readRange(position, backlogEnd, filterOf(reader), { signal, maxWaitMs: MAX_WAIT_MS });
      position = backlogEnd;
      continue;
    }

    const page = isInBacklog
      ? await backlog.read(reader, position, backlogEnd)
      : recent.page(reader, position, maxPageBytes);
    position = Math.max(position, page.through);
    if (page.entries.length > 0 || !isClient) yield page.entries;
  }
}
