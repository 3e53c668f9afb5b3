import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { messageOf, WakelineError, type Kind } from '@wakeline/domain';
import { BlobCollector } from '@wakeline/log';
import { Connection, Host } from '@wakeline/service';
import type { Counter } from 'prom-client';
import { Kernel } from '../kernel.js';
import { askAllViews } from '../installation/views.js';
import { LossCheck } from './loss-check.js';

const SWEEPS_PER_GRACE_PERIOD = 6;
/** A sweep lists every blob, so with many blobs the sweeper pauses this many times as long as the sweep took. */
const PAUSE_FACTOR = 20;

/** Runs the collector of blobs that no event names. */
@Injectable()
export class BlobSweeper implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly erased: Counter;
  private running: Promise<void> | undefined;
  /** Each collector knows one log. This ends the collector when the log may be replaced, or the service stops. */
  private round = new AbortController();
  private stopped = false;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Kernel) private readonly kernel: Kernel,
    @Inject(LossCheck) private readonly lossCheck: LossCheck,
  ) {
    this.erased = host.counter(
      'blobs_collected',
      'Blobs and unfinished uploads that were erased because no event named them',
    );
    connection.log.on('log-may-be-replaced', () => this.round.abort());
  }

  onApplicationBootstrap(): void {
    this.running = this.run();
  }

  async onModuleDestroy(): Promise<void> {
    this.stopped = true;
    this.round.abort();
    await this.running;
  }

  private async run(): Promise<void> {
    while (!this.stopped) {
      this.round = new AbortController();
      await this.collect(this.round.signal);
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
      if (!this.lossCheck.isWhole) continue;
      const beganMs = performance.now();
      try {
        this.erased.inc(await collector.sweep());
        tookMs = performance.now() - beganMs;
      } catch (error) {
        if (!signal.aborted)
          this.host.logger.warn({ error: messageOf(error) }, 'unused blobs will be looked for again');
      }
    }
  }

  /** A log whose end was cut off can look whole. Then only a view that had read further knows of the loss. */
  private async mayLackEvents(): Promise<boolean> {
    for (const [, status] of await askAllViews(this.connection.nats)) {
      // A view that is away or not ready may not yet have compared its tables with the log.
      if (typeof status === 'string' || status.unready) return true;
      if (status.setAside.some(({ beforeRestore }) => !beforeRestore)) return true;
    }
    return !this.lossCheck.isWhole;
  }

  private async isInUse(kind: Kind, id: string): Promise<boolean> {
    try {
      const entity = await this.kernel.entities.load(kind, id);
      return entity !== undefined && Boolean(kind.lease?.of(entity.state));
    } catch (error) {
      // Events that can't be read may name any of its blobs.
      if (error instanceof WakelineError && !error.transient) return true;
      throw error;
    }
  }
}
