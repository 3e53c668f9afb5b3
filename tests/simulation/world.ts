import type { Reply } from '../../apps/lifecycle/src/commands.js';
import type { Kernel } from '../../apps/lifecycle/src/kernel.js';
import { MemoryViews } from '../support/memory-views.js';
import type { CommandMessage } from './command-message.js';
import { History } from './history.js';
import { Network } from './network.js';
import { Random } from '../support/random.js';
import { Scheduler, type Process } from './scheduler.js';
import type { Tally } from './tally.js';
import { watchedStorage } from './watched-storage.js';
import type { Workloads } from './workload.js';

/** A replica of lifecycle, as the other processes meet it. */
export interface Replica {
  readonly process: Process;
  readonly kernel: Kernel;
  execute(message: CommandMessage): Promise<Reply>;
  hearHeartbeat(message: CommandMessage): void;
}

/** What the processes of one seed share. */
export class World {
  readonly scheduler = new Scheduler();
  readonly history = new History();
  readonly storage = watchedStorage(this.history);
  readonly views = new MemoryViews(this.storage.events);
  readonly random: Random;
  readonly network: Network;
  /** The replicas of lifecycle that are alive. */
  readonly replicas = new Set<Replica>();
  /** Until then the views answer from what they had folded, and fold nothing new. */
  viewsStalledUntilMs = 0;

  constructor(
    seed: string,
    readonly workloads: Workloads,
    readonly tally: Tally,
  ) {
    this.random = new Random(seed);
    this.network = new Network(this.scheduler, this.random, tally);
  }

  /** Asks the views, from the present process. */
  askViews<Answer>(timeoutMs: number, read: (views: MemoryViews) => Answer): Promise<Answer> {
    return this.network.request(this.scheduler.root, timeoutMs, async () => {
      if (this.scheduler.nowMs >= this.viewsStalledUntilMs) await this.views.catchUp();
      return read(this.views);
    });
  }
}
