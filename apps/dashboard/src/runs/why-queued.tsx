import type { ReactNode } from 'react';
import { ownPool, type RunSummary } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';

const CHECK_EVERY_MS = 3000;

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

/** Pools are not declared, so a mistyped name is only a pool without workers. */
function WhyUntaken({ pool }: { pool: string }): ReactNode {
  const at = useAt();
  const { data: workers } = useLoad({ id: pool, everyMs: CHECK_EVERY_MS }, [], async () =>
    at ? undefined : (await client.settings.validate(pool)).workers,
  );
  if (workers !== 0) return `No worker of the pool ${pool} has taken it yet.`;
  return `No worker is running in the pool ${pool}. If that name is mistyped, cancel the run, and run it again with changes.`;
}
