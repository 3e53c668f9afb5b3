import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS, LOG } from '@wakeline/domain';
import { Semaphore } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import { entityOf, isTombstoned, logSubject, type Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';

const RECENT_BYTES = 8 * 1024 * 1024;
const PAGE_BYTES = LIMITS.messageBytes;
const PAGES_AT_ONCE = 4;
const CACHED_PAGES = 64;
const CACHED_MS = 5000;
const RETRY_MS = 250;
/** Stands for the kind of a reader that takes every kind. */
const ANY_KIND = '*';

/** An entry as its readers want it. It is decoded once, however many they are. */
interface Decoded<Item> extends Omit<Entry, 'body'> {
  bytes: number;
  isTombstoned: boolean;
  item: Item | undefined;
}

/** The entries of a kind after some position, and up to `through`. */
interface Page<Item> {
  entries: Decoded<Item>[];
  through: number;
}

/**
 * The log for any number of live readers, through one consumer.
 *
 * Readers that keep up take their entries from the recent ones in memory. One that is behind reads a page at a time, and
 * only when it has passed the last page on. Few pages are read at once, and readers at the same place share them. So
 * neither many readers nor slow ones use up NATS's consumers, or flood this process's connection.
 */
export class LiveFeed<Item> {
  /** It has every entry after `recentAfter`, up to `position`. */
  private recent: Decoded<Item>[] = [];
  private recentBytes = 0;
  private recentAfter: number;
  private readers = 0;
  /** By kind, the readers that wait for its next entries. Each is told the position before those. */
  private readonly waiting = new Map<string, Set<(before: number) => void>>();
  private readonly pages = new LRUCache<string, Promise<Page<Item>>>({
    max: CACHED_PAGES,
    ttl: CACHED_MS,
    ttlAutopurge: true,
  });
  private readonly pageReads = new Semaphore(PAGES_AT_ONCE);
  private readonly closing = new AbortController();

  /** `position` is the log's end. The feed closes when its last reader leaves. */
  constructor(
    private readonly log: EventStore,
    private position: number,
    private readonly decode: (entry: Entry) => Item | undefined,
    /** It is told of the first failure to follow the log after each success. */
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.recentAfter = position;
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Joins the feed until the signal aborts, and gives the items after a position, of one kind or of all. */
  read(kind: string | undefined, after: number, signal: AbortSignal): AsyncGenerator<Item[]> {
    signal.throwIfAborted();
    if (this.readers++ === 0) void this.listen();
    signal.addEventListener('abort', () => {
      if (--this.readers === 0) this.closing.abort();
    });
    return this.items(kind ?? ANY_KIND, after, signal);
  }

  private async *items(kind: string, after: number, signal: AbortSignal): AsyncGenerator<Item[]> {
    for (let position = after; !signal.aborted;) {
      if (position >= this.position) position = Math.max(position, await this.arrival(kind, signal));
      const page = position < this.recentAfter ? await this.page(kind, position) : this.recentPage(kind, position);
      position = Math.max(position, page.through);
      const items = page.entries.flatMap(({ item }) => item ?? []);
      if (items.length > 0) yield items;
    }
  }

  /** Resolves with a position up to which the kind has nothing new. */
  private arrival(kind: string, signal: AbortSignal): Promise<number> {
    const waiters = this.waiting.get(kind) ?? new Set();
    this.waiting.set(kind, waiters);
    return new Promise((resolve) => {
      const onAbort = (): void => onArrival(this.position);
      const onArrival = (before: number): void => {
        waiters.delete(onArrival);
        signal.removeEventListener('abort', onAbort);
        resolve(before);
      };
      waiters.add(onArrival);
      signal.addEventListener('abort', onAbort);
    });
  }

  private recentPage(kind: string, after: number): Page<Item> {
    const prefix = kind === ANY_KIND ? LOG : logSubject(kind, '');
    const entries: Decoded<Item>[] = [];
    let bytes = 0;
    const first = this.recent.findLastIndex(({ position }) => position <= after) + 1;
    for (const entry of this.recent.slice(first)) {
      if (bytes >= PAGE_BYTES) return { entries, through: entry.position - 1 };
      if (!entry.subject.startsWith(prefix)) continue;
      entries.push(entry);
      bytes += entry.bytes;
    }
    return { entries, through: this.position };
  }

  private page(kind: string, after: number): Promise<Page<Item>> {
    const key = `${kind} ${after}`;
    let page = this.pages.get(key);
    if (!page) {
      page = this.pageReads.runExclusive(() => this.readPage(kind, after));
      this.pages.set(key, page);
      page.catch(() => this.pages.delete(key));
    }
    return page;
  }

  private async readPage(kind: string, after: number): Promise<Page<Item>> {
    this.closing.signal.throwIfAborted();
    const through = this.recentAfter;
    const filter = kind === ANY_KIND ? undefined : logSubject(kind, '*');
    // A reading that went on past the kind's last entry would wait for one more.
    const last = Math.min(through, (await this.log.last(filter))?.position ?? 0);
    const entries: Decoded<Item>[] = [];
    let bytes = 0;
    for await (const batch of this.log.readRange(after, last, filter, { maxBytes: 2 * PAGE_BYTES })) {
      for (const entry of batch) {
        if (bytes >= PAGE_BYTES) return { entries, through: entry.position - 1 };
        entries.push(this.decoded(entry));
        bytes += entry.body.length;
      }
    }
    return { entries, through };
  }

  private async listen(): Promise<void> {
    const { signal } = this.closing;
    let isFailing = false;
    while (!signal.aborted) {
      try {
        for await (const entries of this.log.follow(`${LOG}>`, this.position, signal)) {
          isFailing = false;
          this.take(entries);
        }
      } catch (error) {
        if (!isFailing && !signal.aborted) this.onFailure(error);
        isFailing = true;
        // The readers wait through an outage. Their owner ends them if the log may have been replaced meanwhile.
        await sleep(RETRY_MS);
      }
    }
  }

  private take(entries: Entry[]): void {
    const before = this.position;
    const kinds = new Set<string>();
    for (const entry of entries) {
      const decoded = this.decoded(entry);
      if (decoded.isTombstoned) this.forget(entry.subject);
      this.recent.push(decoded);
      this.recentBytes += entry.body.length;
      this.position = entry.position;
      kinds.add(ANY_KIND).add(entityOf(entry.subject)?.kind ?? ANY_KIND);
    }
    this.trim();
    for (const kind of kinds) for (const wake of this.waiting.get(kind) ?? []) wake(before);
  }

  /** A reader that comes later must not be given what is behind a tombstone. */
  private forget(subject: string): void {
    this.pages.clear();
    for (const entry of this.recent) if (entry.subject === subject && !entry.isTombstoned) entry.item = undefined;
  }

  private trim(): void {
    let dropped = 0;
    for (const { position, bytes } of this.recent) {
      if (this.recentBytes <= RECENT_BYTES) break;
      this.recentBytes -= bytes;
      this.recentAfter = position;
      dropped++;
    }
    this.recent.splice(0, dropped);
  }

  private decoded(entry: Entry): Decoded<Item> {
    const { position, subject, body } = entry;
    return { position, subject, bytes: body.length, isTombstoned: isTombstoned(entry), item: this.decode(entry) };
  }
}
