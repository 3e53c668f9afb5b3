import type { Reply } from '../../apps/lifecycle/src/commands.js';
import type { Kernel } from '../../apps/lifecycle/src/kernel.js';
import { MemoryViews } from '../support/memory-views.js';
import type { CommandMessage } from './command-message.js';
import { History } from './history.js';
import { Network } from './network.js';
import { Random } from '../support/random.js';
import { Scheduler, type Process } from './scheduler.js';
import type { Statistics } from './statistics.js';
import { recordingStorage } from './recording-storage.js';
import type { Workloads } from './workload.js';

/** A replica of lifecycle, as the other simulated processes see it. */
export interface Replica {
  readonly process: Process;
  readonly kernel: Kernel;
  execute(message: CommandMessage): Promise<Reply>;
  receiveHeartbeat(message: CommandMessage): void;
}

/**
 * All that the simulated processes of one seed share: the clock, the network, the storage, the views and the history.
 */
export class World {
  readonly scheduler = new Scheduler();
  readonly history = new History();
  readonly storage = recordingStorage(this.history);
  readonly views = new MemoryViews(this.storage.events);
  readonly random: Random;
  readonly network: Network;
  /** The replicas of lifecycle that are alive. */
  readonly replicas = new Set<Replica>();
  /** Until this time, the views answer from what they had folded, and fold nothing new. */
  viewsStalledUntilMs = 0;

  constructor(
    seed: string,
    readonly workloads: Workloads,
    readonly statistics: Statistics,
  ) {
    this.random = new Random(seed);
    this.network = new Network(this.scheduler, this.random, statistics);
  }

  /** Queries the views from the current process, across the simulated network. */
  queryViews<Answer>(timeoutMs: number, read: (views: MemoryViews) => Answer | Promise<Answer>): Promise<Answer> {
    return this.network.request(this.scheduler.root, timeoutMs, async () => {
      if (this.scheduler.nowMs >= this.viewsStalledUntilMs) await this.views.catchUp();
      return read(this.views);
    });
  }
}
