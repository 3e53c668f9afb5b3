import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { TotalLink } from './total-link.js';
import { totalOf } from './total.js';

/** What the calls of a run and of all its children have cost. */
export function RunCost({ runId }: { runId: string }): ReactNode {
  const until = usePastTime();
  const query = useLiveQuery({ kind: 'call' }, [runId], async (freshness) => {
    // A run's children have its owner, so this report has one row.
    const { items } = await client.spend({ ...freshness, run: runId, until, by: 'owner' });
    return totalOf(items);
  });
  return <WhenLoaded query={query}>{(total) => <TotalLink total={total} filter={{ run: runId }} />}</WhenLoaded>;
}
