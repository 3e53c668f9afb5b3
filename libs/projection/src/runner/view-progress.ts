import { EventEmitter, once } from 'node:events';
import { WakelineError } from '@wakeline/domain';
import { logReplaced, type EventStore } from '@wakeline/log';

const QUERY_TIMEOUT_MS = 5000;

/**
 * What this replica knows of a view: how far it has applied the log, and what keeps it from answering. Queries wait
 * here for the position that they need. The code that updates or watches the view sets the fields, and then calls
 * `wakeQueries`.
 */
export class ViewProgress {
  position = 0;
  /** Which event the view can't get past, and why. */
  stall: string | undefined;
  /** What went wrong when the view last tried to continue, unless it has moved since. */
  failure: string | undefined;
  /** Whether queries use an earlier release's tables, which may lack what the queries need. */
  isOutdated = false;
  /** Postgres's error about damaged or missing tables, until a rebuild has replaced them. */
  damage: string | undefined;
  /**
   * No query is answered from before this position. It is infinite until the checkpoint has been checked against the
   * log.
   */
  private readyPosition = Infinity;
  private hasConnected = false;
  private readonly emitter = new EventEmitter<{ changed: []; 'query-waits': [] }>().setMaxListeners(0);

  constructor(
    private readonly viewName: string,
    private readonly events: EventStore,
    /** Whether the database has stopped answering. With a quiet log, no commit would show that. */
    private readonly isDatabaseSilent: () => boolean,
  ) {}

  /** Why the view is not ready to answer, or nothing if it is ready. */
  get unreadyReason(): string | undefined {
    if (this.stall) return `it is stalled: ${this.stall}`;
    if (this.damage) return `its tables are damaged, and are being rebuilt: ${this.damage}`;
    if (this.failure) return this.failure;
    if (this.isOutdated) return 'its tables are of an earlier release, and are being rebuilt';
    if (!this.isChecked) return this.hasConnected ? 'it is checking the log' : 'it is connecting to the database';
    if (this.isDatabaseSilent()) return 'the database does not answer';
    if (this.position < this.readyPosition) return `it has reached position ${this.position} of ${this.readyPosition}`;
    return undefined;
  }

  /** Whether the checkpoint is known to belong to the present log. */
  get isChecked(): boolean {
    return this.readyPosition !== Infinity;
  }

  get hasWaitingQuery(): boolean {
    return this.emitter.listenerCount('changed') > 0;
  }

  /** The checkpoint belongs to the log, so queries may be answered once the view has reached `readyPosition`. */
  markChecked(readyPosition: number): void {
    this.readyPosition = readyPosition;
    this.hasConnected = true;
  }

  markUnchecked(): void {
    this.readyPosition = Infinity;
  }

  /** Lets the waiting queries look at the progress again. */
  wakeQueries(): void {
    this.emitter.emit('changed');
  }

  /**
   * Resolves once the view may answer a query for `minPosition`. It throws if the view stalls first, or takes too long.
   */
  async waitForPosition(minPosition: number): Promise<void> {
    if (this.hasReached(minPosition)) return;

    const waiting = new AbortController();
    const { signal } = waiting;
    const timer = setTimeout(() => waiting.abort(), QUERY_TIMEOUT_MS);
    try {
      // Waiting first makes a delayed commit begin at once, so that it runs while the log's end is read.
      const firstChange = this.waitForChange(signal);
      if (minPosition > (await this.events.end())) throw logReplaced('minPosition');
      if (!this.hasReached(minPosition) && !this.stall) await firstChange;

      while (!this.hasReached(minPosition)) {
        if (this.stall || signal.aborted) throw this.behindError(minPosition);
        await this.waitForChange(signal);
      }
    } finally {
      clearTimeout(timer);
      // Without a reason, each abort would create an exception with a stack, which is slow.
      waiting.abort('over');
    }
  }

  /** Resolves after a time, or sooner if a query begins to wait or the signal aborts. */
  sleepUnlessQueried(durationMs: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.emitter.off('query-waits', wake);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const timer = setTimeout(wake, durationMs);
      this.emitter.on('query-waits', wake);
      signal.addEventListener('abort', wake);
    });
  }

  private hasReached(minPosition: number): boolean {
    // A stalled view may never reach `readyPosition`, so it answers from what it has.
    const readyPosition = this.stall ? 0 : this.readyPosition;
    return this.position >= Math.max(minPosition, readyPosition);
  }

  private waitForChange(signal: AbortSignal): Promise<unknown> {
    this.emitter.emit('query-waits');
    return once(this.emitter, 'changed', { signal }).catch(() => undefined);
  }

  private behindError(minPosition: number): WakelineError {
    const detail = this.unreadyReason ?? `it has reached position ${this.position} of ${minPosition}`;
    const code = this.unreadyReason ? 'unavailable' : 'timeout';
    const reason = this.stall ? 'projection_stalled' : 'projection_behind';
    return new WakelineError(code, `The ${this.viewName} view is behind: ${detail}`, { reason });
  }
}
