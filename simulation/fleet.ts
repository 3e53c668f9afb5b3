import type { WorkLoop } from '@wakeline/worker';
import { startWorker } from './actors.js';
import { Replica } from './replica.js';
import { Process } from './scheduler.js';
import type { World } from './world.js';

const MAX_FAULT_MS = 12_000;
const MAX_RESTART_MS = 4000;
const DRAIN_GRACE_MS = 1000;

/** The replicas and the workers, and the faults that can befall whole processes. */
export class Fleet {
  private readonly workers = new Map<Process, WorkLoop[]>();
  private startedCount = 0;

  /** Each fault takes how long it lasts. */
  private readonly faults: Record<string, (durationMs: number) => void> = {
    'crashed replica': () => this.withReplica((replica) => this.crashReplica(replica)),
    'frozen replica': (ms) => this.withReplica(({ process }) => (process.frozenUntilMs = this.after(ms))),
    'cut-off replica': (ms) => this.withReplica(({ process }) => (process.cutOffUntilMs = this.after(ms))),
    'crashed worker': () => this.withWorker((process) => this.crashWorker(process)),
    'stopped worker': () => this.withWorker((process) => this.stopWorker(process)),
    'frozen worker': (ms) => this.withWorker((process) => (process.frozenUntilMs = this.after(ms))),
    'cut-off worker': (ms) => this.withWorker((process) => (process.cutOffUntilMs = this.after(ms))),
    'outage of NATS': (ms) => (this.world.network.downUntilMs = this.after(ms / 2)),
    'stalled views': (ms) => (this.world.viewsStalledUntilMs = this.after(ms)),
  };

  constructor(private readonly world: World) {}

  startReplica(delayMs = 0): void {
    const process = new Process(`replica-${++this.startedCount}`);
    this.world.scheduler.schedule(process, delayMs, () => this.world.replicas.add(new Replica(this.world, process)));
  }

  startWorker(delayMs = 0): void {
    const process = new Process(`worker-${++this.startedCount}`);
    this.world.scheduler.schedule(process, delayMs, () => this.workers.set(process, startWorker(this.world)));
  }

  injectFault(): void {
    const { random, tally } = this.world;
    const [name, inject] = random.pick(Object.entries(this.faults));
    // Short faults end before a timeout notices them, and those are the most varied, so there are more of them.
    inject(random.next() ** 2 * MAX_FAULT_MS);
    tally.countFault(name);
  }

  private crashReplica(replica: Replica): void {
    replica.process.isAlive = false;
    this.world.replicas.delete(replica);
    this.startReplica(this.world.random.between(0, MAX_RESTART_MS));
  }

  private crashWorker(process: Process): void {
    process.isAlive = false;
    this.replaceWorker(process);
  }

  private stopWorker(process: Process): void {
    const loops = this.workers.get(process) ?? [];
    this.world.scheduler.schedule(process, 0, () => loops.forEach((loop) => void loop.stop(DRAIN_GRACE_MS)));
    this.replaceWorker(process);
  }

  private replaceWorker(process: Process): void {
    this.workers.delete(process);
    this.startWorker(this.world.random.between(0, MAX_RESTART_MS));
  }

  private withReplica(inject: (replica: Replica) => void): void {
    const { replicas, random } = this.world;
    if (replicas.size > 0) inject(random.pick([...replicas]));
  }

  private withWorker(inject: (process: Process) => void): void {
    if (this.workers.size > 0) inject(this.world.random.pick([...this.workers.keys()]));
  }

  private after(ms: number): number {
    return this.world.scheduler.nowMs + ms;
  }
}
