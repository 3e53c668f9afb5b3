import { canonicalJson, sweeperWatchOf } from '@wakeline/domain';
import { leaseAfter } from './check-event.js';
import type { History } from './history.js';
import type { Workloads } from './workload.js';
import type { Replica } from './world.js';

/** The README's limit for noticing a holder that is dead. */
export const DEAD_HOLDER_TIMEOUT_MS = 15_000;
/** A timer waits out the grace after an outage, and then the next sweep. */
const OWED_WORK_TIMEOUT_MS = 10_000;

/** Call it `DEAD_HOLDER_TIMEOUT_MS` after workers were killed, with no other fault in that time. */
export function checkNoStuckLease(history: History): void {
  const sinceMs = performance.now() - DEAD_HOLDER_TIMEOUT_MS;
  for (const events of history.entities()) {
    const lease = leaseAfter(events.at(-1));
    const grant = events.find(({ event }) => event.id === lease?.id);
    if (!lease || !grant) continue;
    const lastSignMs = history.heartbeats.get(lease.id)?.at(-1) ?? grant.storedMs;
    if (lastSignMs <= sinceMs)
      history.report('stuck lease', `The ${grant.kind.name} ${grant.id} still has a dead holder`);
  }
}

/** Call it long after the last fault and the last user's command. All work must be done by then. */
export function checkAllDone(history: History, workloads: Workloads): void {
  for (const events of history.entities()) {
    const last = events.at(-1);
    if (!last) continue;
    const { kind, id, state } = last;
    const { dueMs } = sweeperWatchOf(kind, state);
    if (dueMs !== null && dueMs < Date.now() - OWED_WORK_TIMEOUT_MS)
      history.report('owed work', `The ${kind.name} ${id} still owes a timer, a delivery or its erasure`);
    const breach = workloads.get(kind)?.checkSettled?.(kind.summarize(state, Date.now()), events, history);
    if (breach) history.report('broken promise of its kind', `The ${kind.name} ${id} ${breach}`);
  }
}

/** Whatever a replica has in its cache, and whatever snapshots there are, a load must give what a replay gives. */
export async function checkLoads(history: History, replica: Replica): Promise<void> {
  const loads = [...history.entities()].map(async (events) => {
    const [first] = events;
    if (!first) return;
    const { kind, id } = first;
    const revisionBefore = events.length;
    const entity = await replica.kernel.entities.load(kind, id);
    const revision = entity?.head.revision ?? 0;
    if (revision < revisionBefore || canonicalJson(entity?.state) !== canonicalJson(events[revision - 1]?.state))
      history.report(
        'wrong load',
        `${replica.process.name} loads the ${kind.name} ${id} otherwise than a replay gives it`,
      );
  });
  await Promise.all(loads);
}
