import { EventEmitter, once } from 'node:events';
import { WakelineError } from '@wakeline/domain';
import { logReplaced, type EventStore } from '@wakeline/log';

const QUERY_TIMEOUT_MS = 5000;

/** How far a view has come in this replica, and what keeps it from answering. Queries wait here. */
export class Progress {
  position = 0;
  /** The event that the view can go no further than, and why. */
  stall: string | undefined;
  /** What went wrong when the view last tried to go on, unless it has moved since. */
  failure: string | undefined;
  /** Whether queries use an earlier release's tables, which may lack what the queries need. */
  isOutdated = false;
  /** What Postgres last said of a damaged file of the view's tables. */
  damage: string | undefined;
  /** No query is answered from before this position. It is infinite until the checkpoint has been checked against the log. */
  private floor = Infinity;
  private hasConnected = false;
  private readonly changes = new EventEmitter<{ moved: []; 'query-waits': [] }>().setMaxListeners(0);

  constructor(
    private readonly viewName: string,
    private readonly events: EventStore,
    /** Whether the database has stopped answering. With a quiet log, no commit would show that. */
    private readonly isDatabaseSilent: () => boolean,
  ) {}

  /** Why the view is not ready to answer, or nothing if it is ready. */
  get unready(): string | undefined {
    if (this.stall) return `it is stalled: ${this.stall}`;
    if (this.damage) return `its tables are damaged, and are being rebuilt: ${this.damage}`;
    if (this.failure) return this.failure;
    if (this.isOutdated) return 'its tables are of an earlier release, and are being rebuilt';
    if (!this.isChecked) return this.hasConnected ? 'it is checking the log' : 'it is connecting to the database';
    if (this.isDatabaseSilent()) return 'the database does not answer';
    return this.position < this.floor ? `it has reached position ${this.position} of ${this.floor}` : undefined;
  }

  /** Whether the checkpoint is known to belong to the present log. */
  get isChecked(): boolean {
    return this.floor !== Infinity;
  }

  get hasWaitingQuery(): boolean {
    return this.changes.listenerCount('moved') > 0;
  }

  /** The checkpoint belongs to the log, so queries may be answered once the view has reached `floor`. */
  markChecked(floor: number): void {
    this.floor = floor;
    this.hasConnected = true;
  }

  markUnchecked(): void {
    this.floor = Infinity;
  }

  /** Lets the waiting queries look at the progress again. */
  notify(): void {
    this.changes.emit('moved');
  }

  /** Resolves once the view may answer a query for `minPosition`. It throws if the view stalls first, or takes too long. */
  async reach(minPosition: number): Promise<void> {
    if (this.hasReached(minPosition)) return;
    const waiting = new AbortController();
    const { signal } = waiting;
    const timer = setTimeout(() => waiting.abort(), QUERY_TIMEOUT_MS);
    try {
      // The commit that the query waits for begins at once, and runs while the log's end is read.
      const firstMove = this.nextMove(signal);
      if (minPosition > (await this.events.end())) throw logReplaced('minPosition');
      if (!this.hasReached(minPosition) && !this.stall) await firstMove;
      while (!this.hasReached(minPosition)) {
        if (this.stall || signal.aborted) throw this.behind(minPosition);
        await this.nextMove(signal);
      }
    } finally {
      clearTimeout(timer);
      // Without a reason, each abort would make an exception with a stack.
      waiting.abort('over');
    }
  }

  /** Resolves after a time, or sooner if a query begins to wait or the signal aborts. */
  sleepUnlessQueried(ms: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.changes.off('query-waits', wake);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const timer = setTimeout(wake, ms);
      this.changes.on('query-waits', wake);
      signal.addEventListener('abort', wake);
    });
  }

  private hasReached(minPosition: number): boolean {
    return this.position >= Math.max(minPosition, this.stall ? 0 : this.floor);
  }

  private nextMove(signal: AbortSignal): Promise<unknown> {
    this.changes.emit('query-waits');
    return once(this.changes, 'moved', { signal }).catch(() => undefined);
  }

  private behind(minPosition: number): WakelineError {
    const why = this.unready ?? `it has reached position ${this.position} of ${minPosition}`;
    const code = this.unready ? 'unavailable' : 'timeout';
    const reason = this.stall ? 'projection_stalled' : 'projection_behind';
    return new WakelineError(code, `The ${this.viewName} view is behind: ${why}`, { reason });
  }
}
