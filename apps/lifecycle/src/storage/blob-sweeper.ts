import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { messageOf, WakelineError, type Kind } from '@wakeline/domain';
import { BlobCollector } from '@wakeline/log';
import { Connection, Host } from '@wakeline/service';
import type { Counter } from 'prom-client';
import { Kernel } from '../kernel.js';
import { readViewStatuses } from '../installation/views.js';
import { LossCheck } from './loss-check.js';

const SWEEPS_PER_GRACE_PERIOD = 6;
/** A sweep lists every blob, so with many blobs the sweeper pauses this many times as long as the sweep took. */
const PAUSE_FACTOR = 20;

/** Regularly erases the blobs that no event refers to, such as those of a command that was refused after its upload. */
@Injectable()
export class BlobSweeper implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly erasedCounter: Counter;
  private running: Promise<void> | undefined;
  /**
   * A collector's knowledge is of one log. This aborts the collector when the log may have been replaced, or the
   * service stops.
   */
  private collecting = new AbortController();
  private isStopped = false;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Kernel) private readonly kernel: Kernel,
    @Inject(LossCheck) private readonly lossCheck: LossCheck,
  ) {
    this.erasedCounter = host.counter(
      'blobs_collected',
      'Blobs and unfinished uploads that were erased because no event named them',
    );
    connection.log.on('log-may-be-replaced', () => this.collecting.abort());
  }

  onApplicationBootstrap(): void {
    this.running = this.run();
  }

  async onModuleDestroy(): Promise<void> {
    this.isStopped = true;
    this.collecting.abort();
    await this.running;
  }

  private async run(): Promise<void> {
    while (!this.isStopped) {
      this.collecting = new AbortController();
      await this.collect(this.collecting.signal);
    }
  }

  private async collect(signal: AbortSignal): Promise<void> {
    const graceMs = this.host.config.blobGraceMs;
    const collector = new BlobCollector(this.connection.log, {
      graceMs,
      isInUse: (kind, id) => this.isInUse(kind, id),
      mayLackEvents: () => this.mayLackEvents(),
      signal,
    });
    let tookMs = 0;
    const pause = (): Promise<boolean> =>
      sleep(Math.max(graceMs / SWEEPS_PER_GRACE_PERIOD, tookMs * PAUSE_FACTOR), true, { signal }).catch(() => false);
    while (await pause()) {
      // Nothing may be erased while the log is damaged or is being restored.
      if (!this.lossCheck.isComplete) continue;
      const beganMs = performance.now();
      try {
        this.erasedCounter.inc(await collector.sweep());
        tookMs = performance.now() - beganMs;
      } catch (error) {
        if (!signal.aborted) {
          this.host.logger.warn({ error: messageOf(error) }, 'unused blobs will be looked for again');
        }
      }
    }
  }

  /** A log whose end was cut off can look whole. Then only a view that had read further knows of the loss. */
  private async mayLackEvents(): Promise<boolean> {
    for (const [, status] of await readViewStatuses(this.connection.nats)) {
      // A view that is down or not ready may not yet have compared its tables with the log.
      if (typeof status === 'string' || status.unready) return true;
      // A view sets tables aside if they have events that the log lacks. That is no loss if a later restore is the
      // cause.
      if (status.setAside.some(({ beforeRestore }) => !beforeRestore)) return true;
    }
    return !this.lossCheck.isComplete;
  }

  /** The holder of a lease may have uploaded blobs for an event that it has not sent yet. */
  private async isInUse(kind: Kind, id: string): Promise<boolean> {
    try {
      const entity = await this.kernel.entities.load(kind, id);
      return entity !== undefined && Boolean(kind.lease?.of(entity.state));
    } catch (error) {
      // Events that can't be read may refer to any of the entity's blobs.
      if (error instanceof WakelineError && !error.transient) return true;
      throw error;
    }
  }
}
