import { LIMITS } from '@wakeline/domain';
import { entityOf, type Entry } from '../entry.js';
import { appendRefusedError } from '../errors.js';
import { EventStore, FOLLOW_DEFAULTS, type AppendResult, type FollowOptions } from '../event-store.js';
import { hasWildcard, matchesFilter } from '../subject-filter.js';

/** The log in memory, for tests and the simulator. Each call takes effect at once, before its promise settles. */
export class MemoryEventStore extends EventStore {
  /** The entry at position `n` is at index `n - 1`. An erased entry leaves a hole. */
  private readonly entries: (Entry | undefined)[] = [];
  /** Each subject's entries, in order. A subject with no entries has no key. */
  private readonly bySubject = new Map<string, Entry[]>();
  private readonly waitingFollowers = new Set<{ filter: string; wake(): void }>();

  async append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<AppendResult> {
    this.assertEventCount(bodies);
    if (bodies.some(({ length }) => length > LIMITS.messageBytes)) throw appendRefusedError('the message is too large');

    const history = this.bySubject.get(subject) ?? [];
    const lastPosition = history.at(-1)?.position ?? 0;
    if (lastPosition !== expected) return 'conflict';

    const firstPosition = this.entries.length + 1;
    for (const body of bodies) {
      const entry = { position: this.entries.length + 1, subject, body: Buffer.from(body) };
      this.entries.push(entry);
      history.push(entry);
    }
    this.bySubject.set(subject, history);

    for (const follower of this.waitingFollowers) {
      if (matchesFilter(follower.filter, subject)) follower.wake();
    }
    return firstPosition;
  }

  async at(position: number): Promise<Entry | undefined> {
    return this.entries[position - 1];
  }

  async after(position: number, filter = '>'): Promise<Entry | undefined> {
    return this.findAfter(position, filter);
  }

  async last(filter = '>'): Promise<Entry | undefined> {
    if (!hasWildcard(filter)) return this.bySubject.get(filter)?.at(-1);
    return this.entries.findLast((entry) => entry && matchesFilter(filter, entry.subject));
  }

  async idsOf(kind: string): Promise<string[]> {
    const entities = [...this.bySubject.keys()].map(entityOf);
    return entities.flatMap((entity) => (entity?.kind === kind ? entity.id : []));
  }

  async *follow(filter: string, after: number, signal?: AbortSignal, options?: FollowOptions): AsyncGenerator<Entry[]> {
    const { maxWaitMs = FOLLOW_DEFAULTS.maxWaitMs, maxBytes = FOLLOW_DEFAULTS.maxBytes } = options ?? {};
    let position = after;
    while (!signal?.aborted) {
      if (!this.findAfter(position, filter)) await this.waitForAppend(filter, maxWaitMs, signal);
      if (signal?.aborted) return;
      const batch = this.batchAfter(position, filter, maxBytes);
      // After an empty batch, no entry up to the log's end matches, so the next search starts at that end.
      position = batch.at(-1)?.position ?? Math.max(position, this.entries.length);
      yield batch;
    }
  }

  erase(position: number): Promise<void> {
    return this.remove(position);
  }

  async remove(position: number): Promise<void> {
    const entry = this.entries[position - 1];
    if (!entry) return;
    this.entries[position - 1] = undefined;
    const history = this.bySubject.get(entry.subject) ?? [];
    history.splice(indexAfter(history, position - 1), 1);
    if (history.length === 0) this.bySubject.delete(entry.subject);
  }

  async purge(subject: string, before: number): Promise<void> {
    const earlier = this.bySubject.get(subject)?.filter(({ position }) => position < before) ?? [];
    await Promise.all(earlier.map(({ position }) => this.remove(position)));
  }

  private findAfter(position: number, filter: string): Entry | undefined {
    if (!hasWildcard(filter)) {
      const history = this.bySubject.get(filter) ?? [];
      return history[indexAfter(history, position)];
    }
    for (let index = position; index < this.entries.length; index++) {
      const entry = this.entries[index];
      if (entry && matchesFilter(filter, entry.subject)) return entry;
    }
    return undefined;
  }

  private batchAfter(position: number, filter: string, maxBytes: number): Entry[] {
    const batch: Entry[] = [];
    let bytes = 0;
    let entry = this.findAfter(position, filter);
    while (entry && batch.length < FOLLOW_DEFAULTS.maxEntries) {
      bytes += entry.body.length;
      if (batch.length > 0 && bytes > maxBytes) break;
      batch.push(entry);
      entry = this.findAfter(entry.position, filter);
    }
    return batch;
  }

  /** Resolves when a matching entry is appended, the time is up, or the signal aborts. */
  private waitForAppend(filter: string, maxWaitMs: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        this.waitingFollowers.delete(follower);
        resolve();
      };
      const follower = { filter, wake };
      const timer = setTimeout(wake, maxWaitMs);
      signal?.addEventListener('abort', wake);
      this.waitingFollowers.add(follower);
    });
  }
}

/** The index of the first entry after a position, found by binary search. */
function indexAfter(entries: readonly Entry[], position: number): number {
  let low = 0;
  let high = entries.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((entries[middle]?.position ?? Infinity) > position) high = middle;
    else low = middle + 1;
  }
  return low;
}
