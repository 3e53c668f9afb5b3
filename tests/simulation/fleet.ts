import { OUTAGE_MS } from '../../apps/lifecycle/src/liveness/liveness-clock.js';
import type { WorkLoop } from '@wakeline/worker';
import { startWorker } from './actors.js';
import { KernelReplica } from './replica.js';
import { Process } from './scheduler.js';
import type { World, Replica } from './world.js';

const MAX_FAULT_MS = 12_000;
const MAX_RESTART_MS = 4000;
const DRAIN_GRACE_MS = 1000;

/** The replicas and the workers, and the faults that can befall whole processes. */
export class Fleet {
  private readonly workers = new Map<Process, WorkLoop[]>();
  private startedCount = 0;

  /** Each fault takes how long it lasts. */
  private readonly faults: Record<string, (durationMs: number) => void> = {
    'crashed replica': () => this.crashReplica(this.anyReplica()),
    'frozen replica': (ms) => (this.anyReplica().process.frozenUntilMs = this.after(ms)),
    'cut-off replica': (ms) => (this.anyReplica().process.cutOffUntilMs = this.beginOutage(ms)),
    'crashed worker': () => this.crashWorker(this.anyWorker()),
    'stopped worker': () => this.stopWorker(this.anyWorker()),
    'frozen worker': (ms) => (this.anyWorker().frozenUntilMs = this.after(ms)),
    'cut-off worker': (ms) => (this.anyWorker().cutOffUntilMs = this.after(ms)),
    'outage of NATS': (ms) => (this.world.network.downUntilMs = this.beginOutage(ms / 2)),
    'stalled views': (ms) => (this.world.viewsStalledUntilMs = this.after(ms)),
  };

  constructor(private readonly world: World) {}

  startReplica(delayMs = 0): void {
    const process = new Process(`replica-${++this.startedCount}`);
    this.world.scheduler.schedule(process, delayMs, () =>
      this.world.replicas.add(new KernelReplica(this.world, process)),
    );
  }

  startWorker(delayMs = 0): void {
    const process = new Process(`worker-${++this.startedCount}`);
    this.world.scheduler.schedule(process, delayMs, () => this.workers.set(process, startWorker(this.world)));
  }

  injectFault(): void {
    const { random, tally, replicas } = this.world;
    const [name, inject] = random.pick(Object.entries(this.faults));
    if ((name.endsWith('replica') && replicas.size === 0) || (name.endsWith('worker') && this.workers.size === 0))
      return;
    // Short faults end before a timeout notices them, and those are the most varied, so there are more of them.
    inject(random.next() ** 2 * MAX_FAULT_MS);
    tally.countFault(name);
  }

  /** Kills every worker, and starts one in the place of each. */
  crashAllWorkers(): void {
    for (const process of [...this.workers.keys()]) this.crashWorker(process);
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

  private anyReplica(): Replica {
    return this.world.random.pick([...this.world.replicas]);
  }

  private anyWorker(): Process {
    return this.world.random.pick([...this.workers.keys()]);
  }

  /** Returns when the outage ends. */
  private beginOutage(durationMs: number): number {
    const { history } = this.world;
    const endMs = this.after(durationMs);
    if (durationMs <= OUTAGE_MS) history.briefOutageUntilMs = Math.max(history.briefOutageUntilMs, endMs);
    return endMs;
  }

  private after(ms: number): number {
    return this.world.scheduler.nowMs + ms;
  }
}
