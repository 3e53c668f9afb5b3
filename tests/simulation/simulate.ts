import { hash } from 'node:crypto';
import { messageOf } from '@wakeline/domain';
import { runUser } from './actors.js';
import { checkEvent } from './check-event.js';
import { checkAllDone, checkLoads, checkNoStuckLease, DEAD_HOLDER_TIMEOUT_MS } from './check-settled.js';
import { Fleet } from './fleet.js';
import { Violation } from './history.js';
import { NO_MESSAGE_FAULTS } from './network.js';
import { Process } from './scheduler.js';
import type { Tally } from './tally.js';
import { virtualizeGlobals } from './virtual-globals.js';
import type { Workloads } from './workload.js';
import { World } from './world.js';

const USERS = 4;
const STORM_MS = 60_000;
/** It outlasts the longest delay of a message and the longest fault of a process. */
const FADE_MS = 20_000;
const SETTLE_MS = 60_000;
const LOAD_CHECK_MS = 5000;
/** Each seed draws from these, so that some seeds reach deep states in peace, and others meet a fault at every turn. */
const MESSAGE_FAULT_RATES = [0, 0.01, 0.05, 0.15];
const MEAN_MS_BETWEEN_PROCESS_FAULTS = [1000, 3000, 10_000];

export interface Outcome {
  /** A hash of every event. The same seed always gives the same hash. */
  logHash: string;
  failure?: { violation: Violation; atMs: number; step: number };
}

/** Runs one seed: a storm of faults under load, and then a calm in which all work must get done. */
export async function simulate(seed: string, workloads: Workloads, tally: Tally): Promise<Outcome> {
  const world = new World(seed, workloads, tally);
  const { scheduler, history } = world;
  const reportCrash = (error: unknown): void => history.report('crash', messageOf(error));
  const restoreGlobals = virtualizeGlobals(scheduler, world.random);
  process.on('unhandledRejection', reportCrash);
  let failure: Outcome['failure'];
  try {
    await runPhases(world);
  } catch (error) {
    const violation = error instanceof Violation ? error : new Violation('crash', messageOf(error));
    failure = { violation, atMs: scheduler.nowMs, step: scheduler.stepCount };
  } finally {
    process.off('unhandledRejection', reportCrash);
    restoreGlobals();
  }
  tally.steps += scheduler.stepCount;
  return { logHash: hash('sha256', history.events.map((recorded) => recorded.hash).join()), failure };
}

async function runPhases(world: World): Promise<void> {
  const { scheduler, network, history, workloads } = world;
  const check = checkerOf(world);

  const fleet = new Fleet(world);
  startStorm(world, fleet);
  await scheduler.runFor(STORM_MS, check);

  network.faults = NO_MESSAGE_FAULTS;
  await scheduler.runFor(FADE_MS, check);

  fleet.crashAllWorkers();
  await scheduler.runFor(DEAD_HOLDER_TIMEOUT_MS, check);
  checkNoStuckLease(history);

  await scheduler.runFor(SETTLE_MS, check);
  checkAllDone(history, workloads);
  for (const replica of world.replicas) scheduler.schedule(replica.process, 0, () => void checkLoads(history, replica));
  await scheduler.runFor(LOAD_CHECK_MS, check);
}

function startStorm(world: World, fleet: Fleet): void {
  const { scheduler, network, random } = world;
  for (let count = random.between(1, 3); count > 0; count--) fleet.startReplica();
  for (let count = random.between(2, 3); count > 0; count--) fleet.startWorker();
  for (let number = 1; number <= USERS; number++)
    scheduler.schedule(new Process(`user-${number}`), 0, () => void runUser(world, STORM_MS));

  const drawRate = (): number => random.pick(MESSAGE_FAULT_RATES);
  // A lost message stalls its caller until a timeout, so at the full rate too little would get done.
  network.faults = { loss: drawRate() / 3, repeat: drawRate(), delay: drawRate() };
  const meanGapMs = random.pick(MEAN_MS_BETWEEN_PROCESS_FAULTS);
  for (let atMs = meanGapMs; atMs < STORM_MS; atMs += 2 * meanGapMs * random.next())
    scheduler.schedule(scheduler.root, atMs, () => fleet.injectFault());
}

/** The check that runs after each step. It throws the first violation. */
function checkerOf({ history, workloads, tally }: World): () => void {
  let checkedCount = 0;
  return () => {
    for (let recorded = history.events[checkedCount]; recorded; recorded = history.events[++checkedCount]) {
      tally.countEvent(`${recorded.kind.name} ${recorded.name}`);
      checkEvent(recorded, history, workloads.get(recorded.kind));
    }
    const [violation] = history.violations;
    if (violation) throw violation;
  };
}
