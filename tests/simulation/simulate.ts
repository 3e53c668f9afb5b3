import { hash } from 'node:crypto';
import { messageOf } from '@wakeline/domain';
import { runUser } from './actors.js';
import { checkEvent } from './check-event.js';
import { checkAllDone, checkLoads, checkNoStuckLease, DEAD_HOLDER_TIMEOUT_MS } from './check-settled.js';
import { Cluster } from './cluster.js';
import { Violation } from './history.js';
import { NO_MESSAGE_FAULTS } from './network.js';
import { Process } from './scheduler.js';
import type { Statistics } from './statistics.js';
import { virtualizeGlobals } from './virtual-globals.js';
import type { Workloads } from './workload.js';
import { World } from './world.js';

const USER_COUNT = 4;
const FAULT_PHASE_MS = 60_000;
/** This covers the longest delay of a message and the longest fault of a process. */
const FAULTS_END_WITHIN_MS = 20_000;
const SETTLE_MS = 60_000;
const LOAD_CHECK_MS = 5000;
/** Each seed draws from these, so that some seeds reach deep states undisturbed, and others have constant faults. */
const MESSAGE_FAULT_RATES = [0, 0.01, 0.05, 0.15];
const MEAN_MS_BETWEEN_PROCESS_FAULTS = [1000, 3000, 10_000];

export interface SeedResult {
  /** A hash of every event. The same seed always gives the same hash. */
  logHash: string;
  failure?: { violation: Violation; atMs: number; step: number };
}

/**
 * Simulates one seed: a minute of faults under load, and then a period without faults, in which all work must get done.
 */
export async function simulate(seed: string, workloads: Workloads, statistics: Statistics): Promise<SeedResult> {
  const world = new World(seed, workloads, statistics);
  const { scheduler, history } = world;
  const reportCrash = (error: unknown): void => history.report('crash', messageOf(error));
  const restoreGlobals = virtualizeGlobals(scheduler, world.random);
  process.on('unhandledRejection', reportCrash);

  let failure: SeedResult['failure'];
  try {
    await runPhases(world);
  } catch (error) {
    const violation = error instanceof Violation ? error : new Violation('crash', messageOf(error));
    failure = { violation, atMs: scheduler.nowMs, step: scheduler.stepCount };
  } finally {
    process.off('unhandledRejection', reportCrash);
    restoreGlobals();
  }

  statistics.steps += scheduler.stepCount;
  return { logHash: hash('sha256', history.events.map((recorded) => recorded.hash).join()), failure };
}

async function runPhases(world: World): Promise<void> {
  const { scheduler, network, history, workloads } = world;
  const check = createStepCheck(world);

  const cluster = new Cluster(world);
  startLoadAndFaults(world, cluster);
  await scheduler.runFor(FAULT_PHASE_MS, check);

  network.faultRates = NO_MESSAGE_FAULTS;
  await scheduler.runFor(FAULTS_END_WITHIN_MS, check);

  cluster.crashAllWorkers();
  await scheduler.runFor(DEAD_HOLDER_TIMEOUT_MS, check);
  checkNoStuckLease(history);

  await scheduler.runFor(SETTLE_MS, check);
  checkAllDone(history, workloads);
  for (const replica of world.replicas) scheduler.schedule(replica.process, 0, () => void checkLoads(history, replica));
  await scheduler.runFor(LOAD_CHECK_MS, check);
}

function startLoadAndFaults(world: World, cluster: Cluster): void {
  const { scheduler, network, random } = world;
  for (let count = random.between(1, 3); count > 0; count--) cluster.startReplica();
  for (let count = random.between(2, 3); count > 0; count--) cluster.startWorker();
  for (let number = 1; number <= USER_COUNT; number++) {
    scheduler.schedule(new Process(`user-${number}`), 0, () => void runUser(world, FAULT_PHASE_MS));
  }

  const drawRate = (): number => random.pick(MESSAGE_FAULT_RATES);
  // A lost message stalls its caller until a timeout, so at the full rate too little would get done.
  network.faultRates = { loss: drawRate() / 3, repeat: drawRate(), delay: drawRate() };
  const meanGapMs = random.pick(MEAN_MS_BETWEEN_PROCESS_FAULTS);
  for (let atMs = meanGapMs; atMs < FAULT_PHASE_MS; atMs += 2 * meanGapMs * random.next()) {
    scheduler.schedule(scheduler.root, atMs, () => cluster.injectFault());
  }
}

/** Returns the check that runs after each step. The check looks at each new event, and throws the first violation. */
function createStepCheck({ history, workloads, statistics }: World): () => void {
  let checkedCount = 0;
  return () => {
    for (const recorded of history.events.slice(checkedCount)) {
      statistics.countEvent(`${recorded.kind.name} ${recorded.name}`);
      checkEvent(recorded, history, workloads.get(recorded.kind));
    }
    checkedCount = history.events.length;

    const [violation] = history.violations;
    if (violation) throw violation;
  };
}
