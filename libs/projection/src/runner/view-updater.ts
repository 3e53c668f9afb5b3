import { setTimeout as sleep } from 'node:timers/promises';
import { isNewerVersion, type Checkpoint } from '../schema/checkpoint.js';
import { createCommitDelay } from './feed/commit-delay.js';
import { feedLog } from './feed/feed-log.js';
import type { Rebuilder } from './rebuilder.js';
import { recordSpans } from './spans.js';
import type { ViewDependencies } from './view-dependencies.js';
import { watchCheckpoint } from './watch-checkpoint.js';

/** If a newer release's tables have been behind the log and unchanged for this long, that release was rolled back. */
const ABANDONED_AFTER_MS = 15_000;
/** The longest pause after a commit, for a projection whose commits are costly. */
const MAX_PAUSE_MS = 60;

/** The work of the replica that holds a view's lease: it applies the log to the live tables. */
export class ViewUpdater<Tables> {
  /** Where another release's tables were last seen, and when those tables were last caught up or moving. */
  private readonly otherRelease = { position: -1, lastActiveMs: performance.now() };

  constructor(
    private readonly view: ViewDependencies<Tables>,
    private readonly rebuilder: Rebuilder<Tables>,
  ) {}

  /** It ends when the signal aborts or the view stalls, and after a short while if the tables are another release's. */
  async run(signal: AbortSignal): Promise<void> {
    const { projection, live, progress, log } = this.view;
    const checkpoint = await live.open(log);
    if (checkpoint.setAsideIn) {
      const error = `the tables are kept in the schema ${checkpoint.setAsideIn}; \`wakeline doctor\` says more`;
      this.logError('the view had events that the log lacks, and is filled again', error);
    }

    const hasSetAside = await live.setAside.dropUnneeded(log);
    const backlogEnd = await log.end();
    if (signal.aborted) return;

    progress.isOutdated = isNewerVersion(projection.version, checkpoint.version);
    if (checkpoint.version === projection.version) await this.applyLog(checkpoint, backlogEnd, hasSetAside, signal);
    else await this.serveOtherRelease(checkpoint, backlogEnd, signal);
  }

  /**
   * `backlogEnd` is where the log ended when the checkpoint `start` was read. `hasSetAside` says whether earlier tables
   * are still kept, because they have events that the log has lost.
   */
  private async applyLog(
    start: Checkpoint,
    backlogEnd: number,
    hasSetAside: boolean,
    signal: AbortSignal,
  ): Promise<void> {
    const { projection, live, progress, log, maxTransactionMs } = this.view;
    const reportProgress = this.createProgressReporter(start, backlogEnd);

    // An earlier stall stays on show until the view gets past it, so that a retry does not hide it for a moment.
    const mayStillStall = start.position === progress.position && start.position < backlogEnd;
    await reportProgress(start.position, mayStillStall ? progress.stall : undefined);
    if (signal.aborted) return;
    progress.markChecked(backlogEnd);
    progress.wakeQueries();

    const delay = createCommitDelay(progress, backlogEnd, signal);
    const commits = feedLog(live, log, { after: start.position, backlogEnd, maxTransactionMs, signal, delay });
    for await (const { position, stall, quarantineDetails, tracedEvents, startMs } of commits) {
      const hasMoved = position !== progress.position;
      await reportProgress(position, stall);
      if (hasSetAside && hasMoved) hasSetAside = await live.setAside.dropUnneeded(log);

      // A view that is filled afresh, and so has no indexes yet, must not add spans to traces that ended long ago.
      const currentEvents = tracedEvents.filter((event) => start.indexed || event.position > backlogEnd);
      recordSpans(projection.name, currentEvents, startMs);
      for (const detail of quarantineDetails) this.logError('quarantined an entity', detail);

      if (projection.hasCostlyCommits && position >= backlogEnd) {
        const commitMs = Date.now() - startMs;
        await sleep(Math.min(2 * commitMs, MAX_PAUSE_MS));
      }
    }
  }

  /**
   * Returns the function that tells the waiting queries how far the view has come.
   * When the backlog is over, that function first creates the indexes that the queries need.
   */
  private createProgressReporter(
    start: Checkpoint,
    backlogEnd: number,
  ): (position: number, stall: string | undefined) => Promise<void> {
    const { live, progress } = this.view;
    let isIndexed = start.indexed;
    return async (position, stall) => {
      const isBacklogOver = stall !== undefined || position >= backlogEnd;
      if (isBacklogOver && !isIndexed) {
        await live.createIndexes();
        isIndexed = true;
      }

      if (stall && stall !== progress.stall) this.logError('stalled', stall);
      if (isBacklogOver || position > start.position) progress.failure = undefined;
      progress.position = position;
      progress.stall = stall;
      progress.wakeQueries();
    };
  }

  /** Queries use another release's tables as they are, until a rebuild has filled this release's tables beside them. */
  private async serveOtherRelease(checkpoint: Checkpoint, logEnd: number, signal: AbortSignal): Promise<void> {
    const { projection, progress } = this.view;
    const { version, position } = checkpoint;
    const isActive = position >= logEnd || position !== this.otherRelease.position;
    if (isActive) this.otherRelease.lastActiveMs = performance.now();
    this.otherRelease.position = position;

    progress.position = position;
    progress.stall = undefined;
    progress.failure = undefined;
    // These tables may never reach the log's end, so queries do not wait for that.
    progress.markChecked(0);
    progress.wakeQueries();

    // In a rolling deploy both releases run, and the older release must not undo the newer release's work.
    const isAbandoned = performance.now() - this.otherRelease.lastActiveMs > ABANDONED_AFTER_MS;
    if (isAbandoned || isNewerVersion(projection.version, version)) {
      await this.rebuilder.begin({ mayReplaceNewer: isAbandoned });
    }
    await watchCheckpoint(this.view, signal);
  }

  private logError(message: string, error: string): void {
    this.view.logger.error({ projection: this.view.projection.name, error }, message);
  }
}
