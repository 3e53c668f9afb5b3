import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@wakeline/domain';
import { isInLog } from '@wakeline/log';
import type { Checkpoint } from './committer.js';
import { fill } from './fill.js';
import { isNewer, type ViewParts } from './view-parts.js';

const POLL_MS = 2000;

/**
 * Fills a second schema beside the live one, and swaps them. That schema's existence is the only record of a rebuild,
 * so any replica can take up one that was cut short, from its checkpoint.
 */
export class Rebuild<Tables> {
  private attempt = new AbortController();
  private isStopped = false;
  private readonly running: Promise<void>;

  constructor(
    private readonly parts: ViewParts<Tables>,
    private readonly onSwap: () => void,
  ) {
    this.running = this.run();
  }

  /** Begins a rebuild, unless it is under way. Tables that a newer release is filling are left alone, unless `force`. */
  async begin(force = true): Promise<void> {
    const { next, log, projection } = this.parts;
    const wanted = ({ version }: Checkpoint): boolean =>
      version === projection.version || (!force && isNewer(version, projection.version));
    const found = await next.checkpoint();
    if (found && wanted(found)) return;
    await next.open(log, wanted);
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
    const { next, projection, logger } = this.parts;
    while (!this.isStopped) {
      this.attempt = new AbortController();
      const { signal } = this.attempt;
      let found: Checkpoint | undefined;
      try {
        found = await next.checkpoint();
        if (found?.version === projection.version) await next.lease.hold(signal, (held) => this.finish(held));
      } catch (error) {
        if (found && !signal.aborted)
          logger.warn({ projection: projection.name, error: messageOf(error) }, 'the rebuild was interrupted');
      }
      await sleep(POLL_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  private async finish(signal: AbortSignal): Promise<void> {
    const { next, live, log, transactionMs } = this.parts;
    // The lease's last holder may have gone on with it, or finished it.
    const found = await next.checkpoint();
    if (!found) return;
    if (!(await isInLog(log, { position: found.position, eventId: found.event_id })))
      return void (await next.open(log));
    const end = await log.end();
    const swap = async (): Promise<boolean> => {
      await next.index();
      const swapped = await next.replace(live, log);
      if (swapped) this.onSwap();
      return swapped;
    };
    if (found.position >= end && (await swap())) return;
    for await (const { position, stall } of fill(next, log, { position: found.position, end, transactionMs, signal })) {
      if ((stall || position >= end) && (await swap())) return;
    }
  }
}
