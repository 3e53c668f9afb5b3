import { Inject, Injectable } from '@nestjs/common';
import { KINDS_WITH_RETENTION } from '@wakeline/domain';
import { Host } from '@wakeline/service';
import { Gauge } from 'prom-client';
import { Kernel } from '../kernel.js';

/** Registers the gauge that shows a retention rule which can't do its work. */
@Injectable()
export class RetentionMetrics {
  constructor(@Inject(Host) host: Host, @Inject(Kernel) { retention }: Kernel) {
    new Gauge({
      name: 'wakeline_retention_failing',
      help: "1 while the last sweep of a kind's retention rule has failed",
      labelNames: ['kind'],
      registers: [host.metrics],
      collect() {
        for (const { name: kind } of KINDS_WITH_RETENTION) this.set({ kind }, Number(retention.failures.has(kind)));
      },
    });
  }
}
