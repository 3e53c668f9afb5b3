import type { ReactNode } from 'react';
import { ownPool, type RunSummary } from 'wakeline/browser';
import { useHasNoWorkers } from '../pools/use-has-no-workers.js';
import { describeThrottle } from './describe-throttle.js';

/** A sentence that says why a queued run is not running, and what to do about it. */
export function QueuedReason({ run }: { run: RunSummary }): ReactNode {
  const { id, agent, pool, requeued, declinedBy } = run;
  if (declinedBy) return describeDecline(run);
  // `requeued` says why the run last went back to the queue.
  if (requeued === 'agent_held') return `Its agent, ${agent}, is paused or stopped.`;
  if (pool !== ownPool(id)) return <UnclaimedReason run={run} />;

  // A run that `wakeline run FILE` started has a pool of its own.
  // No shared worker takes it, so only that command can resume it.
  return (
    <>
      It is unfinished, and no process is running it. Resume it with <code>wakeline run FILE --id {id}</code>, or cancel
      it.
    </>
  );
}

function describeDecline({ workflow, pool, declinedBy }: RunSummary): string {
  if (!workflow) return `The worker ${declinedBy} is too old for its blueprint. Upgrade a worker of the pool ${pool}.`;
  const advice = 'Start a worker that has it, or cancel the run if the name is mistyped.';
  return `No worker of the pool ${pool} has the workflow ${workflow}: ${declinedBy} declined it. ${advice}`;
}

function UnclaimedReason({ run: { pool, throttle } }: { run: RunSummary }): ReactNode {
  const hasNoWorkers = useHasNoWorkers(pool);
  if (!hasNoWorkers && throttle) return `It waits for a worker, or for its throttle (${describeThrottle(throttle)}).`;
  if (!hasNoWorkers) return `No worker of the pool ${pool} has taken it yet.`;
  return `No worker is running in the pool ${pool}. If that name is mistyped, cancel the run, and run it again with changes.`;
}
