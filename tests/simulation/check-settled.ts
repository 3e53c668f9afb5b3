// The checks that the simulator makes at the end of a seed, once the faults have stopped.
import { canonicalJson, sweeperWatchOf } from '@wakeline/domain';
import { leaseAfter } from './check-event.js';
import type { History } from './history.js';
import type { Workloads } from './workload.js';
import type { Replica } from './world.js';

/** The README's limit for noticing a holder that is dead. */
export const DEAD_HOLDER_TIMEOUT_MS = 15_000;
/** How overdue pending work may be. After an outage, a timer waits for a grace period, and then for the next sweep. */
const PENDING_WORK_TIMEOUT_MS = 10_000;

/**
 * Checks that dead workers have lost their leases. Call it `DEAD_HOLDER_TIMEOUT_MS` after the kill, with no fault
 * between.
 */
export function checkNoStuckLease(history: History): void {
  const killedAtMs = performance.now() - DEAD_HOLDER_TIMEOUT_MS;
  for (const events of history.entities()) {
    const lease = leaseAfter(events.at(-1));
    const grant = events.find(({ event }) => event.id === lease?.id);
    if (!lease || !grant) continue;
    const lastHeartbeatMs = history.heartbeats.get(lease.id)?.at(-1) ?? grant.storedMs;
    if (lastHeartbeatMs <= killedAtMs) {
      history.report('stuck lease', `The ${grant.kind.name} ${grant.id} still has a dead holder`);
    }
  }
}

/**
 * Checks that no work is pending, and runs each kind's own final check. Call it long after the last fault and command.
 */
export function checkAllDone(history: History, workloads: Workloads): void {
  for (const events of history.entities()) {
    const last = events.at(-1);
    if (!last) continue;
    const { kind, id, state } = last;
    const { dueMs } = sweeperWatchOf(kind, state);
    if (dueMs !== null && dueMs < Date.now() - PENDING_WORK_TIMEOUT_MS) {
      history.report('pending work', `The ${kind.name} ${id} still has a timer, a delivery or its erasure pending`);
    }
    const problem = workloads.get(kind)?.checkSettled?.(kind.summarize(state, Date.now()), events, history);
    if (problem) history.report('broken promise of its kind', `The ${kind.name} ${id} ${problem}`);
  }
}

/** Whatever a replica has in its cache, and whatever snapshots there are, a load must give what a replay gives. */
export async function checkLoads(history: History, replica: Replica): Promise<void> {
  const loads = [...history.entities()].map(async (events) => {
    const [first] = events;
    if (!first) return;
    const { kind, id } = first;
    // `events` may grow during the load. The load may then give any revision from this one on.
    const minRevision = events.length;
    const entity = await replica.kernel.entities.load(kind, id);

    const revision = entity?.head.revision ?? 0;
    const replayedState = events[revision - 1]?.state;
    if (revision < minRevision || canonicalJson(entity?.state) !== canonicalJson(replayedState)) {
      history.report('wrong load', `${replica.process.name} loads the ${kind.name} ${id} differently from a replay`);
    }
  });
  await Promise.all(loads);
}
