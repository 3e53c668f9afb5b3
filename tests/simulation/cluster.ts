import type { WorkLoop } from '@wakeline/worker';
import { OUTAGE_MS } from '../../apps/lifecycle/src/liveness/liveness-clock.js';
import { startWorker } from './actors.js';
import { KernelReplica } from './replica.js';
import { Process } from './scheduler.js';
import type { World, Replica } from './world.js';

const MAX_FAULT_MS = 12_000;
const MAX_RESTART_MS = 4000;
const DRAIN_GRACE_MS = 1000;

/** Starts a simulation's replicas of lifecycle and its workers, and injects the faults that hit whole processes. */
export class Cluster {
  private readonly workers = new Map<Process, WorkLoop[]>();
  private startedCount = 0;

  /** The faults, by the names that the statistics show. A process that crashes or stops is replaced after a delay. */
  private readonly faults: Record<string, (durationMs: number) => void> = {
    'crashed replica': () => this.crashReplica(this.pickReplica()),
    'frozen replica': (ms) => {
      this.pickReplica().process.frozenUntilMs = this.timeIn(ms);
    },
    'cut-off replica': (ms) => {
      this.pickReplica().process.cutOffUntilMs = this.beginOutage(ms);
    },
    'crashed worker': () => this.crashWorker(this.pickWorker()),
    'stopped worker': () => this.stopWorker(this.pickWorker()),
    'frozen worker': (ms) => {
      this.pickWorker().frozenUntilMs = this.timeIn(ms);
    },
    'cut-off worker': (ms) => {
      this.pickWorker().cutOffUntilMs = this.timeIn(ms);
    },
    'outage of NATS': (ms) => {
      this.world.network.downUntilMs = this.beginOutage(ms / 2);
    },
    'stalled views': (ms) => {
      this.world.viewsStalledUntilMs = this.timeIn(ms);
    },
  };

  constructor(private readonly world: World) {}

  startReplica(delayMs = 0): void {
    const process = new Process(this.nextName('replica'));
    this.world.scheduler.schedule(process, delayMs, () =>
      this.world.replicas.add(new KernelReplica(this.world, process)),
    );
  }

  startWorker(delayMs = 0): void {
    const process = new Process(this.nextName('worker'));
    this.world.scheduler.schedule(process, delayMs, () => this.workers.set(process, startWorker(this.world)));
  }

  injectFault(): void {
    const { random, statistics, replicas } = this.world;
    const [name, inject] = random.pick(Object.entries(this.faults));
    if (name.endsWith('replica') && replicas.size === 0) return;
    if (name.endsWith('worker') && this.workers.size === 0) return;

    // Squaring makes short faults more common. They end before a timeout notices them, so their effects vary the most.
    inject(random.next() ** 2 * MAX_FAULT_MS);
    statistics.countFault(name);
  }

  /** Kills every worker, and starts one in the place of each. */
  crashAllWorkers(): void {
    for (const process of [...this.workers.keys()]) this.crashWorker(process);
  }

  private nextName(role: string): string {
    this.startedCount++;
    return `${role}-${this.startedCount}`;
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

  private pickReplica(): Replica {
    return this.world.random.pick([...this.world.replicas]);
  }

  private pickWorker(): Process {
    return this.world.random.pick([...this.workers.keys()]);
  }

  /** Notes an outage of Wakeline for the checks, and returns when it ends. */
  private beginOutage(durationMs: number): number {
    const { history } = this.world;
    const endMs = this.timeIn(durationMs);
    if (durationMs <= OUTAGE_MS) history.briefOutageUntilMs = Math.max(history.briefOutageUntilMs, endMs);
    return endMs;
  }

  /** The virtual time that is `ms` from now. */
  private timeIn(ms: number): number {
    return this.world.scheduler.nowMs + ms;
  }
}
