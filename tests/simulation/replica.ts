import { HEADER, SENT_HEADER } from '@wakeline/domain';
import { sleep } from '@wakeline/sdk';
import type { Reply } from '../../apps/lifecycle/src/commands.js';
import { Kernel } from '../../apps/lifecycle/src/kernel.js';
import { DelayMeter } from '../../apps/lifecycle/src/transport/delay-meter.js';
import { memoryEnvironment, PULSE_EVERY_MS, requestOf } from '../support/kernel.js';
import { executeAndCheck } from './check-answer.js';
import type { CommandMessage } from './command-message.js';
import { remoteStorage } from './remote-storage.js';
import type { Process } from './scheduler.js';
import type { World, Replica } from './world.js';

const STORE_TIMEOUT_MS = 1000;
const VIEW_TIMEOUT_MS = 2000;

/** One replica of lifecycle: the production kernel, with the simulated network in the place of NATS. */
export class KernelReplica implements Replica {
  readonly kernel: Kernel;
  private readonly delays = new DelayMeter();

  /** Call this in a step of `process`, so that the kernel's timers belong to that process. */
  constructor(
    private readonly world: World,
    readonly process: Process,
  ) {
    const { network, scheduler, storage } = world;
    const remote = remoteStorage((work) => network.request(scheduler.root, STORE_TIMEOUT_MS, () => work(storage)));
    const environment = memoryEnvironment(remote);
    this.kernel = new Kernel({
      ...environment,
      isServing: () => network.isOnline(process),
      views: {
        ask: (service, subject, input) =>
          world.queryViews(VIEW_TIMEOUT_MS, (views) => views.ask(service, subject, input)),
        listWatched: (kind, query) => world.queryViews(VIEW_TIMEOUT_MS, (views) => views.listAsFolded(kind, query)),
        listFinished: (kind, query) =>
          world.queryViews(VIEW_TIMEOUT_MS, (views) => views.listFinishedAsFolded(kind, query)),
      },
    });
    this.kernel.start();
    void this.keepPulsing(() => environment.storage.events.emit('log-may-be-replaced'));
  }

  execute({ kind, id, verb, input, headers }: CommandMessage): Promise<Reply> {
    const { history } = this.world;
    const commandId = headers[HEADER.commandId];
    const sent = history.commands.get(commandId ?? '');
    if (sent) sent.arrivals++;

    const delayMs = this.delays.of(headers[SENT_HEADER], performance.now());
    const request = { ...requestOf(kind.name, id, verb, input, { commandId }), delayMs };
    return executeAndCheck(request, (checked) => this.kernel.commands.execute(checked), history);
  }

  receiveHeartbeat({ kind, id, input }: CommandMessage): void {
    const { lease } = input as { lease: string };
    void this.kernel.heartbeats.receive({ kind: kind.name, id, lease, via: 'nats', sender: '' }, () =>
      Promise.resolve(true),
    );
  }

  /**
   * Pulses show that heartbeats can arrive. So they get no random message faults, and only an outage or a cut loses
   * them.
   */
  private async keepPulsing(onReconnect: () => void): Promise<void> {
    const { network, replicas } = this.world;
    let wasOnline = true;
    for (;;) {
      const isOnline = network.isOnline(this.process);
      if (isOnline && !wasOnline) onReconnect();
      wasOnline = isOnline;
      for (const { process, kernel } of replicas) {
        network.send(process, network.normalDelivery(), () => kernel.heartbeats.pulse('nats', this.process.name));
      }
      await sleep(PULSE_EVERY_MS);
    }
  }
}
