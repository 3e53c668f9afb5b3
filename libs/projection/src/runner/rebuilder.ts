import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@wakeline/domain';
import { isInLog } from '@wakeline/log';
import { bookmarkOfCheckpoint, isNewerVersion, type Checkpoint } from '../schema/checkpoint.js';
import { feedLog } from './feed/feed-log.js';
import type { ViewDependencies } from './view-dependencies.js';

const POLL_INTERVAL_MS = 2000;

/**
 * Rebuilds a view: fills a second schema from the log beside the live schema, and then swaps the two.
 *
 * The existence of that second schema is the only record of a rebuild. Every replica polls for it in the background, so
 * any replica can resume an interrupted rebuild from its checkpoint.
 */
export class Rebuilder<Tables> {
  /** It is aborted to end the current round of work or sleep, and look for a rebuild again. */
  private attempt = new AbortController();
  private isStopped = false;
  private readonly running: Promise<void>;

  constructor(
    private readonly view: ViewDependencies<Tables>,
    private readonly onSwap: () => void,
  ) {
    this.running = this.run();
  }

  /**
   * Begins a rebuild by creating its schema, unless one is under way.
   * A rebuild that a newer release has begun is started over only with `mayReplaceNewer`.
   */
  async begin({ mayReplaceNewer } = { mayReplaceNewer: true }): Promise<void> {
    const { next, log, projection } = this.view;
    const mayReuse = ({ version }: Checkpoint): boolean =>
      version === projection.version || (!mayReplaceNewer && isNewerVersion(version, projection.version));

    const existing = await next.readCheckpoint();
    if (existing && mayReuse(existing)) return;
    await next.open(log, mayReuse);
    this.restart();
  }

  restart(): void {
    this.attempt.abort();
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.restart();
    await this.running;
  }

  private async run(): Promise<void> {
    const { next, projection, logger } = this.view;
    while (!this.isStopped) {
      this.attempt = new AbortController();
      const { signal } = this.attempt;

      let checkpoint: Checkpoint | undefined;
      try {
        checkpoint = await next.readCheckpoint();
        if (checkpoint?.version === projection.version) {
          await next.lease.runIfFree(signal, (leaseSignal) => this.fillAndSwap(leaseSignal));
        }
      } catch (error) {
        // A failed poll is not logged, since no rebuild is known to exist then.
        if (checkpoint && !signal.aborted) {
          logger.warn({ projection: projection.name, error: messageOf(error) }, 'the rebuild was interrupted');
        }
      }
      await sleep(POLL_INTERVAL_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  private async fillAndSwap(signal: AbortSignal): Promise<void> {
    const { next, log, maxTransactionMs } = this.view;
    // The checkpoint is read again, because the lease's last holder may have continued the rebuild, or finished it.
    const checkpoint = await next.readCheckpoint();
    if (!checkpoint) return;
    if (!(await isInLog(log, bookmarkOfCheckpoint(checkpoint)))) {
      // The tables are of another log. Opening empties them, and the next poll fills them.
      await next.open(log);
      return;
    }

    const backlogEnd = await log.end();
    if (checkpoint.position >= backlogEnd && (await this.trySwap())) return;

    const commits = feedLog(next, log, { after: checkpoint.position, backlogEnd, maxTransactionMs, signal });
    for await (const { position, stall } of commits) {
      const isFilled = Boolean(stall) || position >= backlogEnd;
      if (isFilled && (await this.trySwap())) return;
    }
  }

  /** Returns false if the new tables can't catch up with the live tables yet. */
  private async trySwap(): Promise<boolean> {
    const { next, live, log } = this.view;
    await next.createIndexes();
    const isSwapped = await next.replace(live, log);
    if (isSwapped) this.onSwap();
    return isSwapped;
  }
}
