import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, type OnModuleDestroy } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { Position, viewSubject, type ViewStatus } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import { Gauge } from 'prom-client';
import { z } from 'zod';
import { inputOf } from './call.js';
import { Host } from './host.js';
import type { ServiceDefinition } from './start.js';

const Digests = z.object({
  after: z.string(),
  through: z.string().optional(),
  heads: z.boolean().optional(),
  minPosition: Position,
});

/** A running projection, as far as its service's shell needs to know it. */
export interface View {
  unready: string | undefined;
  writing: boolean;
  status(): Promise<ViewStatus>;
  rebuild(): Promise<ViewStatus>;
  digests(range: Omit<z.infer<typeof Digests>, 'minPosition'>, minPosition: number): Promise<object>;
  stop(): Promise<void>;
}

export type Hosted = Required<Pick<ServiceDefinition, 'controllers' | 'providers'>>;

/** Runs a view in a service, with its readiness, metrics, rebuilds and digests. Others inject it by its name. */
export function hostView(name: string, start: (host: Host, log: Log) => View): Hosted {
  @Controller()
  class ViewController implements OnModuleDestroy {
    constructor(
      @Inject(Host) host: Host,
      @Inject(name) private readonly view: View,
    ) {
      monitor(host, name, view);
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

    @MessagePattern(viewSubject(name, 'digests'))
    digests(message: Msg): Promise<object> {
      const { minPosition, ...range } = inputOf(message, Digests);
      return this.view.digests(range, minPosition);
    }
  }
  return {
    controllers: [ViewController],
    providers: [{ provide: name, inject: [Host, Log as never], useFactory: start }],
  };
}

function monitor({ checks, metrics }: Host, name: string, view: View): void {
  checks.set(`${name} view`, () => view.unready);
  let reading: Promise<ViewStatus> | undefined;
  const gauge = (suffix: string, help: string, read: (status: ViewStatus) => number): Gauge =>
    new Gauge({
      name: `wakeline_${name}_view_${suffix}`,
      help,
      registers: [metrics],
      async collect() {
        reading ??= view.status().finally(() => (reading = undefined));
        // A scrape matters most during an outage, so one unknown figure must not fail it.
        this.set(await reading.then(read, () => NaN));
      },
    });
  new Gauge({
    name: `wakeline_${name}_view_writer`,
    help: '1 on the replica that writes the view',
    registers: [metrics],
    collect() {
      this.set(view.writing ? 1 : 0);
    },
  });
  gauge('lag_events', 'How far the view is behind the log', ({ lag }) => lag);
  gauge('stalled', '1 while the view waits at an event that it cannot apply', ({ stall }) => (stall ? 1 : 0));
  gauge('set_aside', '1 while the view keeps tables with events that the log has lost', ({ setAside }) =>
    setAside.some(({ beforeRestore }) => !beforeRestore) ? 1 : 0,
  );
  gauge('quarantined', 'Entities whose history holds an invalid message', ({ quarantinedCount }) => quarantinedCount);
}
