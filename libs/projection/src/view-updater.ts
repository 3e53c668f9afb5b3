import { setTimeout as sleep } from 'node:timers/promises';
import { commitDelay } from './commit-delay.js';
import type { Checkpoint } from './committer.js';
import { fill } from './fill.js';
import type { Rebuild } from './rebuild.js';
import { recordSpans } from './spans.js';
import { isNewer, type ViewParts } from './view-parts.js';
import { watchCheckpoint } from './watch-checkpoint.js';

/** Tables of a newer release that nobody has kept level for this long were left by a rollback. */
const ABANDONED_MS = 15_000;
const MAX_PAUSE_MS = 60;

/** The work of the replica that holds a view's lease: it applies the log to the live tables. */
export class ViewUpdater<Tables> {
  /** Where another release's tables were last seen, and when those tables were last level or moving. */
  private readonly otherRelease = { position: -1, aliveMs: performance.now() };

  constructor(
    private readonly parts: ViewParts<Tables>,
    private readonly rebuild: Rebuild<Tables>,
  ) {}

  /** It ends when the signal aborts or the view stalls, and after a short while if the tables are another release's. */
  async run(signal: AbortSignal): Promise<void> {
    const { projection, live, progress, log } = this.parts;
    const checkpoint = await live.open(log);
    if (checkpoint.keptIn) {
      const error = `the tables are kept in the schema ${checkpoint.keptIn}; \`wakeline doctor\` says more`;
      this.logError('the view had events that the log lacks, and is filled again', error);
    }
    const hasSetAside = await live.setAside.tidy(log);
    const end = await log.end();
    if (signal.aborted) return;
    progress.isOutdated = isNewer(projection.version, checkpoint.version);
    if (checkpoint.version === projection.version) await this.applyLog(checkpoint, end, hasSetAside, signal);
    else await this.serveOtherRelease(checkpoint, end, signal);
  }

  /** `end` is where the log ended when the checkpoint was read. */
  private async applyLog(start: Checkpoint, end: number, hasSetAside: boolean, signal: AbortSignal): Promise<void> {
    const { projection, live, progress, log, transactionMs } = this.parts;
    let isIndexed = start.indexed;
    const moveTo = async (position: number, stall: string | undefined): Promise<void> => {
      const isBacklogOver = stall !== undefined || position >= end;
      if (isBacklogOver && !isIndexed) {
        await live.index();
        isIndexed = true;
      }
      if (stall && stall !== progress.stall) this.logError('stalled', stall);
      if (isBacklogOver || position > start.position) progress.failure = undefined;
      progress.position = position;
      progress.stall = stall;
      progress.notify();
    };

    const mayStillStall = start.position === progress.position && start.position < end;
    await moveTo(start.position, mayStillStall ? progress.stall : undefined);
    if (signal.aborted) return;
    progress.markChecked(end);
    progress.notify();

    const filling = { position: start.position, end, transactionMs, signal, delay: commitDelay(progress, end, signal) };
    for await (const { position, stall, quarantined, traced, beganMs } of fill(live, log, filling)) {
      const hasMoved = position !== progress.position;
      await moveTo(position, stall);
      if (hasSetAside && hasMoved) hasSetAside = await live.setAside.tidy(log);
      // A view that is filled afresh must not add to traces that ended long ago.
      const current = traced.filter((event) => start.indexed || event.position > end);
      recordSpans(projection.name, current, beganMs);
      for (const error of quarantined) this.logError('quarantined an entity', error);
      if (projection.heavy && position >= end) await sleep(Math.min(2 * (Date.now() - beganMs), MAX_PAUSE_MS));
    }
  }

  /** Queries use another release's tables as they are, until a rebuild has filled this release's tables beside them. */
  private async serveOtherRelease({ version, position }: Checkpoint, end: number, signal: AbortSignal): Promise<void> {
    const { projection, progress } = this.parts;
    if (position >= end || position !== this.otherRelease.position) this.otherRelease.aliveMs = performance.now();
    this.otherRelease.position = position;
    progress.position = position;
    progress.stall = undefined;
    progress.failure = undefined;
    progress.markChecked(0);
    progress.notify();
    // In a rolling deploy both releases run, and the older release must not undo the newer release's work.
    const isAbandoned = performance.now() - this.otherRelease.aliveMs > ABANDONED_MS;
    if (isAbandoned || isNewer(projection.version, version)) await this.rebuild.begin(isAbandoned);
    await watchCheckpoint(this.parts, signal);
  }

  private logError(message: string, error: string): void {
    this.parts.logger.error({ projection: this.parts.projection.name, error }, message);
  }
}
