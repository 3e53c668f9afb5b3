// The simulator's users and workers. Each kind's `Workload` says what they do, and this file makes them do it.
import { messageOf, WakelineError, type Kind, type Page } from '@wakeline/domain';
import { sleep } from '@wakeline/sdk';
import { WorkLoop, type Lease, type WorkSource } from '@wakeline/worker';
import { SimulatedClient } from './client.js';
import type { Actor, Workload } from './workload.js';
import type { World } from './world.js';

/** Users work on few ids at a time, so that their commands collide. */
const IDS_AT_ONCE = 3;
const IDS_CHANGE_EVERY_MS = 15_000;
const MAX_THINKING_MS = 600;
/** A burst makes commands queue for one entity, and so share an append. */
const BURST_CHANCE = 0.05;
const BURST_SIZE = 8;
const LEASE_TTL_MS = 4000;
const JOBS_AT_ONCE = 4;

function createActor(world: World): Actor {
  const { random, scheduler } = world;
  return {
    name: scheduler.current.name,
    client: new SimulatedClient(world),
    random,
    recentId(prefix) {
      const period = Math.floor(scheduler.nowMs / IDS_CHANGE_EVERY_MS);
      return `${prefix}-${period}-${random.between(1, IDS_AT_ONCE)}`;
    },
    recordSideEffect: (effect) => world.history.sideEffects.push(effect),
    pause: sleep,
  };
}

/**
 * A refusal or an outage is a part of the simulation. Any other error is a bug in a workload or in the code under test.
 */
function reportIfBug({ history }: World, error: unknown): void {
  const isExpected = error instanceof WakelineError && error.code !== 'validation';
  if (!isExpected) history.report('crash', messageOf(error));
}

/** Acts as a user of every kind, in the current process, until `untilMs`. The user doesn't wait for answers. */
export async function runUser(world: World, untilMs: number): Promise<void> {
  const { random, scheduler, workloads } = world;
  const user = createActor(world);
  while (scheduler.nowMs < untilMs) {
    const workload = random.pick([...workloads.values()]);
    const count = random.chance(BURST_CHANCE) ? BURST_SIZE : 1;
    for (let sent = 0; sent < count; sent++) workload.act(user).catch((error: unknown) => reportIfBug(world, error));
    await sleep(random.between(0, MAX_THINKING_MS));
  }
}

/** Starts the production worker loop for each kind that has work, in the current process. */
export function startWorker(world: World): WorkLoop[] {
  const worker = createActor(world);
  const silentLogger = { warn: () => undefined, error: () => undefined };
  const loops = [...world.workloads].flatMap(([kind, { work }]) =>
    work ? [new WorkLoop(createWorkSource(world, worker, kind, work), silentLogger)] : [],
  );
  for (const loop of loops) loop.start();
  return loops;
}

function createWorkSource(world: World, worker: Actor, kind: Kind, work: NonNullable<Workload['work']>): WorkSource {
  const { client } = worker;
  const reportAndRethrow = (error: unknown): never => {
    reportIfBug(world, error);
    throw error;
  };
  return {
    kind: kind.name,
    workName: kind.name,
    concurrency: JOBS_AT_ONCE,
    async *find(signal) {
      const page = (await client.query(kind.name, 'list', {}, { signal, retryMs: 0 })) as Page<{ id: string }>;
      yield* page.items.filter((summary) => work.isWaiting(summary));
    },
    async claim(id, options) {
      const claimed = await work.claim(worker, id, { ttlMs: LEASE_TTL_MS, options }).catch(reportAndRethrow);
      if (!claimed) return {};
      const run = (lease: Lease): Promise<void> => claimed.run(lease).catch(reportAndRethrow);
      return { job: { lease: { id: claimed.lease, ttlMs: LEASE_TTL_MS }, run } };
    },
    heartbeat: (id, lease, options) => client.command(kind.name, id, 'heartbeat', { lease }, options),
    release: (id, lease, options) => client.command(kind.name, id, work.releaseVerb ?? 'release', { lease }, options),
  };
}
