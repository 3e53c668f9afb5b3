import type { CloudEvent, HistoryItem } from 'wakeline/browser';
import { Store } from '../state/store.js';
import { isTemporary } from './errors.js';
import { readFresh, type Freshness } from './freshness.js';
import { subscribeToLog, type EntityRef } from './live-events.js';
import { sleep } from './sleep.js';

const PAUSE_BETWEEN_READS_MS = 200;
const RETRY_DELAY_MS = 2000;
const THROTTLE_MS = 3000;
/** Each model call has events of these kinds, so hundreds of them can come in a second. */
const BUSY_KINDS = ['call', 'account', 'transcript'];
const ERASURE_EVENT_TYPE = /\.(deleted|forgotten|erased)\.v\d+$/;

/** Neither field is set before the first read ends. Both are set after a temporary error, which keeps the last data. */
export interface QueryResult<T> {
  data?: T | undefined;
  error?: Error | undefined;
}

/** Says when a query reads again. */
export interface Watch {
  /** Events of these kinds of entity cause a read. `*` means every kind. With no kind, only erasures do. */
  kind?: string | string[];
  /** Narrows those events to one entity's. */
  id?: string | undefined;
  /** Narrows those events to the types that match. */
  eventTypes?: RegExp;
  /** Narrows those events to those that pass this test. */
  matches?: (event: CloudEvent, entity: EntityRef) => boolean;
  /** For a query with no kind: its result has events of any kind, so a transcript's erasure changes it too. */
  showsAnyEvent?: boolean;
  /** For a read that takes many requests: all its events are throttled, as those of model calls always are. */
  isCostly?: boolean;
  /** Also reads at this interval. It is only for data that is not in the log, such as an agent's health. */
  pollMs?: number;
}

/** Reads a query's data. It gets the data of its previous call, so that it can request only what is new. */
export type ReadFunction<T> = (freshness: Freshness, previous: T | undefined) => Promise<T>;

const reloadCounter = new Store(0);

/** Makes every live query read again. Call it after sending a command, so that the page shows the command's effect. */
export function reloadAllQueries(): void {
  reloadCounter.set(reloadCounter.value + 1);
}

/**
 * Keeps one query's result current, by reading again after each event that may have changed it.
 * It runs one read at a time, and at most five a second. Events of model calls cause at most one read in three
 * seconds. Components use it through `useLiveQuery`.
 */
export class LiveQuery<T> {
  private data: T | undefined;
  /** The next read must include the event at this position of the log. */
  private minPosition = 0;
  private needsRead = false;
  private isReading = false;
  private isStopped = false;
  private throttleTimer: number | undefined;
  /**
   * The previous data may have been erased, or be from a log that was replaced, so the next read must not build on it.
   */
  private mustDiscardData = false;

  constructor(
    private readonly watch: Watch,
    /** Whether the query reads a past moment. */
    private readonly isPast: boolean,
    private readonly read: ReadFunction<T>,
    private readonly onResult: (result: QueryResult<T>) => void,
  ) {}

  /** Returns a function that stops the query. */
  start(): () => void {
    const { pollMs } = this.watch;
    const pollTimer = pollMs && !this.isPast ? setInterval(() => this.poll(), pollMs) : undefined;
    const unsubscribeFromReloads = reloadCounter.subscribe(() => this.requestRead());
    // A new listener is reset at once, which causes the first read.
    const unsubscribeFromLog = subscribeToLog({
      onReset: (position) => this.handleReset(position),
      onEvent: (item, entity) => this.handleEvent(item, entity),
    });

    return () => {
      this.isStopped = true;
      clearInterval(pollTimer);
      clearTimeout(this.throttleTimer);
      unsubscribeFromReloads();
      unsubscribeFromLog();
    };
  }

  private poll(): void {
    if (!document.hidden) this.requestRead();
  }

  private handleReset(position: number): void {
    this.minPosition = position;
    this.mustDiscardData = true;
    this.requestRead();
  }

  private handleEvent({ event, position }: HistoryItem, entity: EntityRef): void {
    // Only an erasure changes the past, or the result of a query that watches no kind.
    const watchesOnlyErasures = this.isPast || !this.watch.kind;
    const isErasure = ERASURE_EVENT_TYPE.test(event.type);
    if (watchesOnlyErasures && !isErasure) return;
    if (!isWatched(this.watch, entity, event)) return;

    this.minPosition = position;
    if (isErasure) this.mustDiscardData = true;

    // Erased text must leave the screen at once. A call has no text, and a rule may erase hundreds in a second.
    const hasErasedText = isErasure && entity.kind !== 'call';
    const isThrottled = !hasErasedText && (this.watch.isCostly === true || BUSY_KINDS.includes(entity.kind));
    if (isThrottled) this.requestThrottledRead();
    else this.requestRead();
  }

  /** One read serves all the events that come before the timer fires. */
  private requestThrottledRead(): void {
    this.throttleTimer ??= window.setTimeout(() => {
      this.throttleTimer = undefined;
      this.requestRead();
    }, THROTTLE_MS);
  }

  private requestRead(): void {
    this.needsRead = true;
    if (!this.isReading) void this.readUntilCurrent();
  }

  private async readUntilCurrent(): Promise<void> {
    this.isReading = true;
    while (this.needsRead && !this.isStopped) {
      await this.readOnce();
      await sleep(PAUSE_BETWEEN_READS_MS);
    }
    this.isReading = false;
  }

  private async readOnce(): Promise<void> {
    if (this.mustDiscardData) this.data = undefined;
    this.mustDiscardData = false;
    this.needsRead = false;

    try {
      this.data = await readFresh(this.minPosition, (freshness) => this.read(freshness, this.data));
      this.publish({ data: this.data });
    } catch (error) {
      const willRetry = isTemporary(error);
      this.publish({ data: willRetry ? this.data : undefined, error: error as Error });
      if (!willRetry) return;
      this.needsRead = true;
      await sleep(RETRY_DELAY_MS);
    }
  }

  private publish(result: QueryResult<T>): void {
    if (!this.isStopped) this.onResult(result);
  }
}

function isWatched(watch: Watch, entity: EntityRef, event: CloudEvent): boolean {
  const { id, eventTypes, matches } = watch;
  if (!isKindWatched(watch, entity.kind)) return false;
  if (id !== undefined && id !== entity.id) return false;
  if (eventTypes && !eventTypes.test(event.type)) return false;
  return matches?.(event, entity) ?? true;
}

function isKindWatched({ kind, showsAnyEvent = false }: Watch, eventKind: string): boolean {
  if (kind === undefined) return showsAnyEvent || !BUSY_KINDS.includes(eventKind);
  return kind === '*' || [kind].flat().includes(eventKind);
}
