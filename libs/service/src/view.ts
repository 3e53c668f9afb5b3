import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, type OnModuleDestroy } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { Position, viewSubject, type ViewStatus } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import { Gauge } from 'prom-client';
import { z } from 'zod';
import { inputOf } from './request.js';
import { Host } from './host.js';
import type { ServiceDefinition } from './start.js';

const DigestsInput = z.object({
  /** The range of rows begins after this key, and ends with `through`. */
  after: z.string(),
  through: z.string().optional(),
  /** Whether to hash the head of each entity's history, in place of the view's own rows. */
  heads: z.boolean().optional(),
  minPosition: Position,
});

/** A running view, as the service that hosts it sees it. `libs/projection` implements this. */
export interface View {
  /** Why the view can't answer queries. It is undefined while the view is ready. */
  unready: string | undefined;
  /** Whether this replica is the one that writes the view. */
  isWriter: boolean;
  status(): Promise<ViewStatus>;
  rebuild(): Promise<ViewStatus>;
  /** What the view's tables and indexes take on disk. */
  size(): Promise<{ bytes: number }>;
  /** Hashes of a range of the view's rows, which `wakeline verify` compares with the log. */
  digests(range: Omit<z.infer<typeof DigestsInput>, 'minPosition'>, minPosition: number): Promise<object>;
  stop(): Promise<void>;
}

/** What a service adds to its Nest module to run one view. */
export type ViewModule = Required<Pick<ServiceDefinition, 'controllers' | 'providers'>>;

/**
 * Runs a view in a Nest service, with its readiness check, its metrics, and its handlers for status, rebuilds, size
 * and digests. Other providers inject the view by its name.
 */
export function hostView(name: string, start: (host: Host, log: Log) => View): ViewModule {
  @Controller()
  class ViewController implements OnModuleDestroy {
    constructor(
      @Inject(Host) host: Host,
      @Inject(name) private readonly view: View,
    ) {
      registerChecksAndMetrics(host, name, view);
    }

    onModuleDestroy(): Promise<void> {
      return this.view.stop();
    }

    @MessagePattern(viewSubject(name, 'get'))
    status(): Promise<object> {
      return this.view.status();
    }

    @MessagePattern(viewSubject(name, 'rebuild'))
    rebuild(): Promise<object> {
      return this.view.rebuild();
    }

    @MessagePattern(viewSubject(name, 'size'))
    size(): Promise<object> {
      return this.view.size();
    }

    @MessagePattern(viewSubject(name, 'digests'))
    digests(message: Msg): Promise<object> {
      const { minPosition, ...range } = inputOf(message, DigestsInput);
      return this.view.digests(range, minPosition);
    }
  }
  return {
    controllers: [ViewController],
    providers: [{ provide: name, inject: [Host, Log as never], useFactory: start }],
  };
}

function registerChecksAndMetrics({ readinessChecks, metrics }: Host, name: string, view: View): void {
  readinessChecks.set(`${name} view`, () => view.unready);
  // The gauges of one scrape share one read of the status.
  let reading: Promise<ViewStatus> | undefined;
  const statusGauge = (suffix: string, help: string, read: (status: ViewStatus) => number): Gauge =>
    new Gauge({
      name: `wakeline_${name}_view_${suffix}`,
      help,
      registers: [metrics],
      async collect() {
        reading ??= view.status().finally(() => {
          reading = undefined;
        });
        // A scrape matters most during an outage, so one unknown figure must not fail it.
        this.set(await reading.then(read, () => NaN));
      },
    });
  new Gauge({
    name: `wakeline_${name}_view_writer`,
    help: '1 on the replica that writes the view',
    registers: [metrics],
    collect() {
      this.set(view.isWriter ? 1 : 0);
    },
  });
  statusGauge('lag_events', 'How far the view is behind the log', ({ lag }) => lag);
  statusGauge('stalled', '1 while the view waits at an event that it cannot apply', ({ stall }) => (stall ? 1 : 0));
  // Tables that were set aside by a restore are expected, and so raise no alarm.
  statusGauge('set_aside', '1 while the view keeps tables with events that the log has lost', ({ setAside }) =>
    setAside.some(({ beforeRestore }) => !beforeRestore) ? 1 : 0,
  );
  statusGauge(
    'quarantined',
    'Entities whose history holds an invalid message',
    ({ quarantinedCount }) => quarantinedCount,
  );
}
