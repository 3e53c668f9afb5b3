import type { ReactNode } from 'react';
import { ownPool, type RunSummary } from 'wakeline/browser';
import { useIsUnserved } from '../live/workers.js';

/** No shared worker takes a run that `wakeline run FILE` started, so only that command can make it go on. */
export function WhyQueued({ run: { id, agent, pool, requeued } }: { run: RunSummary }): ReactNode {
  if (requeued === 'agent_held') return `Its agent, ${agent}, is paused or stopped.`;
  if (pool !== ownPool(id)) return <WhyUntaken pool={pool} />;
  return (
    <>
      It is unfinished, and no process is running it. Go on with <code>wakeline run FILE --id {id}</code>, or cancel it.
    </>
  );
}

function WhyUntaken({ pool }: { pool: string }): ReactNode {
  if (!useIsUnserved(pool)) return `No worker of the pool ${pool} has taken it yet.`;
  return `No worker is running in the pool ${pool}. If that name is mistyped, cancel the run, and run it again with changes.`;
}
