import { entityOf, isTombstoned, type Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';
import { retryUntilAborted } from '../retry.js';
import { BacklogPages } from './backlog-pages.js';
import { RecentEntries } from './recent-entries.js';
import { filterOf, type Selection } from './selection.js';

/**
 * How long one pull waits for entries. It is short, so that a dead consumer or connection is noticed within seconds.
 */
export const MAX_WAIT_MS = 1000;
const RETRY_MS = 250;
const WHOLE_LOG = filterOf({});

export interface TailFailure {
  error: unknown;
  /** It is 1 for the first failure after a success. */
  countInARow: number;
}

/** Wakes a waiting reader, with a position up to which the reader's selection has no new entry. */
type Waiter = (position: number) => void;

/**
 * The live end of the log, which one consumer reads for all the readers in a process. It keeps the latest entries in
 * memory, and wakes the readers that wait for them. Readers use it through `followLog`.
 */
export class LogTail {
  readonly recent: RecentEntries;
  readonly backlog: BacklogPages;
  /** The last failure to follow the log. It stays after a success, so that a reader can tell a new failure from it. */
  lastFailure: TailFailure | undefined;
  private failuresInARow = 0;
  private readerCount = 0;
  /** The waiting readers, by the filter of their selection. */
  private readonly waiters = new Map<string, Set<Waiter>>();
  private readonly closing = new AbortController();

  /** `end` is the log's last position. */
  constructor(
    private readonly events: EventStore,
    end: number,
  ) {
    this.recent = new RecentEntries(end);
    this.backlog = new BacklogPages(events, this.closing.signal);
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Counts a reader until its signal aborts. The first reader starts the consumer, and the last closes the tail. */
  join(signal: AbortSignal): void {
    this.readerCount++;
    if (this.readerCount === 1) void this.run();
    signal.addEventListener('abort', () => {
      this.readerCount--;
      if (this.readerCount === 0) this.closing.abort();
    });
  }

  /**
   * Waits for a selected entry, a failure or the abort. A wait for the whole log also ends with an empty batch. It
   * returns a position up to which the selection has nothing new, so that an idle reader never falls behind.
   */
  wait(selection: Selection, signal: AbortSignal): Promise<number> {
    const filter = filterOf(selection);
    const waiters = this.waiters.get(filter) ?? new Set();
    this.waiters.set(filter, waiters);
    return new Promise((resolve) => {
      const onAbort = (): void => waiter(this.recent.through);
      const waiter: Waiter = (position) => {
        waiters.delete(waiter);
        if (waiters.size === 0) this.waiters.delete(filter);
        signal.removeEventListener('abort', onAbort);
        resolve(position);
      };
      waiters.add(waiter);
      signal.addEventListener('abort', onAbort);
    });
  }

  private run(): Promise<void> {
    const { signal } = this.closing;
    const follow = async (): Promise<void> => {
      const batches = this.events.follow(WHOLE_LOG, this.recent.through, signal, { maxWaitMs: MAX_WAIT_MS });
      for await (const entries of batches) this.onBatch(entries);
    };
    return retryUntilAborted(follow, { signal, delayMs: RETRY_MS, onError: (error) => this.onFailure(error) });
  }

  private onBatch(entries: Entry[]): void {
    this.failuresInARow = 0;
    const endBeforeBatch = this.recent.through;
    this.recent.add(entries);

    const matchedFilters = new Set([WHOLE_LOG]);
    const deletedSubjects = new Set<string>();
    for (const entry of entries) {
      matchedFilters.add(entry.subject);
      matchedFilters.add(filterOf({ kind: entityOf(entry.subject)?.kind }));
      if (isTombstoned(entry)) deletedSubjects.add(entry.subject);
    }
    if (deletedSubjects.size > 0) {
      // A reader that comes after an erasure must not get the erased events from memory.
      this.recent.dropErasable(deletedSubjects);
      this.backlog.clear();
    }
    this.wake(matchedFilters, endBeforeBatch);
  }

  private onFailure(error: unknown): void {
    this.failuresInARow++;
    this.lastFailure = { error, countInARow: this.failuresInARow };
    this.wake(this.waiters.keys(), this.recent.through);
  }

  private wake(filters: Iterable<string>, position: number): void {
    for (const filter of filters) {
      for (const waiter of this.waiters.get(filter) ?? []) waiter(position);
    }
  }
}

/** Each store's current tail. A store has a key here from when it gets its `log-may-be-replaced` listener. */
const tails = new WeakMap<EventStore, LogTail | undefined>();

/**
 * Joins a store's tail until the signal aborts, and opens a tail if the store has none. It returns nothing if the
 * signal aborts first.
 */
export async function joinTail(events: EventStore, signal: AbortSignal): Promise<LogTail | undefined> {
  if (!tails.has(events)) {
    tails.set(events, undefined);
    // This listener comes first, since the other listeners make readers join again, and the old tail may be of another
    // log.
    events.prependListener('log-may-be-replaced', () => tails.set(events, undefined));
  }

  const end = activeTailOf(events)?.recent.through ?? (await events.end());
  if (signal.aborted) return undefined;

  // Another reader may have opened a tail while the log's end was being read.
  const tail = activeTailOf(events) ?? new LogTail(events, end);
  tails.set(events, tail);
  tail.join(signal);
  return tail;
}

function activeTailOf(events: EventStore): LogTail | undefined {
  const tail = tails.get(events);
  return tail?.isClosed ? undefined : tail;
}
