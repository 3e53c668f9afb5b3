import type { ReactNode } from 'react';
import { ownPool, type RunSummary } from 'wakeline/browser';
import { useHasNoWorkers } from '../pools/use-has-no-workers.js';

/** A sentence that says why a queued run is not running, and what to do about it. */
export function QueuedReason({ run: { id, agent, pool, requeued } }: { run: RunSummary }): ReactNode {
  // `requeued` says why the run last went back to the queue.
  if (requeued === 'agent_held') return `Its agent, ${agent}, is paused or stopped.`;
  if (pool !== ownPool(id)) return <UnclaimedReason pool={pool} />;

  // A run that `wakeline run FILE` started has a pool of its own.
  // No shared worker takes it, so only that command can resume it.
  return (
    <>
      It is unfinished, and no process is running it. Resume it with <code>wakeline run FILE --id {id}</code>, or cancel
      it.
    </>
  );
}

function UnclaimedReason({ pool }: { pool: string }): ReactNode {
  const hasNoWorkers = useHasNoWorkers(pool);
  if (!hasNoWorkers) return `No worker of the pool ${pool} has taken it yet.`;
  return `No worker is running in the pool ${pool}. If that name is mistyped, cancel the run, and run it again with changes.`;
}
