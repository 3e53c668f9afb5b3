import { LIMITS } from '@wakeline/domain';
import { Semaphore } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import type { Entry } from '../entry.js';
import type { EventStore } from '../event-store.js';
import { filterOf, type Page, type Selection } from './selection.js';

/** A page for a client of the API ends once it has this many bytes. */
export const CLIENT_PAGE_BYTES = LIMITS.messageBytes;
const MAX_CONCURRENT_READS = 4;
const MAX_CACHED_PAGES = 64;
const CACHE_TTL_MS = 5000;

/**
 * Reads entries that are too old to be in memory, a page at a time, for the API's clients that follow the log. Few
 * pages are read at once, and clients at the same position share a page. So neither many clients nor slow clients use
 * up NATS's consumers, or flood this process's connection.
 */
export class BacklogPages {
  private readonly reads = new Semaphore(MAX_CONCURRENT_READS);
  private readonly cache = new LRUCache<string, Promise<Page>>({
    max: MAX_CACHED_PAGES,
    ttl: CACHE_TTL_MS,
    ttlAutopurge: true,
  });

  constructor(
    private readonly events: EventStore,
    /** Once this signal aborts, the reads that are still queued fail. */
    private readonly signal: AbortSignal,
  ) {}

  /** The next page after a position. `through` is a position that the log has reached. */
  read(selection: Selection, after: number, through: number): Promise<Page> {
    const key = `${filterOf(selection)} ${after}`;
    let page = this.cache.get(key);
    if (!page) {
      page = this.readPage(selection, after, through);
      this.cache.set(key, page);
      page.catch(() => this.cache.delete(key));
    }
    return page;
  }

  clear(): void {
    this.cache.clear();
  }

  private readPage(selection: Selection, after: number, through: number): Promise<Page> {
    const isOneEntity = selection.kind !== undefined && selection.id !== undefined;
    if (isOneEntity) return this.readEntityPage(filterOf(selection), after, through);
    return this.reads.runExclusive(() => this.readPageWithConsumer(selection, after, through));
  }

  /** Reads one entry, with no consumer, so that all agents of a large fleet can resume their streams at once. */
  private async readEntityPage(subject: string, after: number, through: number): Promise<Page> {
    const entry = await this.events.after(after, subject);
    return entry ? { entries: [entry], through: entry.position } : { entries: [], through };
  }

  private async readPageWithConsumer(selection: Selection, after: number, through: number): Promise<Page> {
    this.signal.throwIfAborted();
    const filter = selection.kind === undefined ? undefined : filterOf(selection);
    // The read stops at the last selected entry, because beyond that entry it would wait for a new one.
    const last = await this.events.last(filter);
    const end = Math.min(through, last?.position ?? 0);

    const entries: Entry[] = [];
    let bytes = 0;
    for await (const batch of this.events.readRange(after, end, filter, { maxBytes: 2 * CLIENT_PAGE_BYTES })) {
      for (const entry of batch) {
        if (bytes >= CLIENT_PAGE_BYTES) return { entries, through: entry.position - 1 };
        entries.push(entry);
        bytes += entry.body.length;
      }
    }
    return { entries, through };
  }
}
