import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@wakeline/domain';
import { isInLog, type Log } from '@wakeline/log';
import type { Logger } from 'pino';
import type { Checkpoint } from './committer.js';
import { fill } from './fill.js';
import type { Projection } from './projection.js';
import type { Store } from './store.js';

const LOOK_MS = 2000;

export function isNewer(version: string, than: string): boolean {
  return version.localeCompare(than, 'en', { numeric: true }) > 0;
}

export interface RebuildParts<Tables> {
  projection: Projection<Tables>;
  live: Store<Tables>;
  next: Store<Tables>;
  log: Log;
  logger: Pick<Logger, 'warn'>;
  transactionMs: number;
  onSwap(): void;
}

/**
 * Fills a second schema beside the live one, and swaps them. That schema's existence is the only record of a rebuild,
 * so any replica can take up one that was cut short, from its checkpoint.
 */
export class Rebuild<Tables> {
  private round = new AbortController();
  private stopped = false;
  private readonly running: Promise<void>;

  constructor(private readonly parts: RebuildParts<Tables>) {
    this.running = this.run();
  }

  /** Begins one, unless it is under way. Tables that a newer release is filling are left to it, unless `insist`. */
  async begin(insist = true): Promise<void> {
    const { next, log, projection } = this.parts;
    const wanted = ({ version }: Checkpoint): boolean =>
      version === projection.version || (!insist && isNewer(version, projection.version));
    const found = await next.checkpoint();
    if (found && wanted(found)) return;
    await next.open(log, wanted);
    this.restart();
  }

  restart(): void {
    this.round.abort();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.restart();
    await this.running;
  }

  private async run(): Promise<void> {
    const { next, projection, logger } = this.parts;
    while (!this.stopped) {
      const { signal } = (this.round = new AbortController());
      let found: Checkpoint | undefined;
      try {
        found = await next.checkpoint();
        if (found?.version === projection.version) await next.lease.hold(signal, (held) => this.finish(held));
      } catch (error) {
        if (found && !signal.aborted)
          logger.warn({ projection: projection.name, error: messageOf(error) }, 'the rebuild was interrupted');
      }
      await sleep(LOOK_MS, undefined, { signal }).catch(() => undefined);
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
      if (swapped) this.parts.onSwap();
      return swapped;
    };
    if (found.position >= end && (await swap())) return;
    for await (const { position, stall } of fill(next, log, { position: found.position, end, transactionMs, signal })) {
      if ((stall || position >= end) && (await swap())) return;
    }
  }
}
