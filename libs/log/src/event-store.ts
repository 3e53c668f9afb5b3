import { EventEmitter } from 'node:events';
import { LOG_SUBJECT_PREFIX } from '@wakeline/domain';
import type { Entry } from './entry.js';

/**
 * The position of an append's first event. `conflict` means that nothing was stored, because the subject has a newer
 * entry. `unclear` means that only a read can tell whether the events were stored, and that they may yet be.
 */
export type AppendResult = number | 'conflict' | 'unclear';

/** NATS allows no more messages in one atomic batch. */
export const MAX_BATCH_MESSAGES = 1000;

export interface FollowOptions {
  /** How long the store waits for entries before it gives an empty batch. */
  maxWaitMs?: number;
  /** How much the store reads ahead. It must have room for the largest event. */
  maxBytes?: number;
}

export const FOLLOW_DEFAULTS = { maxWaitMs: 5000, maxBytes: 4 * 1024 * 1024, maxEntries: 1000 } as const;

/**
 * The log: entries in one order, each on the subject of its entity. Positions begin at 1, and are never used twice.
 * A filter is a subject in which `*` stands for any one token, and a final `>` for all the remaining tokens.
 *
 * Every read reflects each append that was acknowledged before the read began. A call that can't reach the log throws
 * `unavailable`. After the event `log-may-be-replaced`, whatever was read earlier may be of another log.
 */
export abstract class EventStore extends EventEmitter<{ 'log-may-be-replaced': [] }> {
  constructor() {
    super();
    // Each cache and each view listens, so a large number of listeners is no sign of a leak.
    this.setMaxListeners(0);
  }

  /**
   * Stores one or more events at consecutive positions, all or none, if the subject's last entry is still at
   * `expected`. For a new entity, `expected` is 0. It throws `store_full` if there is no room. The events that filled
   * the store may have been stored even so, and only a read can tell. A full JetStream store is the one case in which
   * only the first events may stay: see `jetstream/torn-append.ts`.
   */
  abstract append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<AppendResult>;

  abstract at(position: number): Promise<Entry | undefined>;

  /** The first entry after a position that matches the filter. */
  abstract after(position: number, filter?: string): Promise<Entry | undefined>;

  /** The last entry that matches the filter. */
  abstract last(filter?: string): Promise<Entry | undefined>;

  /**
   * The ids of all entities of a kind, in no order. They come in one answer, so use it only for kinds that have few.
   */
  abstract idsOf(kind: string): Promise<string[]>;

  /**
   * Batches of the entries after a position, in order and with none left out, as fast as the reader takes them. An
   * empty batch means that nothing came for a while. It ends when the signal aborts. If it throws, follow again. Each
   * call has a consumer of its own, so a reader that stays at the log's end uses `followLog` instead.
   */
  abstract follow(
    filter: string,
    after: number,
    signal?: AbortSignal,
    options?: FollowOptions,
  ): AsyncGenerator<Entry[]>;

  /** Overwrites an entry in every copy of the log, and throws while a copy is down. An empty position is no error. */
  abstract erase(position: number, signal?: AbortSignal): Promise<void>;

  /**
   * Removes a foreign message. Unlike `erase`, it works while a copy is down, and that copy may then keep the bytes.
   */
  abstract remove(position: number): Promise<void>;

  /**
   * Removes a subject's entries before a position, all at once. This is hundreds of times faster than `erase`, but the
   * bytes stay on disk until the store rewrites the file that has them.
   */
  abstract purge(subject: string, before: number): Promise<void>;

  /** Every implementation of `append` begins with this check, because a wrong count is the caller's bug. */
  protected assertEventCount({ length }: readonly Uint8Array[]): void {
    if (length >= 1 && length <= MAX_BATCH_MESSAGES) return;
    throw new RangeError(`An append takes 1 to ${MAX_BATCH_MESSAGES} events, and was given ${length}`);
  }

  /** The position of the last entry, or 0. */
  async end(): Promise<number> {
    const last = await this.last();
    return last?.position ?? 0;
  }

  /**
   * The entries after a position, read one by one, which suits a short history.
   * The walk ends with the first entry that is at `until` or beyond it.
   */
  async *walk(filter: string, after: number, until = Infinity): AsyncGenerator<Entry> {
    let position = after;
    while (position < until) {
      const entry = await this.after(position, filter);
      if (!entry) return;
      yield entry;
      position = entry.position;
    }
  }

  /** The entries after one position and up to another, in batches, which suits a long history. */
  async *readRange(
    after: number,
    through: number,
    filter = `${LOG_SUBJECT_PREFIX}>`,
    options?: FollowOptions & { signal?: AbortSignal },
  ): AsyncGenerator<Entry[]> {
    if (after >= through) return;
    let position = after;
    for await (const entries of this.follow(filter, after, options?.signal, options)) {
      position = entries.at(-1)?.position ?? position;
      yield position > through ? entries.filter((entry) => entry.position <= through) : entries;
      if (position >= through) return;

      // The entry at `through` may have been erased since the caller saw it, and then it never comes.
      if (entries.length === 0 && !(await this.after(position, filter))) return;
    }
  }
}
